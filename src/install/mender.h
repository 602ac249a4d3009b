#pragma once

#include <functional>

#include "base/json.h"
#include "kube/api_server.h"

namespace muster::install {

// The merge patch from `before` to `after`, conditional on the former's version. Empty if equal.
std::string conditionalPatch(const Json& before, const Json& after);

// Reads an object, edits it, and writes the difference if there is one. Replicas can do so side by
// side: the loser of a race reads again, and so adopts what the winner wrote.
class Mender {
 public:
  using Edit = std::function<Result<>(Json&)>;
  // Gets the last reply, which on success holds the object.
  using Done = std::function<void(const kube::Reply&)>;

  static constexpr int kMostConflicts = 8;

  explicit Mender(kube::ApiServer& server) : server_(server) {}

  // Replaces any work in flight.
  void mend(api::Resource resource, Key key, Edit edit, Done done);

 private:
  void read();
  void write(const kube::Reply& current);
  void finish(const kube::Reply& reply);

  kube::ApiServer& server_;
  kube::Request request_;
  Edit edit_;
  Done done_;
  int conflicts_ = 0;
  net::Handle call_;
};

}  // namespace muster::install
