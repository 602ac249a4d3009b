#pragma once

#include <map>
#include <string>

#include "tests/simulation/server/model_server.h"

namespace muster::simulation {

// Counts GPU-seconds from every change that the server stores, with none of muster's code.
class UsageChecker {
 public:
  void observe(const Change& change, Time now);
  // Empty if the records agree, once nothing is held.
  std::string miscount(const ModelServer& server) const;

 private:
  struct Count {
    std::int64_t seconds = 0;
    // How far the records may be off, since a write takes time and is stamped before it leaves.
    std::int64_t slack = 0;
  };

  // By LocalQueue.
  std::map<Key, Count> counts_;
};

}  // namespace muster::simulation
