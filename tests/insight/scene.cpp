#include "tests/insight/scene.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/patch.h"
#include "base/yaml.h"

namespace muster::insight {
namespace {

std::string apiVersionOf(std::string_view kind) {
  if (kind == "Pod" || kind == "Node") return "v1";
  if (kind == "Job") return "batch/v1";
  if (kind == "ResourceClaim") return "resource.k8s.io/v1";
  const bool kueue = kind == "Workload" || kind == "Cohort" || kind.ends_with("Queue");
  return kueue ? "kueue.x-k8s.io/v1beta2" : "example.com/v1";
}

void appendTo(Json& list, Json item) {
  if (!list.is_array()) list.emplace_array();
  list.get_array().push_back(std::move(item));
}

}  // namespace

std::string ago(std::string_view duration) {
  return formatTime(kSceneTime - *parseDuration(duration));
}

Devices gpus(std::int64_t count) {
  Devices devices;
  add(devices, kGpu, count);
  return devices;
}

Prop& Prop::with(std::string_view yaml) {
  const auto patch = parseYaml(yaml);
  if (!patch) throw std::invalid_argument(patch.error().message);
  applyMergePatch(json, patch->at(0).value);
  return *this;
}

Prop& Prop::ownedBy(std::string_view kind, std::string_view name, std::string uid) {
  if (uid.empty()) uid = fmt::format("{}-{}", kind, name);
  appendTo(
      ensure(json, "metadata", "ownerReferences"),
      JsonObject{{"apiVersion", apiVersionOf(kind)}, {"kind", kind}, {"name", name}, {"uid", uid}});
  return *this;
}

Prop& Prop::condition(std::string_view type, bool status, std::string_view age,
                      std::string_view reason, std::string_view message) {
  appendTo(ensure(json, "status", "conditions"), JsonObject{{"type", type},
                                                            {"status", status ? "True" : "False"},
                                                            {"reason", reason},
                                                            {"message", message},
                                                            {"lastTransitionTime", ago(age)}});
  return *this;
}

Prop& Prop::reserved(std::string_view age) {
  const Json& podSet = items(at(json, "spec", "podSets")).at(0);
  const Json& container = items(at(podSet, "template", "spec", "containers")).at(0);
  const std::int64_t count = *asInteger(at(podSet, "count"));
  return with(
             fmt::format("status: {{admission: {{clusterQueue: pool, podSetAssignments: [{{name: "
                         "main, count: {0}, "
                         "flavors: {{{1}: a100}}, resourceUsage: {{{1}: {2}}}}}]}}}}",
                         count, kGpu,
                         count * asInteger(at(container, "resources", "limits", kGpu)).value_or(0)))
      .condition("QuotaReserved", true, age);
}

Prop& Prop::admitted(std::string_view age) {
  return reserved(age).condition("Admitted", true, age);
}

Prop& Prop::under(std::string_view workload) {
  ensure(json, "metadata", "annotations", "kueue.x-k8s.io/workload") = workload;
  return *this;
}

Prop& Prop::ended(std::string_view phase, std::string_view age) {
  return with(
      fmt::format("status: {{phase: {}, containerStatuses: [{{name: main, state: {{terminated: "
                  "{{finishedAt: '{}'}}}}}}]}}",
                  phase, ago(age)));
}

Prop& Prop::pending(std::string_view age) {
  return with("{spec: {nodeName: null}, status: {phase: Pending, containerStatuses: null}}")
      .with(fmt::format("metadata: {{creationTimestamp: '{}'}}", ago(age)))
      .condition("PodScheduled", false, age, "Unschedulable");
}

Prop& Scene::object(std::string_view kind, std::string_view name) {
  return props_.emplace_back().with(
      fmt::format("{{apiVersion: {0}, kind: {1}, metadata: {{namespace: team, name: {2}, uid: "
                  "{1}-{2}, creationTimestamp: '{3}'}}}}",
                  apiVersionOf(kind), kind, name, ago("720h")));
}

Prop& Scene::workload(std::string_view name, int pods, int gpusPerPod) {
  return object("Workload", name)
      .with("metadata: {finalizers: [kueue.x-k8s.io/resource-in-use]}")
      .with(fmt::format(
          "spec: {{queueName: queue, podSets: [{{name: main, count: {}, template: {{spec: "
          "{{containers: [{{name: main, resources: {{limits: {{{}: {}}}}}}}]}}}}}}]}}",
          pods, kGpu, gpusPerPod));
}

Prop& Scene::pod(std::string_view name, int gpus) {
  return object("Pod", name)
      .with(fmt::format("spec: {{nodeName: node-1, containers: [{{name: main, resources: {{limits: "
                        "{{{}: {}}}}}}}]}}",
                        kGpu, gpus))
      .with("status: {phase: Running, containerStatuses: [{name: main, state: {running: {}}}]}");
}

Prop& Scene::node(std::string_view name, bool ready, std::string_view age) {
  return object("Node", name)
      .with("status: {capacity: {nvidia.com/gpu: 8}, allocatable: {nvidia.com/gpu: 8}}")
      .condition("Ready", ready, age);
}

Prop& Scene::admittedJob(std::string_view name, int pods, std::string_view age) {
  object("Job", name);
  return workload(name, pods).ownedBy("Job", name).admitted(age);
}

const Report& Scene::audit() {
  const gpu::Accelerators accelerators;
  evidence = {.now = now, .activity = activity};
  evidence.complete.insert(GroupKind::of(api::kPods));
  for (Prop prop : props_) {
    evidence.complete.insert(
        GroupKind::of(asText(at(prop.json, "apiVersion")), asText(at(prop.json, "kind"))));
    evidence.add(prop.json, accelerators);
  }
  if (!podsRead) evidence.forget(GroupKind::of(api::kPods));
  return report_ = insight::audit(evidence, accelerators, tolerances);
}

const Verdict& Scene::verdict(std::string_view workload) {
  for (const Verdict& each : audit().workloads) {
    if (each.workload->key.name == workload) return each;
  }
  throw std::out_of_range(fmt::format("the audit has no Workload {}", workload));
}

std::vector<std::string> Scene::unqueued() {
  std::vector<std::string> names;
  for (const UnqueuedPod& each : audit().unqueuedPods) names.push_back(each.pod->key.name);
  return names;
}

}  // namespace muster::insight
