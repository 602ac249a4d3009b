#include "cli/daily/listing.h"

#include <algorithm>
#include <tuple>

#include "api/well_known.h"
#include "cli/audit/cells.h"
#include "cli/audit/names.h"
#include "cli/audit/rendering.h"

namespace muster::cli {
namespace {

class ListingBuilder {
 public:
  ListingBuilder(const ListSource& source, Row headings, const Row& wideHeadings)
      : source_(source) {
    append("NAMESPACE", std::move(headings), wideHeadings);
  }

  void add(const std::string& ns, Row cells, const Row& wideCells, Json item) {
    append(ns, std::move(cells), wideCells);
    listing_.items.push_back(std::move(item));
  }
  Listing take() { return std::move(listing_); }

 private:
  void append(const std::string& ns, Row cells, const Row& wideCells) {
    if (source_.withNamespace) cells.insert(cells.begin(), ns);
    if (source_.wide) cells.insert(cells.end(), wideCells.begin(), wideCells.end());
    listing_.rows.push_back(std::move(cells));
  }

  const ListSource& source_;
  Listing listing_;
};

bool passes(const std::string& wanted, const std::string& value) {
  return wanted.empty() || wanted == value;
}

bool passesAny(const std::vector<std::string>& wanted, const std::string& value) {
  return wanted.empty() || std::ranges::count(wanted, value) > 0;
}

std::string shownState(const insight::Verdict& verdict) {
  const bool judged = verdict.state != insight::State::Unknown;
  return nameOf(judged ? verdict.state : presumedState(*verdict.workload));
}

bool passesFilter(const insight::Verdict& verdict, const ListSource& source) {
  const ListFilter& filter = source.filter;
  const insight::WorkloadRecord& workload = *verdict.workload;
  const auto isIt = [&](const std::string& name) { return goesBy(workload, name); };
  return passes(filter.queue, workload.queue) &&
         passes(filter.clusterQueue, clusterQueueOf(workload, source.evidence)) &&
         passesAny(filter.states, shownState(verdict)) &&
         (filter.names.empty() || std::ranges::any_of(filter.names, isIt));
}

void addPodRow(ListingBuilder& builder, const ListSource& source, const insight::PodRecord& pod,
               const insight::WorkloadRecord* workload) {
  const insight::Devices devices = source.evidence.devicesOf(pod);
  const ListFilter& filter = source.filter;
  if (!passes(filter.node, pod.node) || (filter.onlyGpus && devices.empty()) ||
      (pod.ended() && !filter.all))
    return;
  const std::string owner = workload != nullptr ? insight::ownerName(*workload)
                            : pod.role->owner.kind.empty()
                                ? ""
                                : pod.role->owner.kind + "/" + pod.role->owner.name;
  const std::string queue = workload != nullptr ? workload->queue : "";
  const std::string under = workload != nullptr ? workload->key.name : "";
  builder.add(pod.key.ns,
              {pod.key.name, orDash(owner), orDash(queue), pod.status, countsCell(devices, devices),
               orDash(pod.node), formatAge(source.evidence.now - pod.created)},
              {namesCell(devices), orDash(under)},
              JsonObject{{"namespace", pod.key.ns},
                         {"name", pod.key.name},
                         {"owner", owner},
                         {"workload", under},
                         {"queue", queue},
                         {"status", pod.status},
                         {"node", pod.node},
                         {"created", formatTime(pod.created)},
                         {"requested", devicesJson(devices)}});
}

}  // namespace

std::string clusterQueueOf(const insight::WorkloadRecord& workload,
                           const insight::Evidence& evidence) {
  const auto local = evidence.localQueues.find({workload.key.ns, workload.queue});
  const bool known = !workload.clusterQueue.empty() || local == evidence.localQueues.end();
  return known ? workload.clusterQueue : local->second.spec.clusterQueue;
}

std::string queueState(const Key& key, const insight::Evidence& evidence) {
  const auto local = evidence.localQueues.find(key);
  if (local == evidence.localQueues.end()) return evidence.has(api::kLocalQueues) ? "Missing" : "?";
  api::StopPolicy policy = local->second.spec.stopPolicy;
  const auto shared = evidence.clusterQueues.find(local->second.spec.clusterQueue);
  if (shared != evidence.clusterQueues.end())
    policy = std::max(policy, shared->second.spec.stopPolicy);
  if (policy != api::StopPolicy::None)
    return policy == api::StopPolicy::Hold ? "Stopped" : "Draining";
  const auto* active =
      api::findCondition(local->second.status.conditions, api::conditions::kActive);
  return active == nullptr ? "?" : active->isTrue() ? "Active" : active->reason;
}

Listing listQueues(const ListSource& source) {
  ListingBuilder builder(source,
                         {"QUEUE", "CLUSTERQUEUE", "STATE", "ADMITTED", "WAITING", "GPUS-HELD",
                          "GPUS-WANTED", "CQ-HELD", "CQ-QUOTA"},
                         {"RESOURCE"});
  for (const auto& [key, queue] : source.report.queues) {
    insight::Devices names = queue.tally.waiting;
    insight::Devices reserved;
    insight::Devices quota;
    for (const auto& [what, line] : queue.lines) {
      names[what.second] = 1;
      insight::add(reserved, what.second, line.clusterReserved.value_or(0));
      insight::add(quota, what.second, line.quota.value_or(0));
    }
    const ListFilter& filter = source.filter;
    if (!passesAny(filter.names, key.name) || !passes(filter.clusterQueue, queue.clusterQueue) ||
        (filter.onlyGpus && names.empty()))
      continue;
    const auto local = source.evidence.localQueues.find(key);
    const bool stored = local != source.evidence.localQueues.end();
    const auto shared = [&](const insight::Devices& devices) {
      return source.evidence.has(api::kClusterQueues) ? countsCell(devices, names) : "?";
    };
    const std::string state = queueState(key, source.evidence);
    Json item = queueJson(key, queue);
    ensure(item, "state") = state;
    ensure(item, "admittedWorkloads") =
        stored ? Json(local->second.status.admittedWorkloads) : Json();
    builder.add(key.ns,
                {key.name, orDash(queue.clusterQueue), state,
                 stored ? std::to_string(local->second.status.admittedWorkloads) : "?",
                 std::to_string(queue.tally.waitingWorkloads), countsCell(queue.tally.held, names),
                 countsCell(queue.tally.waiting, names), shared(reserved), shared(quota)},
                {namesCell(names)}, std::move(item));
  }
  return builder.take();
}

Listing listWorkloads(const ListSource& source) {
  using Place = std::tuple<insight::State, std::string, std::int64_t, Time, Key>;
  const ListFilter& filter = source.filter;
  const bool withFinished = filter.all || !filter.states.empty() || !filter.names.empty();
  std::map<Place, const insight::Verdict*> ordered;
  for (const insight::Verdict& verdict : source.report.workloads) {
    const insight::WorkloadRecord& workload = *verdict.workload;
    if (!passesFilter(verdict, source) || (filter.onlyGpus && workload.requested.empty()) ||
        (verdict.state == insight::State::Finished && !withFinished))
      continue;
    const auto position = source.positions.find(workload.key);
    const bool placed =
        verdict.state == insight::State::Waiting && position != source.positions.end();
    ordered[{std::max(verdict.state, insight::State::Remote),
             clusterQueueOf(workload, source.evidence), placed ? position->second : INT64_MAX,
             verdict.since, workload.key}] = &verdict;
  }
  ListingBuilder builder(source,
                         {"JOB", "QUEUE", "STATE", "FOR", "POSITION", "GPUS", "HELD", "RUNNING"},
                         {"RESOURCE", "CLUSTERQUEUE", "WORKLOAD", "START", "MESSAGE"});
  for (const auto& [place, verdict] : ordered) {
    const insight::WorkloadRecord& workload = *verdict->workload;
    const insight::Devices& names = workload.requested;
    const std::string& clusterQueue = std::get<1>(place);
    const std::int64_t position = std::get<2>(place);
    const auto start = source.starts.find(workload.key);
    const std::string owner = insight::ownerName(workload);
    Json item = workloadJson(*verdict, source.evidence);
    ensure(item, "clusterQueue") = clusterQueue;
    ensure(item, "position") = position != INT64_MAX ? Json(position) : Json();
    builder.add(workload.key.ns,
                {owner.empty() ? "Workload/" + workload.key.name : owner, orDash(workload.queue),
                 shownState(*verdict), formatAge(source.evidence.now - verdict->since),
                 position != INT64_MAX ? std::to_string(position) : "-", countsCell(names, names),
                 countsCell(verdict->held, names), countsCell(verdict->running, names)},
                {namesCell(names), orDash(clusterQueue), workload.key.name,
                 start != source.starts.end() ? start->second : "-", orDash(verdict->evidence)},
                std::move(item));
  }
  return builder.take();
}

Listing listPods(const ListSource& source) {
  const ListFilter& filter = source.filter;
  std::map<Key, std::pair<const insight::PodRecord*, const insight::WorkloadRecord*>> pods;
  for (const insight::Verdict& verdict : source.report.workloads) {
    if (!passesFilter(verdict, source)) continue;
    for (const insight::PodRecord* pod : verdict.pods)
      pods.try_emplace(pod->key, pod, verdict.workload);
  }
  if (filter.names.empty() && filter.queue.empty() && filter.clusterQueue.empty()) {
    for (const insight::UnqueuedPod& loose : source.report.unqueuedPods)
      pods.try_emplace(loose.pod->key, loose.pod, nullptr);
  }
  ListingBuilder builder(source, {"POD", "JOB", "QUEUE", "STATUS", "GPUS", "NODE", "AGE"},
                         {"RESOURCE", "WORKLOAD"});
  for (const auto& entry : pods)
    addPodRow(builder, source, *entry.second.first, entry.second.second);
  return builder.take();
}

Ink inkOfState(std::string_view state) {
  const auto isAny = [state](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, state) > 0;
  };
  if (isAny({"Running", "Active", "Remote"})) return Ink::Green;
  if (isAny({"Stray", "EvictedHolding", "Idle", "Missing", "Failed", "Error", "CrashLoopBackOff"}))
    return Ink::Red;
  return isAny({"Finished", "Completed", "Succeeded", "?"}) ? Ink::Faint : Ink::Yellow;
}

}  // namespace muster::cli
