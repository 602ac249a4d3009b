#pragma once

#include <algorithm>

#include "base/time.h"

namespace muster::controllers {

// The one retry policy: a pause that doubles with each failure in a row.
class Backoff {
 public:
  static constexpr Duration kFirst = std::chrono::milliseconds(250);
  static constexpr Duration kLongest = std::chrono::seconds(15);

  // Counts a failure, and returns the pause that is to follow it.
  Duration fail() {
    failures_ = std::min(failures_ + 1, kMostCounted);
    return std::min(kFirst * (1 << (failures_ - 1)), kLongest);
  }
  void reset() { failures_ = 0; }
  int failures() const { return failures_; }

 private:
  static constexpr int kMostCounted = 16;

  int failures_ = 0;
};

}  // namespace muster::controllers
