#include "insight/audit/pod_record.h"

#include <algorithm>

#include "api/provisioning.h"
#include "api/shared_pool.h"
#include "api/well_known.h"
#include "insight/audit/workload_record.h"

namespace muster::insight {
namespace {

using Life = PodRecord::Life;

Time timeIn(const Json& json) {
  if (!json.is_string()) return {};
  const auto time = parseTime(asText(json));
  return time ? *time : Time();
}

const Json& entryWith(const Json& list, std::string_view field, std::string_view value) {
  static const Json kNone;
  const auto* found = std::ranges::find(items(list), value,
                                        [&](const Json& each) { return asText(at(each, field)); });
  return found == items(list).end() ? kNone : *found;
}

std::string_view workloadNamedBy(const Json& metadata) {
  for (const char* key : {api::annotations::kWorkload, api::labels::kPrebuiltWorkload,
                          "kueue.x-k8s.io/pod-group-name"}) {
    for (const char* map : {"annotations", "labels"}) {
      if (const auto name = asText(at(metadata, map, key)); !name.empty()) return name;
    }
  }
  return {};
}

void readPodIdentity(const Json& metadata, PodRecord& pod) {
  pod.key.ns = asText(at(metadata, "namespace"));
  pod.key.name = asText(at(metadata, "name"));
  pod.uid.text = asText(at(metadata, "uid"));
  pod.created = timeIn(at(metadata, "creationTimestamp"));
  if (const Json& deletion = at(metadata, "deletionTimestamp"); deletion.is_string()) {
    pod.deletion = timeIn(deletion);
  }
}

PodRole readPodMarks(const Json& metadata) {
  PodRole pod;
  const Json& labels = at(metadata, "labels");
  const Json& annotations = at(metadata, "annotations");
  for (const Json& owner : items(at(metadata, "ownerReferences"))) {
    if (!pod.owner.uid.empty() && !isTrue(at(owner, "controller"))) continue;
    pod.owner.apiVersion = asText(at(owner, "apiVersion"));
    pod.owner.kind = asText(at(owner, "kind"));
    pod.owner.name = asText(at(owner, "name"));
    pod.owner.uid.text = asText(at(owner, "uid"));
  }
  if (pod.owner.uid.empty()) {
    pod.owner.uid.text = asText(at(labels, "batch.kubernetes.io/controller-uid"));
  }
  pod.workload = workloadNamedBy(metadata);
  pod.placeholder = pod.owner.kind == api::kProvisioningRequests.kind &&
                    !at(labels, api::provisioning::kPlaceholderLabel).is_null();
  if (pod.placeholder) {
    pod.workload = asText(at(annotations, api::provisioning::kPlaceholderForAnnotation));
  }
  pod.slice = asText(at(annotations, kSliceAnnotation));
  pod.podSet = asText(at(labels, api::labels::kPodSet));
  pod.serving = asText(at(annotations, "kueue.x-k8s.io/pod-group-serving")) == "true";
  return pod;
}

// Keeps only devices, which is all that is asked of it and far quicker than a whole shape.
api::ContainerShape deviceShapeOf(const Json& container, const gpu::Accelerators& accelerators) {
  api::ContainerShape shape{.sidecar = asText(at(container, "restartPolicy")) == "Always"};
  for (const char* list : {"limits", "requests"}) {
    for (const auto& entry : members(at(container, "resources", list))) {
      if (!accelerators.matches(entry.key())) continue;
      if (const auto quantity = Quantity::fromJson(entry.value());
          quantity && quantity->sign() > 0) {
        shape.resources.requests[std::string(entry.key())] = *quantity;
      }
    }
  }
  return shape;
}

// Returns the names of the containers that use devices for as long as the pod runs.
std::vector<std::string_view> readPodDevices(const Json& spec, PodRole& pod,
                                             const gpu::Accelerators& accelerators) {
  std::vector<std::string_view> users;
  api::PodShape shape;
  bool any = false;
  for (const bool init : {true, false}) {
    for (const Json& container : items(at(spec, init ? "initContainers" : "containers"))) {
      const api::ContainerShape& read = (init ? shape.initContainers : shape.containers)
                                            .emplace_back(deviceShapeOf(container, accelerators));
      const bool asks = !read.resources.requests.empty();
      const bool claims = !items(at(container, "resources", "claims")).empty();
      if ((asks || claims) && (!init || read.sidecar))
        users.push_back(asText(at(container, "name")));
      any = any || asks;
    }
  }
  if (any) pod.devices = devicesOf(shape, accelerators);
  pod.hasClaims = !items(at(spec, "resourceClaims")).empty();
  return users;
}

// The kubelet says "back-off 2m40s restarting failed container", and doubles that each time, so the
// container has been failing for about as long.
Duration crashingFor(const Json& waiting) {
  constexpr std::string_view kLead = "back-off ";
  std::string_view message = asText(at(waiting, "message"));
  if (!message.starts_with(kLead)) return {};
  message.remove_prefix(kLead.size());
  const auto pause = parseDuration(message.substr(0, message.find(' ')));
  return pause ? *pause : Duration();
}

// `stopped` is when the pod was last ready.
Time stalledSince(const Json& container, const PodRecord& pod, Time stopped) {
  const Json& waiting = at(container, "state", "waiting");
  stopped = std::max({stopped, timeIn(at(container, "state", "terminated", "finishedAt")),
                      timeIn(at(container, "lastState", "terminated", "finishedAt"))});
  if (asText(at(waiting, "reason")) != "CrashLoopBackOff") return stopped;
  // A Job gives up by itself after its last retry. Anything else crashes for ever.
  if (pod.role->owner.kind != "Job") return stopped - crashingFor(waiting);
  const std::int64_t restarts = asInteger(at(container, "restartCount")).value_or(0);
  return stopped +
         retryPause(std::min<std::int64_t>(restarts, INT32_MAX) + 1, std::chrono::minutes(5));
}

void readContainers(const Json& status, const std::vector<std::string_view>& users,
                    PodRecord& pod) {
  const Time stopped =
      timeIn(at(entryWith(at(status, "conditions"), "type", "Ready"), "lastTransitionTime"));
  std::optional<Time> started;
  bool reported = false;
  for (const bool init : {true, false}) {
    for (const Json& container :
         items(at(status, init ? "initContainerStatuses" : "containerStatuses"))) {
      const bool counts =
          users.empty() ? !init : std::ranges::count(users, asText(at(container, "name"))) > 0;
      if (!counts) continue;
      reported = true;
      const Json& state = at(container, "state");
      if (const Json& running = at(state, "running"); !running.is_null()) {
        started = std::max(started.value_or(pod.created), timeIn(at(running, "startedAt")));
        continue;
      }
      pod.since = std::max(pod.since, stalledSince(container, pod, stopped));
      for (const char* kind : {"waiting", "terminated"}) {
        if (const auto why = asText(at(state, kind, "reason")); !why.empty()) pod.status = why;
      }
    }
  }
  if (asText(at(status, "phase")) != "Running") return;
  if (reported && !started) {
    if (pod.status == "Running") pod.status = "NotRunning";
    return;
  }
  pod.life = Life::Running;
  pod.status = "Running";
  pod.since = started.value_or(std::max(pod.created, timeIn(at(status, "startTime"))));
}

void readPodLife(const Json& object, const std::vector<std::string_view>& users, PodRecord& pod) {
  const Json& status = at(object, "status");
  const std::string_view phase = asText(at(status, "phase"));
  pod.since = pod.created;
  pod.status = phase.empty() ? "Pending" : phase;
  readContainers(status, users, pod);
  if (phase == "Succeeded" || phase == "Failed") {
    pod.life = phase == "Failed" ? Life::Failed : Life::Succeeded;
    pod.status = phase;
    // The kubelet can fail a pod and say nothing of its containers.
    for (const Json& condition : items(at(status, "conditions"))) {
      pod.since = std::max(pod.since, timeIn(at(condition, "lastTransitionTime")));
    }
  } else if (pod.deletion) {
    pod.life = Life::Stalled;
    pod.status = "Terminating";
    pod.since = *pod.deletion;
  } else if (!items(at(object, "spec", "schedulingGates")).empty()) {
    pod.life = Life::Gated;
    pod.status = "SchedulingGated";
  } else if (pod.node.empty() && pod.life != Life::Running) {
    const Json& scheduled = entryWith(at(status, "conditions"), "type", "PodScheduled");
    if (asText(at(scheduled, "reason")) == "Unschedulable") pod.status = "Unschedulable";
  }
}

// A pod is Pending while its init containers run, and those may work on its devices for hours.
void readInitWork(const Json& object, const gpu::Accelerators& accelerators, PodRecord& pod) {
  if (pod.deletion || asText(at(object, "status", "phase")) != "Pending") return;
  for (const Json& container : items(at(object, "spec", "initContainers"))) {
    const std::string_view name = asText(at(container, "name"));
    const Json& statuses = at(object, "status", "initContainerStatuses");
    const Json& status = entryWith(statuses, "name", name);
    const Json& running = at(status, "state", "running");
    if (running.is_null() || deviceShapeOf(container, accelerators).resources.requests.empty())
      continue;
    pod.life = Life::Running;
    pod.status = "Running";
    pod.since = std::max(pod.created, timeIn(at(running, "startedAt")));
  }
}

}  // namespace

PodRecord readPodRecord(const Json& pod, const gpu::Accelerators& accelerators) {
  PodRecord record;
  readPodIdentity(at(pod, "metadata"), record);
  const Json& spec = at(pod, "spec");
  record.node = asText(at(spec, "nodeName"));
  PodRole role = readPodMarks(at(pod, "metadata"));
  const std::vector<std::string_view> users = readPodDevices(spec, role, accelerators);
  thread_local api::SharedPool<PodRole> pool;
  const std::size_t hash =
      std::hash<Uid>()(role.owner.uid) ^ std::hash<std::string>()(role.workload);
  record.role = pool.share(std::move(role), hash);
  readPodLife(pod, users, record);
  readInitWork(pod, accelerators, record);
  return record;
}

Duration retryPause(std::int64_t failures, Duration longest) {
  if (failures <= 0) return {};
  return std::min<Duration>(
      std::chrono::seconds(10) * (1 << std::min<std::int64_t>(failures - 1, 10)), longest);
}

}  // namespace muster::insight
