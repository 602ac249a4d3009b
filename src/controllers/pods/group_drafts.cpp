#include "controllers/pods/group_drafts.h"

#include <algorithm>

namespace muster::controllers {

std::optional<Json> draftGroupWorkload(Context& context, WholeObjects& whole,
                                       const jobs::gated::Group& group,
                                       const jobs::gated::Blueprint& blueprint,
                                       const jobs::Priority& priority, WorkQueue& queue,
                                       const Key& waiter) {
  GatedPods& gated = *context.cluster.gated;
  std::vector<const Json*> objects;
  if (auto* parents = gated.parentsOf(group.id)) {
    objects.push_back(whole.get(*parents, blueprint.job.metadata, queue, waiter));
  }
  for (const jobs::gated::MemberPtr& sample : blueprint.samples) {
    objects.push_back(whole.get(gated.members, sample->metadata, queue, waiter));
  }
  if (std::ranges::count(objects, nullptr) > 0) return std::nullopt;
  Json workload =
      jobs::gated::newGroupWorkload(group, blueprint, objects, priority, context.config);
  whole.drop(blueprint.job.metadata.uid);
  for (const jobs::gated::MemberPtr& sample : blueprint.samples) whole.drop(sample->metadata.uid);
  return workload;
}

}  // namespace muster::controllers
