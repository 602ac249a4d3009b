#include "lifecycle/counts.h"

#include <algorithm>

namespace muster::lifecycle {

std::int32_t reclaimableIn(const std::vector<api::ReclaimablePod>& spare, std::string_view podSet) {
  const auto found = std::ranges::find(spare, podSet, &api::ReclaimablePod::name);
  return found == spare.end() ? 0 : found->count;
}

void resize(api::PodSetAssignment& assignment, std::int32_t podSetCount, std::int32_t pods) {
  const std::int32_t before = assignment.count.value_or(podSetCount);
  assignment.count = pods;
  if (before <= 0) return;
  for (auto& [resource, total] : assignment.resourceUsage) {
    const Quantity perPod = resource == "cpu" ? Quantity::milli(total.milliValue() / before)
                                              : Quantity::whole(total.wholeValue() / before);
    // Adding the difference keeps the format.
    total = total + perPod * Quantity::whole(pods - before);
  }
}

}  // namespace muster::lifecycle
