#pragma once

#include <cstdint>
#include <optional>

#include "api/meta.h"
#include "api/resource.h"
#include "base/selector.h"

namespace muster::api {

inline const Resource kPodDisruptionBudgets{"policy", "v1", "PodDisruptionBudget",
                                            "poddisruptionbudgets", true};

struct PodDisruptionBudget {
  ObjectMeta metadata;
  std::optional<LabelSelector> selector;
  // Zero while the status is older than the spec, as the eviction API has it.
  std::int32_t disruptionsAllowed = 0;
};

PodDisruptionBudget readPodDisruptionBudget(const Json& object);

}  // namespace muster::api
