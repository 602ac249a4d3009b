#pragma once

#include <vector>

#include "base/result.h"

namespace muster::sandbox {

// Stands in for a Service: hands each connection on a loopback port to the next backend whose
// /readyz answers. It returns only if it cannot listen.
Result<> forward(int port, const std::vector<int>& backendPorts);

}  // namespace muster::sandbox
