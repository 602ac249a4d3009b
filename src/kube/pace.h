#pragma once

#include "kube/api_server.h"

namespace muster::kube {

// How many writes may be in flight. It halves when the server is slow or sheds load, and grows by
// one for each round of quick answers.
class Pace {
 public:
  static constexpr Duration kSlow = std::chrono::seconds(2);

  explicit Pace(int most) : most_(most), limit_(most) {}

  int limit() const { return limit_; }
  void note(const Reply& reply, Instant sent, Instant answered);

 private:
  int most_;
  int limit_;
  int quickAnswers_ = 0;
  Instant lastCut_ = Instant::min();
};

}  // namespace muster::kube
