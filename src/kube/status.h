#pragma once

#include <string>

#include "kube/api_server.h"

namespace muster::kube {

// Why the API server refused.
struct Status {
  // "NotFound", "AlreadyExists", "Conflict", "Invalid" and so on; empty if it gave none.
  std::string reason;
  std::string message;
  // Set for a 404 that is about the kind itself, such as a CRD that is not installed.
  bool kindMissing = false;
};

Status readStatus(const Reply& reply);
// One line that names the cause of a failure and, where that is known, what to do.
std::string describe(const Reply& reply);

}  // namespace muster::kube
