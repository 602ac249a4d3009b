#include "controllers/audit/auditor.h"

#include <array>
#include <tuple>

#include "api/well_known.h"
#include "controllers/metrics/snapshot.h"
#include "controllers/pause.h"
#include "lifecycle/state.h"
#include "net/log.h"

namespace muster::controllers {
namespace {

using MeasureKind = insight::Warden::Measure::Kind;

std::unique_ptr<const insight::PodRecord> auditedPod(const Json& object,
                                                     const gpu::Accelerators& accelerators) {
  insight::PodRecord pod = insight::readPodRecord(object, accelerators);
  if (pod.role->devices.empty() && !pod.role->hasClaims && pod.role->workload.empty())
    return nullptr;
  // No nodes are read here.
  std::string().swap(pod.node);
  return std::make_unique<const insight::PodRecord>(std::move(pod));
}

bool mayHoldQuota(const api::Workload& workload) {
  return lifecycle::isReserved(workload.status) &&
         (!lifecycle::isFinished(workload.status) ||
          workload.metadata.hasFinalizer(api::kResourceInUseFinalizer));
}

// Neither metrics nor policies ask about them, and a report of many would take much memory.
void dropUnqueuedPods(insight::Evidence& evidence) {
  const std::vector<insight::Links::Loose> loose = insight::linkPods(evidence).loose;
  auto next = loose.begin();
  for (auto& pod : evidence.pods) {
    if (next == loose.end() || next->pod != pod.get()) continue;
    if ((next++)->unread == nullptr) pod = nullptr;
  }
  std::erase(evidence.pods, nullptr);
}

// Picks one Workload for each shape that waits for quota in a queue, which is enough to tell what
// is in demand.
class DemandSampler {
 public:
  bool wants(const api::Workload& workload) {
    const api::Condition* why =
        api::findCondition(workload.status.conditions, api::conditions::kQuotaReserved);
    if (!lifecycle::isPending(workload) || why == nullptr ||
        why->reason != lifecycle::reasons::kPending)
      return false;
    bool fresh = false;
    for (const api::PodSet& podSet : workload.spec.podSets) {
      fresh |= seen_
                   .emplace(workload.metadata.key.ns, workload.spec.queueName,
                            podSet.podTemplate.shape.get())
                   .second;
    }
    return fresh;
  }

 private:
  std::set<std::tuple<std::string_view, std::string_view, const api::PodShape*>> seen_;
};

}  // namespace

// Failed pods tell when a Job will try again.
Auditor::Auditor(Context& context, kube::ApiServer& server, prom::Client* prometheus, Order order)
    : context_(context),
      settings_(context.config.settings.audit),
      accelerators_(settings_.accelerators),
      order_(std::move(order)),
      pods_(context.scheduler, server, api::kPods,
            [this](const Json& object) { return auditedPod(object, accelerators_); },
            {.fieldSelector = "status.phase!=Succeeded"}),
      owners_(context.cluster),
      warden_(settings_.maxReclaimsPerHour) {
  if (prometheus != nullptr) activity_.emplace(context.scheduler, *prometheus);
  timer_ = context.scheduler.after(Duration(0), [this] { beginRound(false); });
}

void Auditor::beginRound(bool confirmed) {
  std::set<Duration> windows;
  if (anyHoldsDevices()) {
    pods_.start();
    watching_ = true;
    windows.insert(settings_.idleWindow);
    for (const auto& [name, queue] : rules()) {
      if (queue.policy.idleAfter) windows.insert(*queue.policy.idleAfter);
    }
  }
  if (!activity_) return finishRound(confirmed);
  timer_ = {};
  activity_->update(windows, confirmed, [this, confirmed] {
    timer_ = context_.scheduler.after(Duration(0), [this, confirmed] { finishRound(confirmed); });
  });
}

void Auditor::finishRound(bool confirmed) {
  rest();
  const Cluster& cluster = context_.cluster;
  auto figures = std::make_shared<AuditFigures>(AuditFigures{.measures = figures_->measures});
  figures_ = figures;
  figures->podsFresh =
      pods_.lastFailure().empty() && cluster.workloads.healthy() && cluster.clusterQueues.healthy();
  if (activity_) figures->metricsFresh = activity_->healthy();
  if (!figures->podsFresh || (watching_ && !pods_.synced())) return warden_.forget();

  const insight::Evidence found = evidence();
  insight::Report report = insight::audit(found, accelerators_, {.grace = settings_.grace});
  // Afterwards every offender is warned again and has its whole notice.
  if (isPaused(context_)) {
    figures->queues = std::move(report.queues);
    return warden_.forget();
  }
  const insight::Warden::Round round = warden_.review(report, found, rules());
  figures->queues = std::move(report.queues);
  figures->deferred = round.deferred;
  bool unconfirmed = false;
  for (const insight::Warden::Measure& measure : round.measures) {
    if (measure.kind >= MeasureKind::Requeue && !confirmed) {
      unconfirmed = true;
    } else {
      take(measure, *figures);
    }
  }
  // A watch can fall silent without failing.
  if (unconfirmed && !std::exchange(confirming_, true)) {
    pods_.refresh([this] {
      confirming_ = false;
      timer_ = context_.scheduler.after(Duration(0), [this] { beginRound(true); });
    });
  }
}

void Auditor::rest() {
  timer_ = context_.scheduler.after(settings_.interval, [this] { beginRound(false); });
}

bool Auditor::anyHoldsDevices() const {
  bool any = false;
  context_.cluster.workloads.forEach([&](const api::Workload& workload) {
    any = any || (mayHoldQuota(workload) && insight::recordOf(workload, accelerators_));
  });
  return any;
}

Auditor::Rules Auditor::rules() const {
  const Cluster& cluster = context_.cluster;
  Rules all;
  cluster.clusterQueues.forEach([&](const api::ClusterQueue& queue) {
    insight::Warden::Rules& rules = all[queue.metadata.key.name];
    const auto line = cohortLine(queue.spec.cohortName, [&](const std::string& name) {
      return cluster.cohorts.find({"", name});
    });
    if (!line.empty()) rules.cohort = line.back();
    // The webhook refuses a malformed policy. One that got past it does nothing.
    if (auto policy = api::readReclaimPolicy(queue.metadata)) rules.policy = *std::move(policy);
    if (activity_ && rules.policy.idleAfter)
      rules.activity = activity_->over(*rules.policy.idleAfter).get();
  });
  return all;
}

insight::Evidence Auditor::evidence() {
  insight::Evidence evidence{.now = context_.scheduler.now()};
  context_.cluster.localQueues.forEach(
      [&](const api::LocalQueue& queue) { evidence.localQueues[queue.metadata.key] = queue; });
  if (!watching_) return evidence;
  evidence.complete.insert(insight::GroupKind::of(api::kPods));
  if (activity_) evidence.activity = activity_->over(settings_.idleWindow);
  evidence.pods.reserve(pods_.size());
  pods_.forEach([&](const decltype(pods_)::Pointer& cached) {
    if (*cached) evidence.pods.emplace_back(cached, cached->get());
  });
  DemandSampler sampler;
  context_.cluster.workloads.forEach([&](const api::Workload& workload) {
    if (!mayHoldQuota(workload) && !sampler.wants(workload)) return;
    if (auto record = insight::recordOf(workload, accelerators_))
      evidence.workloads.push_back(*std::move(record));
  });
  owners_.addTo(evidence);
  dropUnqueuedPods(evidence);
  return evidence;
}

void Auditor::take(const insight::Warden::Measure& measure, AuditFigures& figures) {
  constexpr std::array kMeasures{"Report", "Warn", "Requeue", "Deactivate"};
  const insight::WorkloadRecord& workload = *measure.workload;
  const char* name = kMeasures.at(static_cast<std::size_t>(measure.kind));
  ++figures.measures[{workload.clusterQueue, nameOf(measure.cause), name}];
  log::info("reclaim policy of {}: {} Workload {}, since {}", workload.clusterQueue, name,
            workload.key.text(), measure.message);
  if (measure.kind >= MeasureKind::Requeue) {
    return order_(workload.key, {workload.uid, workload.version,
                                 measure.kind == MeasureKind::Deactivate, measure.message});
  }
  const api::Event event{
      measure.kind == MeasureKind::Warn ? "ReclaimPending" : "WastingGPUs",
      fmt::format("Workload {} wastes quota: {}", workload.key.name, measure.message), true};
  context_.events.record(api::kWorkloads, {workload.key, workload.uid, workload.version}, event);
  if (workload.owners.empty()) return;
  const api::OwnerReference& owner = workload.owners.front();
  const std::string group = insight::GroupKind::of(owner).group;
  const std::string version = owner.apiVersion.substr(group.empty() ? 0 : group.size() + 1);
  context_.events.record({group, version, owner.kind, "", true},
                         {{workload.key.ns, owner.name}, owner.uid}, event);
}

}  // namespace muster::controllers
