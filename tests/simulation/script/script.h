#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kube/api_server.h"

namespace muster::simulation {

struct Transcript {
  // Each answer and watch event, without what differs from one server to the next: times, UIDs,
  // defaults, and the values of resourceVersions, though not whether they changed.
  std::vector<std::string> lines;
  // The steps that did not get the code that the script expects.
  std::vector<std::string> surprises;
};

// Tries all that the model server models, in a new namespace. `wait` lets time pass.
Transcript playScript(kube::ApiServer& server, std::function<void(Duration)> wait);

}  // namespace muster::simulation
