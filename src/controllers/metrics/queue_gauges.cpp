#include <algorithm>
#include <limits>

#include "api/well_known.h"
#include "controllers/metrics/gauges.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

class QueueGauges {
 public:
  QueueGauges(const MetricsSnapshot& snapshot, Gauges& gauges)
      : snapshot_(snapshot), gauges_(gauges) {}

  void addAll() {
    countFinished();
    for (const auto& [name, cohort] : snapshot_.cohorts) {
      setShare("cohort_weighted_share", {{"cohort", name}}, cohort.status.fairSharing);
      subtrees_[name].line = cohortLine(
          name, [this](const std::string& each) { return snapshot_.cohorts.at(each).object; });
    }
    for (const auto& queue : snapshot_.clusterQueues) addClusterQueue(queue);
    for (const auto& queue : snapshot_.localQueues) addLocalQueue(queue);
    if (snapshot_.cohortMetrics) addCohorts();
  }

 private:
  using Labels = Gauges::Labels;
  using ClusterQueue = decltype(MetricsSnapshot::clusterQueues)::value_type;
  using LocalQueue = decltype(MetricsSnapshot::localQueues)::value_type;
  // By flavor and resource.
  using Amounts = std::map<std::pair<std::string, std::string>, Quantity>;

  struct Subtree {
    std::vector<std::string> line;
    Amounts quota;
    Amounts reserved;
    std::int64_t admitted = 0;
  };

  static Labels with(Labels labels, const Labels& more) {
    labels.insert(labels.end(), more.begin(), more.end());
    return labels;
  }

  static Amounts amountsOf(const std::vector<api::FlavorUsage>& flavors) {
    Amounts amounts;
    for (const api::FlavorUsage& flavor : flavors) {
      for (const auto& resource : flavor.resources)
        amounts[{flavor.name, resource.name}] = resource.total;
    }
    return amounts;
  }

  // One field of every quota that sets it.
  template <class Field>
  static Amounts amountsOf(const std::vector<api::ResourceGroup>& groups,
                           Field api::ResourceQuota::* field) {
    Amounts amounts;
    for (const api::ResourceGroup& group : groups) {
      for (const api::FlavorQuotas& flavor : group.flavors) {
        for (const api::ResourceQuota& quota : flavor.resources) {
          const std::optional<Quantity> amount = quota.*field;
          if (amount) amounts[{flavor.name, quota.name}] = *amount;
        }
      }
    }
    return amounts;
  }

  // Adds each amount, up to its limit if it has one.
  static void accumulate(Amounts& total, const Amounts& more, const Amounts& limits = {}) {
    for (const auto& [pair, amount] : more) {
      const auto limit = limits.find(pair);
      total[pair] =
          total[pair] + (limit == limits.end() ? amount : std::min(amount, limit->second));
    }
  }

  template <class Number>
  void set(const std::string& name, const char* help, Labels labels, Number value) {
    labels.push_back({"replica_role", snapshot_.role});
    gauges_.set("kueue_" + name, help, std::move(labels), value);
  }

  void setEach(const std::string& name, const char* help, const Labels& labels,
               const Amounts& amounts) {
    for (const auto& [pair, amount] : amounts) {
      set(name, help, with(labels, {{"flavor", pair.first}, {"resource", pair.second}}),
          amount.approximate());
    }
  }

  void setShare(const std::string& name, const Labels& labels,
                const std::optional<api::FairSharingStatus>& share) {
    if (!share) return;
    const bool endless = share->weightedShare == std::numeric_limits<std::int64_t>::max();
    set(name, "Borrowed share over weight; NaN for a borrower of weight 0.", labels,
        endless ? std::numeric_limits<double>::quiet_NaN()
                : static_cast<double>(share->weightedShare));
  }

  void countFinished() {
    for (const WorkloadPtr& workload : snapshot_.workloads) {
      if (!lifecycle::isFinished(workload->status)) continue;
      const Key local{workload->metadata.key.ns, workload->spec.queueName};
      ++finished_[local];
      const auto target = snapshot_.clusterQueueOf.find(local);
      if (workload->status.admission) {
        ++finished_[{"", workload->status.admission->clusterQueue}];
      } else if (target != snapshot_.clusterQueueOf.end()) {
        ++finished_[{"", target->second}];
      }
    }
  }

  template <class Queue>
  void addCounts(const std::string& prefix, const Labels& labels, const Queue& queue) {
    for (const auto& [status, count] : {std::pair("active", queue.pending.active),
                                        std::pair("inadmissible", queue.pending.setAside)}) {
      set(prefix + "pending_workloads", "Workloads that wait for quota.",
          with(labels, {{"status", status}}), count);
    }
    set(prefix + "reserving_active_workloads", "Workloads that hold quota.", labels,
        queue.status.reservingWorkloads);
    set(prefix + "admitted_active_workloads", "Admitted Workloads that hold quota.", labels,
        queue.status.admittedWorkloads);
    set(prefix + "finished_workloads", "Finished Workloads that still exist.", labels,
        finished_[queue.object->metadata.key]);
  }

  template <class Status>
  void addUsage(const std::string& prefix, const Labels& labels, const Status& status) {
    setEach(prefix + "resource_reservation", "Quota that is held.", labels,
            amountsOf(status.flavorsReservation));
    setEach(prefix + "resource_usage", "Quota that admitted Workloads hold.", labels,
            amountsOf(status.flavorsUsage));
  }

  void addClusterQueue(const ClusterQueue& queue) {
    const api::ClusterQueueSpec& spec = queue.object->spec;
    const Labels labels{{"cluster_queue", queue.object->metadata.key.name}};
    const Labels inCohort = with({{"cohort", spec.cohortName}}, labels);
    addCounts("", labels, queue);
    std::string_view state = api::isConditionTrue(queue.status.conditions, api::conditions::kActive)
                                 ? "active"
                                 : "pending";
    if (queue.object->metadata.deletionTimestamp) state = "terminating";
    for (const char* each : {"pending", "active", "terminating"}) {
      set("cluster_queue_status", "1 for the status that the queue is in.",
          with(labels, {{"status", each}}), state == each);
    }
    ResourceList pending = queue.pending.resources;
    for (const api::ResourceGroup& group : spec.resourceGroups) {
      for (const std::string& resource : group.coveredResources) pending.try_emplace(resource);
    }
    for (const auto& [resource, amount] : pending) {
      set("cluster_queue_resource_pending", "What the waiting Workloads request.",
          with(labels, {{"resource", resource}}), amount.approximate());
    }
    setShare("cluster_queue_weighted_share", inCohort, queue.status.fairSharing);
    if (snapshot_.queueResources) {
      addUsage("cluster_queue_", inCohort, queue.status);
      addQuotas(inCohort, spec.resourceGroups);
    }
    if (!snapshot_.cohortMetrics) return;
    const std::string root = spec.cohortName.empty() ? "" : joinCohort(queue);
    set("cluster_queue_info", "Always 1; says where the queue is in its tree.",
        with(labels, {{"parent_cohort", spec.cohortName}, {"root_cohort", root}}), 1);
  }

  void addQuotas(const Labels& labels, const std::vector<api::ResourceGroup>& groups) {
    const Amounts nominal = amountsOf(groups, &api::ResourceQuota::nominalQuota);
    setEach("cluster_queue_nominal_quota", "The queue's own quota.", labels, nominal);
    for (const auto& [name, field] :
         {std::pair("cluster_queue_borrowing_limit", &api::ResourceQuota::borrowingLimit),
          std::pair("cluster_queue_lending_limit", &api::ResourceQuota::lendingLimit)}) {
      const Amounts limits = amountsOf(groups, field);
      for (const auto& [pair, amount] : nominal) {
        const auto limit = limits.find(pair);
        set(name, "The limit, or +Inf for none.",
            with(labels, {{"flavor", pair.first}, {"resource", pair.second}}),
            limit == limits.end() ? std::numeric_limits<double>::infinity()
                                  : limit->second.approximate());
      }
    }
  }

  // Adds the queue to the totals of the cohorts above it, and returns their root.
  std::string joinCohort(const ClusterQueue& queue) {
    const auto& groups = queue.object->spec.resourceGroups;
    Subtree& parent = subtrees_.at(queue.object->spec.cohortName);
    accumulate(parent.quota, amountsOf(groups, &api::ResourceQuota::nominalQuota),
               amountsOf(groups, &api::ResourceQuota::lendingLimit));
    const Amounts reserved = amountsOf(queue.status.flavorsReservation);
    for (const std::string& name : parent.line) {
      accumulate(subtrees_.at(name).reserved, reserved);
      subtrees_.at(name).admitted += queue.status.admittedWorkloads;
    }
    return parent.line.empty() ? "" : parent.line.back();
  }

  void addLocalQueue(const LocalQueue& queue) {
    const Key& key = queue.object->metadata.key;
    const Labels labels{{"name", key.name}, {"namespace", key.ns}};
    addCounts("local_queue_", labels, queue);
    addUsage("local_queue_", labels, queue.status);
    if (queue.weightedUsage) {
      set("local_queue_admission_fair_sharing_usage", "Recent usage over weight; less goes first.",
          with(labels, {{"cluster_queue", queue.object->spec.clusterQueue}}), *queue.weightedUsage);
    }
    const auto* active = api::findCondition(queue.status.conditions, api::conditions::kActive);
    for (const char* each : {"True", "False", "Unknown"}) {
      set("local_queue_status", "1 for the status of the queue's Active condition.",
          with(labels, {{"active", each}}),
          (active != nullptr ? active->status : "Unknown") == each);
    }
  }

  void addCohorts() {
    std::vector<Subtree*> deepestFirst;
    for (auto& [name, subtree] : subtrees_) {
      if (!subtree.line.empty()) deepestFirst.push_back(&subtree);
    }
    std::ranges::stable_sort(deepestFirst, std::greater<>(),
                             [](const Subtree* subtree) { return subtree->line.size(); });
    for (Subtree* subtree : deepestFirst) addCohort(*subtree);
  }

  // A subtree's quota is the cohort's own and what its children lend.
  void addCohort(Subtree& subtree) {
    const MetricsSnapshot::Cohort& cohort = snapshot_.cohorts.at(subtree.line.front());
    const std::string parent = subtree.line.size() > 1 ? subtree.line[1] : "";
    if (cohort.object) {
      const auto& groups = cohort.object->spec.resourceGroups;
      accumulate(subtree.quota, amountsOf(groups, &api::ResourceQuota::nominalQuota));
      if (!parent.empty()) {
        accumulate(subtrees_.at(parent).quota, subtree.quota,
                   amountsOf(groups, &api::ResourceQuota::lendingLimit));
      }
    }
    const Labels labels{{"cohort", subtree.line.front()}};
    set("cohort_info", "Always 1; says where the cohort is in its tree.",
        with(labels, {{"parent_cohort", parent}, {"root_cohort", subtree.line.back()}}), 1);
    setEach("cohort_subtree_quota", "The cohort's own quota and what its children lend.", labels,
            subtree.quota);
    setEach("cohort_subtree_resource_reservations", "Quota that is held below the cohort.", labels,
            subtree.reserved);
    set("cohort_subtree_admitted_active_workloads", "Admitted Workloads below the cohort.", labels,
        subtree.admitted);
  }

  const MetricsSnapshot& snapshot_;
  Gauges& gauges_;
  // By the key of a LocalQueue or a ClusterQueue.
  std::map<Key, std::int64_t> finished_;
  std::map<std::string, Subtree> subtrees_;
};

}  // namespace

void addQueueGauges(const MetricsSnapshot& snapshot, Gauges& gauges) {
  QueueGauges(snapshot, gauges).addAll();
}

}  // namespace muster::controllers
