#include <cmath>

#include "dashboard/rows.h"
#include "survey/steps.h"

namespace muster::dashboard {
namespace {

using survey::devicesJson;

// The audit judges only devices, so a Workload without any wastes none.
insight::State shownState(const insight::Verdict& verdict) {
  const bool judged = verdict.state != insight::State::Unknown &&
                      !(isWaste(verdict.state) && verdict.workload->requested.empty());
  return judged ? verdict.state : presumedState(*verdict.workload);
}

std::string clusterQueueOf(const insight::WorkloadRecord& workload,
                           const insight::Evidence& evidence) {
  if (!workload.clusterQueue.empty()) return workload.clusterQueue;
  const auto queue = evidence.localQueues.find({workload.key.ns, workload.queue});
  return queue == evidence.localQueues.end() ? "" : queue->second.spec.clusterQueue;
}

Json workloadRow(const insight::Verdict& verdict, const SeenWorkload& seen,
                 const insight::Evidence& evidence) {
  const insight::WorkloadRecord& workload = *verdict.workload;
  JsonObject row(16);
  row["namespace"] = workload.key.ns;
  row["name"] = workload.key.name;
  row["owner"] = ownerName(workload);
  row["queue"] = workload.queue;
  row["clusterQueue"] = clusterQueueOf(workload, evidence);
  row["state"] = nameOf(shownState(verdict));
  row["since"] = secondsOf(verdict.since);
  row["created"] = secondsOf(seen.created);
  row["priority"] = seen.priority;
  row["evidence"] = verdict.evidence;
  row["requested"] = devicesJson(workload.requested);
  if (verdict.state == insight::State::Unknown) row["unjudged"] = true;
  if (verdict.held.empty()) return row;
  row["held"] = devicesJson(verdict.held);
  if (verdict.running) row["running"] = devicesJson(*verdict.running);
  if (verdict.busy) row["busy"] = devicesJson(*verdict.busy);
  return row;
}

Json meanLoad(std::span<const insight::PodRecord* const> pods, const Picture& picture) {
  std::vector<gpu::Reading> readings;
  for (const insight::PodRecord* pod : pods) {
    const auto found = picture.loads->byPod.find(pod->key);
    if (found != picture.loads->byPod.end() && runs(*pod, picture.evidence))
      readings.insert(readings.end(), found->second.begin(), found->second.end());
  }
  const auto mean = readings.empty() ? std::nullopt : gpu::combine(gpu::kUtilization, readings);
  return mean ? Json(std::lround(*mean)) : Json();
}

}  // namespace

void putAudit(const Picture& picture, const insight::Report& report, Journal& journal) {
  const insight::Evidence& evidence = picture.evidence;
  std::unordered_map<const insight::WorkloadRecord*, const SeenWorkload*> seen;
  seen.reserve(picture.workloads.size());
  for (std::size_t index = 0; index < picture.workloads.size(); ++index)
    seen.emplace(&evidence.workloads[index], picture.workloads[index].get());

  for (const insight::Verdict& verdict : report.workloads) {
    const std::string id = verdict.workload->key.text();
    journal.put("workloads", id, workloadRow(verdict, *seen.at(verdict.workload), evidence));
    // Apart, since loads change all the time and the rest seldom.
    if (const Json load = meanLoad(verdict.pods, picture); !load.is_null())
      journal.put("workloadLoads", id, load);
  }
  for (const insight::UnqueuedPod& unqueued : report.unqueuedPods) {
    const insight::PodRecord& pod = *unqueued.pod;
    journal.put("unqueuedPods", pod.key.text(),
                JsonObject{{"namespace", pod.key.ns},
                           {"name", pod.key.name},
                           {"status", pod.status},
                           {"node", pod.node},
                           {"created", secondsOf(pod.created)},
                           {"evidence", unqueued.evidence},
                           {"requested", devicesJson(unqueued.requested)}});
  }
  for (const auto& [name, worker] : report.workers) {
    journal.put("workers", name,
                JsonObject{{"name", name},
                           {"connected", worker.connected ? Json(*worker.connected) : Json()},
                           {"workloads", worker.workloads},
                           {"held", devicesJson(worker.held)},
                           {"evidence", worker.evidence}});
  }
  for (const insight::SickNode& node : report.sickNodes) {
    journal.put(
        "sickNodes", node.name,
        JsonObject{
            {"name", node.name}, {"lost", devicesJson(node.lost)}, {"evidence", node.evidence}});
  }
  for (const auto& [resource, total] : report.totals)
    journal.put("totals", resource, survey::totalJson(total));
}

Json podsJson(const insight::Verdict& verdict, const Picture& picture) {
  JsonArray pods;
  for (const insight::PodRecord* pod : verdict.pods) {
    pods.push_back(JsonObject{{"name", pod->key.name},
                              {"status", pod->status},
                              {"node", pod->node},
                              {"since", secondsOf(pod->since)},
                              {"stuck", isStuck(*pod, picture.evidence)},
                              {"devices", devicesJson(picture.evidence.devicesOf(*pod))},
                              {"load", meanLoad({&pod, 1}, picture)}});
  }
  return pods;
}

std::vector<std::string> boundPodsOf(const insight::Verdict& verdict) {
  std::vector<std::string> names;
  for (const insight::PodRecord* pod : verdict.pods) {
    if (!pod->node.empty()) names.push_back(pod->key.name);
  }
  return names;
}

}  // namespace muster::dashboard
