#include "capacity/autoscale/round.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster::capacity::autoscale {

int Group::countLeaving(std::optional<Motive> motive) const {
  return static_cast<int>(std::ranges::count_if(members, [&](const Member& member) {
    return member.leaving && !member.dropped && (!motive || member.leaving == motive);
  }));
}

int Group::removable() const {
  return managed && !rollingOut ? std::max(replicas - minSize - countLeaving(), 0) : 0;
}

bool Round::reached(Time moment) {
  if (moment <= now) return true;
  actions.lookAgain = std::min(moment, actions.lookAgain.value_or(moment));
  return false;
}

void Round::warn(Subject subject, std::string reason, std::string message) {
  actions.notices.push_back({std::move(subject), {std::move(reason), std::move(message), true}});
}

Group* Round::group(std::string_view name) {
  const auto found = std::ranges::find(groups, name, &Group::name);
  return found == groups.end() ? nullptr : &*found;
}

std::span<const api::ClusterPod* const> Round::workOn(const Member& member) const {
  if (member.node == nullptr) return {};
  const auto found = workByNode.find(member.node->metadata.key.name);
  if (found == workByNode.end()) return {};
  return found->second;
}

Subject subjectOf(const api::Resource& resource, const api::ObjectMeta& metadata) {
  return {resource.group, resource.kind, &metadata};
}

bool isPinned(const api::Node& node) {
  const StringMap& annotations = node.metadata.annotations;
  return lookup(annotations, kShieldAnnotation) == "true" &&
         !annotations.contains(kOwnShieldAnnotation);
}

bool isTurnedDown(const api::ClusterPod& pod) {
  return pod.unschedulable && pod.nodeName.empty() && !pod.terminal &&
         !pod.metadata.deletionTimestamp;
}

api::PodViewPtr withNodeSelector(const api::PodView& pod, StringMap selector) {
  auto shape = std::make_shared<api::PodShape>(*pod.shape);
  shape->nodeSelector = std::move(selector);
  auto view = std::make_shared<api::PodView>(pod);
  view->shape = std::move(shape);
  return view;
}

}  // namespace muster::capacity::autoscale
