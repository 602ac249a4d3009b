#include "insight/audit/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"

namespace muster::insight {
namespace {

Devices takenOver(const Verdict& verdict, const std::string& flavor) {
  if (verdict.replaces == nullptr) return {};
  const auto& shares = verdict.replaces->flavors;
  const auto share = std::ranges::find(shares, flavor, &WorkloadRecord::FlavorShare::flavor);
  return share == shares.end() ? Devices() : share->devices;
}

class Reporter {
 public:
  Reporter(const Evidence& evidence, const gpu::Accelerators& accelerators,
           const Tolerances& tolerances)
      : evidence_(evidence), accelerators_(accelerators), tolerances_(tolerances) {}

  Report write() && {
    judgeAll();
    for (const Verdict& verdict : report_.workloads) count(verdict);
    for (const auto& [key, queue] : evidence_.localQueues)
      describeQueue(report_.queues[key], queue);
    for (auto& entry : report_.queues) addQuota(entry.second);
    sumQuota();
    sumNodes();
    sumUse();
    return std::move(report_);
  }

 private:
  void judgeAll() {
    Links links = linkPods(evidence_);
    std::map<std::string_view, std::vector<Links::Loose>> untraced;
    for (const Links::Loose& loose : links.loose) {
      if (loose.unread != nullptr) untraced[loose.pod->key.ns].push_back(loose);
    }
    std::map<std::string_view, std::vector<const WorkloadRecord*>> undecided;
    report_.workloads.reserve(evidence_.workloads.size());
    for (std::size_t index = 0; index < evidence_.workloads.size(); ++index) {
      const WorkloadRecord& workload = evidence_.workloads[index];
      Verdict& verdict = report_.workloads.emplace_back(
          judge(workload, std::move(links.pods[index]), untraced[workload.key.ns], evidence_,
                evidence_.activity.get(), tolerances_));
      if (const auto old = links.replaces.find(&workload); old != links.replaces.end()) {
        verdict.replaces = old->second;
        verdict.held = less(verdict.held, old->second->reserved);
      }
      if (verdict.state == State::Unknown) undecided[workload.key.ns].push_back(&workload);
      if (!verdict.held.empty() || workload.holdsQuota()) continue;
      for (const PodRecord* pod : verdict.pods) {
        addUnqueued(*pod,
                    fmt::format("its Workload {} is {}", workload.key.name, nameOf(verdict.state)));
      }
    }
    for (const Links::Loose& loose : links.loose) {
      if (std::ranges::none_of(undecided[loose.pod->key.ns], [&](const WorkloadRecord* workload) {
            return mayBelongTo(loose, *workload);
          })) {
        addUnqueued(*loose.pod, "no Workload");
      }
    }
    std::ranges::sort(report_.workloads, [](const Verdict& left, const Verdict& right) {
      return std::tie(left.state, left.since, left.workload->key) <
             std::tie(right.state, right.since, right.workload->key);
    });
    std::ranges::sort(report_.unqueuedPods, [](const UnqueuedPod& left, const UnqueuedPod& right) {
      return std::tie(left.pod->created, left.pod->key) <
             std::tie(right.pod->created, right.pod->key);
    });
  }

  void addUnqueued(const PodRecord& pod, std::string why) {
    const bool leaving = pod.deletion && !pod.overdue(evidence_.now);
    if (pod.ended() || pod.life == PodRecord::Life::Gated || leaving) return;
    UnqueuedPod unqueued{
        .pod = &pod, .requested = evidence_.devicesOf(pod), .evidence = std::move(why)};
    if (unqueued.requested.empty()) return;
    if (runs(pod, evidence_)) unqueued.running = unqueued.requested;
    if (evidence_.activity && evidence_.activity->byPod.contains(pod.key)) {
      unqueued.busy = busyOf(pod, unqueued.running, *evidence_.activity, tolerances_.idle);
    }
    if (evidence_.deadNode(pod.node) != nullptr) unqueued.evidence += "; its node is dead";
    report_.unqueuedPods.push_back(std::move(unqueued));
  }

  void count(const Verdict& verdict) {
    const WorkloadRecord& workload = *verdict.workload;
    report_.tally.count(verdict);
    for (const auto& entry : workload.requested) report_.totals[entry.first];
    const Key key{workload.key.ns, workload.queue};
    const bool missing = evidence_.has(api::kLocalQueues) && !evidence_.localQueues.contains(key);
    if (verdict.held.empty() && (missing || verdict.state != State::Waiting)) return;
    QueueReport& queue = report_.queues[key];
    queue.tally.count(verdict);
    if (verdict.held.empty()) return;
    queue.clusterQueue = workload.clusterQueue;
    for (const auto& [flavor, devices] : workload.flavors) {
      for (const auto& [resource, count] : less(devices, takenOver(verdict, flavor))) {
        queue.lines[{flavor, resource}].held += count;
      }
    }
  }

  // A device class can go by any name, which only its Workloads reveal.
  bool isDevice(const std::string& resource) const {
    return report_.totals.contains(resource) || accelerators_.matches(resource);
  }

  void copyUsage(const std::vector<api::FlavorUsage>& usage, QueueReport& queue,
                 std::optional<std::int64_t> QueueReport::Line::* field) const {
    for (const api::FlavorUsage& flavor : usage) {
      for (const api::ResourceUsage& resource : flavor.resources) {
        if (!isDevice(resource.name)) continue;
        queue.lines[{flavor.name, resource.name}].*field = resource.total.wholeValue();
      }
    }
  }

  template <class Visit>
  void forEachQuota(const std::vector<api::ResourceGroup>& groups, Visit visit) const {
    for (const api::ResourceGroup& group : groups) {
      for (const api::FlavorQuotas& flavor : group.flavors) {
        for (const api::ResourceQuota& quota : flavor.resources) {
          if (isDevice(quota.name)) visit(flavor.name, quota.name, quota.nominalQuota.wholeValue());
        }
      }
    }
  }

  void describeQueue(QueueReport& queue, const api::LocalQueue& stored) const {
    queue.clusterQueue = stored.spec.clusterQueue;
    copyUsage(stored.status.flavorsReservation, queue, &QueueReport::Line::reserved);
    copyUsage(stored.status.flavorsUsage, queue, &QueueReport::Line::used);
  }

  void addQuota(QueueReport& queue) const {
    const auto found = evidence_.clusterQueues.find(queue.clusterQueue);
    if (found == evidence_.clusterQueues.end()) return;
    forEachQuota(found->second.spec.resourceGroups,
                 [&](const std::string& flavor, const std::string& resource, std::int64_t amount) {
                   queue.lines[{flavor, resource}].quota = amount;
                 });
    copyUsage(found->second.status.flavorsReservation, queue, &QueueReport::Line::clusterReserved);
  }

  void sumQuota() {
    const auto sum = [this](const std::string&, const std::string& resource, std::int64_t amount) {
      report_.totals[resource];
      add(quota_, resource, amount);
    };
    for (const auto& entry : evidence_.clusterQueues)
      forEachQuota(entry.second.spec.resourceGroups, sum);
    for (const auto& entry : evidence_.cohorts) forEachQuota(entry.second.spec.resourceGroups, sum);
  }

  void sumNodes() {
    for (const auto& [name, node] : evidence_.nodes) {
      const auto fault = evidence_.faults.find(name);
      std::string why =
          node.sickness.value_or(fault == evidence_.faults.end() ? "" : fault->second);
      if (!node.ready) why = "NotReady since " + formatTime(node.readyChanged);
      if (why.empty()) add(allocatable_, node.allocatable);
      Devices lost;
      for (const auto& [resource, count] : node.capacity) {
        report_.totals[resource];
        add(lost, resource, count - (why.empty() ? countOf(node.allocatable, resource) : 0));
      }
      if (lost.empty()) continue;
      report_.sickNodes.push_back(
          {name, lost, why.empty() ? "its device plugin has withdrawn them" : why});
    }
    for (const auto& [name, why] : evidence_.faults) {
      if (!evidence_.nodes.contains(name)) report_.sickNodes.push_back({name, {}, why});
    }
  }

  void sumUse() {
    Devices running = report_.tally.running;
    Devices busy = report_.tally.busy;
    for (const UnqueuedPod& pod : report_.unqueuedPods) {
      for (const auto& entry : pod.requested) report_.totals[entry.first];
      add(running, pod.running);
      if (pod.busy) add(busy, *pod.busy);
    }
    const bool allSeen =
        evidence_.has(api::kPods) &&
        std::ranges::count(report_.workloads, State::Unknown, &Verdict::state) == 0;
    for (auto& [resource, total] : report_.totals) {
      if (evidence_.has(api::kNodes)) total.allocatable = countOf(allocatable_, resource);
      if (evidence_.has(api::kClusterQueues)) total.quota = countOf(quota_, resource);
      total.held = countOf(report_.tally.held, resource);
      total.waiting = countOf(report_.tally.waiting, resource);
      if (allSeen) total.running = countOf(running, resource);
      if (allSeen && evidence_.activity) total.busy = countOf(busy, resource);
    }
  }

  const Evidence& evidence_;
  const gpu::Accelerators& accelerators_;
  const Tolerances& tolerances_;
  Devices quota_;
  Devices allocatable_;
  Report report_;
};

void reportWorkers(const Evidence& evidence, Report& report) {
  for (const auto& [name, cluster] : evidence.workers) {
    WorkerReport& worker = report.workers[name];
    const auto* active = api::findCondition(cluster.status.conditions, api::conditions::kActive);
    if (active == nullptr) continue;
    worker.connected = active->isTrue();
    worker.evidence = active->message;
  }
  for (Verdict& verdict : report.workloads) {
    if (verdict.workload->cluster.empty()) continue;
    WorkerReport& worker = report.workers[verdict.workload->cluster];
    ++worker.workloads;
    add(worker.held, verdict.held);
    if (worker.connected == false) verdict.evidence += ", which is not connected";
  }
}

}  // namespace

void Tally::count(const Verdict& verdict) {
  if (verdict.state == State::Waiting) {
    const Devices& requested = verdict.workload->requested;
    add(waiting, verdict.replaces ? less(requested, verdict.replaces->reserved) : requested);
    ++waitingWorkloads;
  }
  // Any pods of a Workload without quota are counted as unqueued.
  if (verdict.held.empty()) return;
  add(held, verdict.held);
  if (verdict.running) add(running, *verdict.running);
  if (verdict.busy) add(busy, *verdict.busy);
  if (verdict.state == State::Stray) add(stray, verdict.held);
  if (verdict.state == State::Idle) add(idle, verdict.held);
  if (verdict.state == State::EvictedHolding) add(evictedHolding, verdict.held);
}

Report audit(const Evidence& evidence, const gpu::Accelerators& accelerators,
             const Tolerances& tolerances) {
  Report report = Reporter(evidence, accelerators, tolerances).write();
  reportWorkers(evidence, report);
  return report;
}

}  // namespace muster::insight
