#include "controllers/queues/queue_controller.h"

#include <algorithm>

#include "api/codec.h"
#include "api/well_known.h"
#include "base/patch.h"
#include "controllers/multikueue/multikueue_controller.h"
#include "controllers/provisioning/check_setup.h"
#include "controllers/runtime/object_writer.h"

namespace muster::controllers {
namespace {

// In a burst every admission changes the counts. This bounds the writes that follow.
constexpr Duration kStatusRest = std::chrono::milliseconds(500);

// Asks `decide` for each object of one kind that has changed.
template <class T>
class KindReconciler {
 public:
  using Decide = std::function<std::optional<Intent>(const T&)>;

  KindReconciler(Context& context, kube::Cache<T>& cache, Decide decide)
      : cache_(cache),
        decide_(std::move(decide)),
        queue_(context.scheduler, context.wake),
        writer_(context, cache, queue_, kStatusRest) {
    cache.forEach([&](const T& object) { notice(context, nullptr, &object); });
    cache.onChange([this, &context](const auto& before, const auto& after) {
      notice(context, before.get(), after.get());
    });
  }

  void add(const Key& key) { queue_.add(key); }

  void addDeleting() {
    cache_.forEach([this](const T& object) {
      if (object.metadata.deletionTimestamp) add(object.metadata.key);
    });
  }

  void reconcileWaiting() {
    for (const Key& key : queue_.take()) {
      const auto object = cache_.find(key);
      if (!object) {
        writer_.forget(key);
      } else if (auto intent = decide_(*object)) {
        writer_.write(object->metadata, *std::move(intent));
      } else {
        writer_.settle(key);
      }
    }
  }

 private:
  void notice(Context& context, const T* before, const T* after) {
    add((after != nullptr ? after : before)->metadata.key);
    if (after == nullptr || after->problem.empty()) return;
    if (before != nullptr && before->problem == after->problem) return;
    context.events.record(cache_.resource(), after->metadata, {"Unusable", after->problem, true});
  }

  kube::Cache<T>& cache_;
  Decide decide_;
  WorkQueue queue_;
  ObjectWriter writer_;
};

template <class InUse>
std::optional<Intent> guardWithFinalizer(const api::ObjectMeta& object, InUse inUse) {
  const bool guarded = object.hasFinalizer(api::kResourceInUseFinalizer);
  if (!object.deletionTimestamp && !guarded) return finalizerIntent(object, true);
  if (object.deletionTimestamp && guarded && !inUse()) return finalizerIntent(object, false);
  return std::nullopt;
}

// Keeps other controllers' conditions, and the times of those that have not changed.
api::Conditions mergeConditions(api::Conditions stored, const api::Conditions& wanted,
                                const api::ObjectMeta& object, Time now) {
  for (api::Condition condition : wanted) {
    condition.lastTransitionTime = wholeSeconds(now);
    condition.observedGeneration = object.generation;
    api::setCondition(stored, std::move(condition));
  }
  return stored;
}

template <class Status>
std::optional<Intent> queueStatusIntent(const Status& stored, const Status& wanted) {
  const Json before = api::toJson(stored);
  const Json after = api::toJson(wanted);
  if (stored == wanted || before == after) return std::nullopt;
  Intent intent{.subresource = "status", .writeClass = kube::WriteClass::QueueStatus};
  Json& status = ensure(intent.body, "status") = mergePatchBetween(before, after);
  // A count that was never stored reads as 0 too, and a column would stay blank.
  for (const auto& member : members(after)) {
    if (member.value().is_number()) ensure(status, member.key()) = member.value();
  }
  return intent;
}

bool listsFlavor(const std::vector<api::ResourceGroup>& groups, const std::string& flavor) {
  return std::ranges::any_of(groups, [&](const api::ResourceGroup& group) {
    return std::ranges::count(group.flavors, flavor, &api::FlavorQuotas::name) > 0;
  });
}

template <class T, class Test>
bool anyCached(const kube::Cache<T>& cache, Test test) {
  bool found = false;
  cache.forEach([&](const T& object) { found = found || test(object); });
  return found;
}

}  // namespace

class QueueController::Impl {
 public:
  explicit Impl(Context& context)
      : context_(context),
        clusterQueues_(context, context.cluster.clusterQueues, decider<api::ClusterQueue>()),
        localQueues_(context, context.cluster.localQueues, decider<api::LocalQueue>()),
        cohorts_(context, context.cluster.cohorts, decider<api::Cohort>()),
        flavors_(context, context.cluster.flavors, decider<api::ResourceFlavor>()),
        checks_(context, context.cluster.admissionChecks, decider<api::AdmissionCheck>()),
        topologies_(context, context.cluster.topologies, decider<api::Topology>()) {
    const auto releaseUnused = [this](const auto& before, const auto& after) {
      if (!before || (after && before->metadata.generation == after->metadata.generation)) return;
      flavors_.addDeleting();
      checks_.addDeleting();
      topologies_.addDeleting();
    };
    context.cluster.clusterQueues.onChange(releaseUnused);
    context.cluster.flavors.onChange(releaseUnused);
    const auto revisitChecks = [this](const auto&...) {
      context_.cluster.admissionChecks.forEach(
          [this](const api::AdmissionCheck& check) { checks_.add(check.metadata.key); });
    };
    context.cluster.provisioningConfigs.onChange(revisitChecks);
    if (context.multiKueue != nullptr) context.multiKueue->onActivityChange(revisitChecks);
  }

  void reconcileWaiting() {
    const engine::ChangedQueues changed = context_.engine.takeChangedQueues();
    for (const std::string& name : changed.clusterQueues) clusterQueues_.add({"", name});
    for (const Key& key : changed.localQueues) localQueues_.add(key);
    for (const std::string& name : changed.cohorts) cohorts_.add({"", name});
    clusterQueues_.reconcileWaiting();
    localQueues_.reconcileWaiting();
    cohorts_.reconcileWaiting();
    flavors_.reconcileWaiting();
    checks_.reconcileWaiting();
    topologies_.reconcileWaiting();
  }

 private:
  template <class T>
  typename KindReconciler<T>::Decide decider() {
    return [this](const T& object) { return decide(object); };
  }

  template <class Queue, class Status>
  std::optional<Intent> withConditions(const Queue& queue, Status wanted) const {
    wanted.conditions = mergeConditions(queue.status.conditions, wanted.conditions, queue.metadata,
                                        context_.scheduler.now());
    return queueStatusIntent(queue.status, wanted);
  }

  std::optional<Intent> decide(const api::ClusterQueue& queue) const {
    const std::string& name = queue.metadata.key.name;
    const auto inUse = [&] { return context_.engine.holdsQuotaIn(name); };
    // Status first, so that a queue whose finalizer is refused still says what is wrong with it.
    auto intent = withConditions(queue, context_.engine.clusterQueueStatus(name));
    return intent ? intent : guardWithFinalizer(queue.metadata, inUse);
  }

  std::optional<Intent> decide(const api::LocalQueue& queue) const {
    return withConditions(queue, context_.engine.localQueueStatus(queue.metadata.key));
  }

  std::optional<Intent> decide(const api::Cohort& cohort) const {
    return queueStatusIntent(cohort.status, context_.engine.cohortStatus(cohort.metadata.key.name));
  }

  std::optional<Intent> decide(const api::ResourceFlavor& flavor) const {
    return guardWithFinalizer(flavor.metadata, [&] {
      return anyCached(context_.cluster.clusterQueues, [&](const api::ClusterQueue& queue) {
        return listsFlavor(queue.spec.resourceGroups, flavor.metadata.key.name);
      });
    });
  }

  std::optional<Intent> decide(const api::AdmissionCheck& check) const {
    auto active = activityOf(check, context_);
    if (!active && context_.multiKueue != nullptr) active = context_.multiKueue->activityOf(check);
    if (active) {
      if (auto intent = withConditions(check, api::AdmissionCheckStatus{{*active}})) return intent;
    }
    return guardWithFinalizer(check.metadata, [&] {
      return anyCached(context_.cluster.clusterQueues, [&](const api::ClusterQueue& queue) {
        return std::ranges::count(queue.spec.admissionChecksStrategy.admissionChecks,
                                  check.metadata.key.name, &api::AdmissionCheckRule::name) > 0;
      });
    });
  }

  std::optional<Intent> decide(const api::Topology& topology) const {
    return guardWithFinalizer(topology.metadata, [&] {
      return anyCached(context_.cluster.flavors, [&](const api::ResourceFlavor& flavor) {
        return flavor.spec.topologyName == topology.metadata.key.name;
      });
    });
  }

  Context& context_;
  KindReconciler<api::ClusterQueue> clusterQueues_;
  KindReconciler<api::LocalQueue> localQueues_;
  KindReconciler<api::Cohort> cohorts_;
  KindReconciler<api::ResourceFlavor> flavors_;
  KindReconciler<api::AdmissionCheck> checks_;
  KindReconciler<api::Topology> topologies_;
};

QueueController::QueueController(Context& context) : impl_(std::make_unique<Impl>(context)) {}
QueueController::~QueueController() = default;

void QueueController::reconcileWaiting() {
  impl_->reconcileWaiting();
}

}  // namespace muster::controllers
