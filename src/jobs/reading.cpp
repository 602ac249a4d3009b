#include "jobs/reading.h"

#include <algorithm>

namespace muster::jobs {

std::int32_t int32Or(const Json& json, std::int64_t otherwise) {
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(asInteger(json).value_or(otherwise), 0, INT32_MAX));
}

std::int32_t product(std::int32_t left, std::int32_t right) {
  return int32Or(Json(), std::int64_t{left} * right);
}

std::int32_t activeDeadlineOf(const Json& spec) {
  return int32Or(at(spec, "activeDeadlineSeconds"),
                 int32Or(at(spec, "runPolicy", "activeDeadlineSeconds"), 0));
}

const Json* holdingCondition(const Json& status, std::string_view type) {
  for (const Json& condition : items(at(status, "conditions"))) {
    if (asText(at(condition, "type")) == type && asText(at(condition, "status")) == "True") {
      return &condition;
    }
  }
  return nullptr;
}

std::optional<Ending> endingOf(const Json& status, std::string_view succeeded,
                               std::string_view failed) {
  for (const std::string_view type : {succeeded, failed}) {
    if (const Json* condition = type.empty() ? nullptr : holdingCondition(status, type)) {
      return Ending{type == succeeded, std::string(asText(at(*condition, "message")))};
    }
  }
  return std::nullopt;
}

}  // namespace muster::jobs
