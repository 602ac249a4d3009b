#include "controllers/topology/site_feed.h"

namespace muster::controllers {
namespace {

// A kubelet needs a moment after the grace period. A pod that takes longer keeps its room like any
// other, so that a preemptor looks elsewhere.
constexpr Duration kPatienceAfterGrace = std::chrono::minutes(1);

std::optional<fit::topology::BoundPod> asBoundPod(const WatchedPod& pod, bool overdue) {
  if (!pod.details || pod.details->node.empty() || pod.terminal) return std::nullopt;
  const api::ObjectMeta& meta = pod.metadata;
  const PodDetails& details = *pod.details;
  return fit::topology::BoundPod{
      .node = details.node,
      .workload = {meta.key.ns, pod.workload.empty() ? details.standsInFor : pod.workload},
      .podSet = details.podSet,
      .footprint = details.footprint,
      .terminating = meta.deletionTimestamp && !overdue};
}

}  // namespace

void loadSite(const Cluster& cluster, engine::Engine& engine, Time now) {
  if (!cluster.knowsNodes()) return;
  cluster.nodes.forEach([&](const NodePtr& node) { engine.setNode(node); });
  cluster.pods.forEach([&](const WatchedPod& pod) {
    const std::optional<Time>& graceEnd = pod.metadata.deletionTimestamp;
    const bool overdue = graceEnd && *graceEnd + kPatienceAfterGrace <= now;
    if (const auto bound = asBoundPod(pod, overdue)) engine.countPod(*bound, +1);
  });
}

SiteFeed::SiteFeed(Context& context, std::function<void(const Key&)> revisit)
    : context_(context), deadlines_(context.scheduler, context.wake) {
  Cluster& cluster = context.cluster;
  cluster.nodes.forEach([&](const NodePtr& node) { context.engine.setNode(node); });
  cluster.nodes.onChange(
      [this, revisit = std::move(revisit)](const NodePtr& before, const NodePtr& after) {
        if (before && after && !api::differsForScheduling(*before, *after)) return;
        const std::string& name = (after ? after : before)->metadata.key.name;
        for (const Key& workload : context_.engine.placedOn(name)) revisit(workload);
        if (after) {
          context_.engine.setNode(after);
        } else {
          context_.engine.removeNode(name);
        }
        context_.wake();
      });
  cluster.pods.forEach([this](const WatchedPodPtr& pod) { podChanged(nullptr, pod); });
  cluster.pods.onChange(std::bind_front(&SiteFeed::podChanged, this));
}

std::optional<fit::topology::BoundPod> SiteFeed::boundPodOf(const WatchedPodPtr& pod) const {
  return pod ? asBoundPod(*pod, overdue_.contains(pod->metadata.uid)) : std::nullopt;
}

void SiteFeed::podChanged(const WatchedPodPtr& before, const WatchedPodPtr& after) {
  const auto was = boundPodOf(before);
  const auto is = boundPodOf(after);
  if (is && is->terminating) {
    deadlines_.addAt(after->metadata.key, *after->metadata.deletionTimestamp + kPatienceAfterGrace);
  } else if (was && !after) {
    overdue_.erase(before->metadata.uid);
    deadlines_.cancelTimer(before->metadata.key);
  }
  if (was == is) return;
  // In this order no room seems to come free in between.
  if (is) context_.engine.countPod(*is, +1);
  if (was) context_.engine.countPod(*was, -1);
  context_.wake();
}

void SiteFeed::reconcileWaiting() {
  for (const Key& key : deadlines_.take()) {
    const WatchedPodPtr pod = context_.cluster.pods.find(key);
    const auto was = boundPodOf(pod);
    if (!was || !was->terminating) continue;
    const Time deadline = *pod->metadata.deletionTimestamp + kPatienceAfterGrace;
    if (deadline > context_.scheduler.now()) {
      deadlines_.addAt(key, deadline);
      continue;
    }
    overdue_.insert(pod->metadata.uid);
    context_.engine.countPod(*boundPodOf(pod), +1);
    context_.engine.countPod(*was, -1);
  }
}

}  // namespace muster::controllers
