#pragma once

#include "multikueue/plan.h"

namespace muster::multikueue {

inline constexpr Duration kRound = std::chrono::minutes(5);

struct Nominations {
  std::vector<std::string> clusters;
  // Another controller writes them.
  bool outside = false;
  std::optional<Time> nextRound;
};

// The workers to which a Workload that holds quota is offered now.
Nominations nominate(const Case& given);

}  // namespace muster::multikueue
