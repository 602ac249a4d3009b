#pragma once

#include <cstdint>
#include <string>

#include "api/meta.h"

namespace muster::api {

struct WorkloadPriorityClass {
  ObjectMeta metadata;
  std::int32_t value = 0;
  std::string description;
  std::string problem;
};

}  // namespace muster::api
