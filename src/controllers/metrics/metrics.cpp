#include "controllers/metrics/metrics.h"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "api/well_known.h"
#include "controllers/audit/figures.h"
#include "controllers/autoscaler/figures.h"
#include "controllers/metrics/gauges.h"
#include "controllers/metrics/tallies.h"
#include "controllers/usage/accountant.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

std::vector<double> doublingBuckets(double first, int count) {
  std::vector<double> bounds{first};
  while (std::ssize(bounds) < count) bounds.push_back(2 * bounds.back());
  return bounds;
}

// Kueue's bounds, which recording rules select by their value: 1, 2.5, 5, 10 and so on.
std::vector<double> waitBuckets(int count = 14) {
  std::vector<double> bounds = doublingBuckets(2.5, count - 1);
  bounds.insert(bounds.begin(), 1);
  return bounds;
}

// A metric of ClusterQueues, and its twin of LocalQueues.
struct TwinMetric {
  TwinMetric(const std::string& name, const char* help, std::vector<double> buckets = {})
      : ofClusterQueue{"kueue_" + name, help, std::move(buckets)},
        ofLocalQueue{"kueue_local_queue_" + name, help, waitBuckets()} {}

  MetricName ofClusterQueue;
  MetricName ofLocalQueue;
};

const TwinMetric kReservedTotal{"quota_reserved_workloads_total",
                                "Times that a Workload got quota."};
const TwinMetric kAdmittedTotal{"admitted_workloads_total", "Times that a Workload was admitted."};
const TwinMetric kFinishedTotal{"finished_workloads_total", "Workloads that finished."};
const TwinMetric kEvictedTotal{"evicted_workloads_total", "Times that a Workload was evicted."};
const TwinMetric kReservedWait{"quota_reserved_wait_time_seconds",
                               "From joining the queue to getting quota.", waitBuckets()};
const TwinMetric kAdmissionWait{"admission_wait_time_seconds",
                                "From joining the queue to admission.", waitBuckets(16)};
const TwinMetric kChecksWait{"admission_checks_wait_time_seconds",
                             "From getting quota to passing every check.", waitBuckets()};
const TwinMetric kReadyWait{"ready_wait_time_seconds", "From joining the queue to ready pods.",
                            waitBuckets()};
const TwinMetric kStartWait{"admitted_until_ready_wait_time_seconds",
                            "From admission to ready pods.", waitBuckets()};
const MetricName kEvictedOnce{"kueue_evicted_workloads_once_total",
                              "Workloads that were evicted for a cause, each counted once."};
const MetricName kPreemptedTotal{"kueue_preempted_workloads_total",
                                 "Times that a Workload was preempted."};
const MetricName kCohortAdmitted{"kueue_cohort_subtree_admitted_workloads_total",
                                 "Admissions below the cohort."};
const MetricName kReadyToEvicted{"kueue_pods_ready_to_evicted_time_seconds",
                                 "From ready pods to eviction.", waitBuckets()};
const MetricName kEvictionLatency{"kueue_workload_eviction_latency_seconds",
                                  "From eviction to giving the quota back.", waitBuckets()};
const MetricName kCreationLatency{"kueue_workload_creation_latency_seconds",
                                  "From a job's creation to its Workload's.",
                                  doublingBuckets(0.01, 11)};
const MetricName kAttemptsTotal{"kueue_admission_attempts_total", "Passes of the engine."};
const MetricName kAttemptDuration{"kueue_admission_attempt_duration_seconds",
                                  "How long a pass of the engine took.",
                                  {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10}};

// One change of a Workload's status.
struct StatusChange {
  const api::WorkloadStatus& before;
  const api::Workload& workload;
  std::string clusterQueue;
  // Whether its LocalQueue has metrics.
  bool local = false;

  const api::Condition* holds(const char* type) const {
    return lifecycle::trueCondition(workload.status, type);
  }
  // Null unless the condition turned True with this change.
  const api::Condition* began(const char* type) const {
    const api::Condition* now = holds(type);
    const api::Condition* old = lifecycle::trueCondition(before, type);
    return old != nullptr && now != nullptr && old->lastTransitionTime == now->lastTransitionTime
               ? nullptr
               : now;
  }
  Time queuedSince() const {
    const api::Condition* requeued = holds(api::conditions::kRequeued);
    return requeued != nullptr ? requeued->lastTransitionTime : workload.metadata.creationTimestamp;
  }
  std::string priorityClass() const {
    return workload.spec.priorityClassRef ? workload.spec.priorityClassRef->name : "";
  }
  Subject subject() const { return {Subject::Kind::ClusterQueue, {"", clusterQueue}}; }
};

}  // namespace

class Metrics::Impl {
 public:
  Impl(const net::Scheduler& clock, const ControlPlane& plane, api::Config config)
      : clock_(clock), plane_(plane), cluster_(plane.cluster()), config_(std::move(config)) {}

  Scrape scrape() {
    forgetDeleted();
    const auto snapshot = std::make_shared<const MetricsSnapshot>(takeSnapshot(plane_, config_));
    const bool accounts = plane_.leading() && plane_.accountant() != nullptr;
    const auto usage =
        accounts ? std::make_shared<const UsageView>(plane_.accountant()->view()) : nullptr;
    return [snapshot, usage, audit = plane_.auditFigures(), autoscaler = plane_.autoscalerFigures(),
            registry = tallies_.registry()](const Responses& responses) {
      Gauges gauges;
      addQueueGauges(*snapshot, gauges);
      addOwnGauges(*snapshot, responses, gauges);
      if (audit) addAuditGauges(*audit, gauges);
      if (usage) addUsageGauges(*usage, gauges);
      if (autoscaler) addAutoscalerGauges(*autoscaler, gauges);
      std::vector<prometheus::MetricFamily> families = registry->Collect();
      gauges.moveInto(families);
      return prometheus::TextSerializer().Serialize(families);
    };
  }

  void workloadChanged(const api::Workload* before, const api::Workload* after) {
    if (after == nullptr) {
      preemptingQueues_.erase(before->metadata.key);
      return;
    }
    if (before == nullptr && config_.gate("MetricForWorkloadCreationLatency")) noteCreation(*after);
    static const api::WorkloadStatus kNew;
    StatusChange change{before != nullptr ? before->status : kNew, *after};
    const auto local = localQueueOf(*after);
    const auto& admission =
        after->status.admission ? after->status.admission : change.before.admission;
    if (!admission && !local) return;
    change.clusterQueue = admission ? admission->clusterQueue : local->spec.clusterQueue;
    change.local = local && hasMetrics(*local, config_);

    if (change.began(api::conditions::kFinished) != nullptr) record(change, kFinishedTotal);
    if (!admission) return;
    noteAdmission(change);
    noteReadiness(change);
    noteEvictions(change);
    notePreemption(change);
  }

  void scheduled(const engine::Decisions& decisions, Duration took) {
    const auto labels =
        withRole({{"result", decisions.admissions.empty() ? "inadmissible" : "success"}});
    tallies_.count({}, kAttemptsTotal, labels);
    tallies_.time({}, kAttemptDuration, labels, took);
    for (const engine::Preempt& preempt : decisions.preemptions) {
      const WorkloadPtr preemptor = cluster_.workloads.find(preempt.preemptor);
      const auto local = preemptor ? localQueueOf(*preemptor) : nullptr;
      if (local) preemptingQueues_[preempt.victim] = local->spec.clusterQueue;
    }
    // Nobody may ever scrape.
    if (clock_.monotonic() > lastForgotten_ + std::chrono::minutes(10)) forgetDeleted();
  }

 private:
  std::shared_ptr<const api::LocalQueue> localQueueOf(const api::Workload& workload) const {
    return cluster_.localQueues.find({workload.metadata.key.ns, workload.spec.queueName});
  }

  prometheus::Labels withRole(prometheus::Labels labels) const {
    labels.emplace("replica_role", leadingRole(config_));
    return labels;
  }

  // Times the span if there is one, and otherwise counts.
  void record(const StatusChange& change, const TwinMetric& metric,
              std::optional<Duration> span = {}, prometheus::Labels labels = {}) {
    const auto note = [&](const Subject& subject, const MetricName& name, prometheus::Labels own) {
      own.insert(labels.begin(), labels.end());
      span ? tallies_.time(subject, name, own, *span) : tallies_.count(subject, name, own);
    };
    labels = withRole(std::move(labels));
    labels.emplace("priority_class", change.priorityClass());
    note(change.subject(), metric.ofClusterQueue, {{"cluster_queue", change.clusterQueue}});
    if (!change.local) return;
    const Key local{change.workload.metadata.key.ns, change.workload.spec.queueName};
    note({Subject::Kind::LocalQueue, local}, metric.ofLocalQueue,
         {{"name", local.name}, {"namespace", local.ns}});
  }

  void noteCreation(const api::Workload& workload) {
    const api::OwnerReference* owner = workload.metadata.controller();
    const JobKind* kind = owner != nullptr ? cluster_.kindOf(*owner) : nullptr;
    const JobPtr job =
        kind != nullptr ? kind->cache.find({workload.metadata.key.ns, owner->name}) : nullptr;
    // A job that has changed may be getting its second Workload.
    if (!job || job->metadata.generation != 1) return;
    tallies_.time({}, kCreationLatency, withRole({{"job_kind", owner->kind}}),
                  clock_.now() - job->metadata.creationTimestamp);
  }

  void noteAdmission(const StatusChange& change) {
    if (const api::Condition* reserved = change.began(api::conditions::kQuotaReserved)) {
      record(change, kReservedTotal);
      record(change, kReservedWait, reserved->lastTransitionTime - change.queuedSince());
    }
    const api::Condition* admitted = change.began(api::conditions::kAdmitted);
    if (admitted == nullptr) return;
    record(change, kAdmittedTotal);
    record(change, kAdmissionWait, admitted->lastTransitionTime - change.queuedSince());
    const api::Condition* reserved = change.holds(api::conditions::kQuotaReserved);
    if (reserved != nullptr && !change.workload.status.admissionChecks.empty()) {
      record(change, kChecksWait, admitted->lastTransitionTime - reserved->lastTransitionTime);
    }
    if (!config_.gate("MetricsForCohorts")) return;
    const auto queue = cluster_.clusterQueues.find({"", change.clusterQueue});
    const auto findCohort = [this](const std::string& name) {
      return cluster_.cohorts.find({"", name});
    };
    for (const std::string& cohort : cohortLine(queue ? queue->spec.cohortName : "", findCohort)) {
      tallies_.count({Subject::Kind::Cohort, {"", cohort}}, kCohortAdmitted,
                     withRole({{"cohort", cohort}, {"priority_class", change.priorityClass()}}));
    }
  }

  void noteReadiness(const StatusChange& change) {
    const api::Condition* ready = change.began(api::conditions::kPodsReady);
    const api::Condition* admitted = change.holds(api::conditions::kAdmitted);
    if (ready == nullptr || admitted == nullptr || ready->reason == "Recovered") return;
    record(change, kReadyWait, ready->lastTransitionTime - change.queuedSince());
    record(change, kStartWait, ready->lastTransitionTime - admitted->lastTransitionTime);
  }

  // The counts in the status hold an eviction's cause, which its condition does not.
  void noteEvictions(const StatusChange& change) {
    const auto& earlier = change.before.schedulingStats.evictions;
    for (const api::EvictionCount& entry : change.workload.status.schedulingStats.evictions) {
      const auto old = std::ranges::find_if(earlier, [&](const api::EvictionCount& each) {
        return each.reason == entry.reason && each.underlyingCause == entry.underlyingCause;
      });
      if (old == earlier.end() || old->count < entry.count) noteEviction(change, entry);
    }
    const api::Condition* evicted = change.holds(api::conditions::kEvicted);
    if (evicted != nullptr && lifecycle::isReserved(change.before) &&
        !lifecycle::isReserved(change.workload.status)) {
      tallies_.time(change.subject(), kEvictionLatency,
                    withRole({{"cluster_queue", change.clusterQueue}, {"reason", evicted->reason}}),
                    clock_.now() - evicted->lastTransitionTime);
    }
  }

  void noteEviction(const StatusChange& change, const api::EvictionCount& entry) {
    auto labels = withRole({{"reason", entry.reason}, {"underlying_cause", entry.underlyingCause}});
    record(change, kEvictedTotal, std::nullopt, labels);
    labels.emplace("cluster_queue", change.clusterQueue);
    if (const auto* ready = lifecycle::trueCondition(change.before, api::conditions::kPodsReady)) {
      tallies_.time(change.subject(), kReadyToEvicted, labels,
                    clock_.now() - ready->lastTransitionTime);
    }
    labels.emplace("priority_class", change.priorityClass());
    if (entry.count == 1) tallies_.count(change.subject(), kEvictedOnce, labels);
  }

  void notePreemption(const StatusChange& change) {
    const api::Condition* preempted = change.began(api::conditions::kPreempted);
    if (preempted == nullptr) return;
    const auto by = preemptingQueues_.extract(change.workload.metadata.key);
    if (by.empty()) return;
    tallies_.count(
        {Subject::Kind::ClusterQueue, {"", by.mapped()}}, kPreemptedTotal,
        withRole({{"preempting_cluster_queue", by.mapped()}, {"reason", preempted->reason}}));
  }

  void forgetDeleted() {
    lastForgotten_ = clock_.monotonic();
    std::set<std::string_view> cohorts;
    cluster_.clusterQueues.forEach(
        [&](const api::ClusterQueue& queue) { cohorts.insert(queue.spec.cohortName); });
    cluster_.cohorts.forEach([&](const api::Cohort& cohort) {
      cohorts.insert(cohort.metadata.key.name);
      cohorts.insert(cohort.spec.parentName);
    });
    tallies_.forgetUnless([&](const Subject& subject) {
      switch (subject.kind) {
        case Subject::Kind::ClusterQueue:
          return cluster_.clusterQueues.find(subject.key) != nullptr;
        case Subject::Kind::Cohort: return cohorts.contains(subject.key.name);
        case Subject::Kind::Replica: return true;
        case Subject::Kind::LocalQueue: break;
      }
      const auto queue = cluster_.localQueues.find(subject.key);
      return queue && hasMetrics(*queue, config_);
    });
  }

  const net::Scheduler& clock_;
  const ControlPlane& plane_;
  const Cluster& cluster_;
  api::Config config_;
  Tallies tallies_;
  // By victim, from the decision until its eviction is stored.
  std::unordered_map<Key, std::string> preemptingQueues_;
  Instant lastForgotten_;
};

Metrics::Metrics(const net::Scheduler& clock, const ControlPlane& plane, api::Config config)
    : impl_(std::make_unique<Impl>(clock, plane, std::move(config))) {}

Metrics::~Metrics() = default;

Metrics::Scrape Metrics::scrape() {
  return impl_->scrape();
}

void Metrics::workloadChanged(const api::Workload* before, const api::Workload* after) {
  impl_->workloadChanged(before, after);
}

void Metrics::scheduled(const engine::Decisions& decisions, Duration took) {
  impl_->scheduled(decisions, took);
}

}  // namespace muster::controllers
