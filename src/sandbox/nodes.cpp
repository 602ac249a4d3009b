#include "sandbox/nodes.h"

#include <algorithm>

#include "sandbox/pod_script.h"

namespace muster::sandbox {
namespace {

constexpr const char* kNotReadyTaint = "node.kubernetes.io/not-ready";
constexpr const char* kUnreachableTaint = "node.kubernetes.io/unreachable";

bool hasFailed(const Json& node) {
  return at(node, "metadata", "annotations", annotations::kFailed) == "true";
}

// What an administrator adds to a node that is known to be down. Kubernetes then deletes its pods.
Json outOfServiceTaint() {
  return JsonObject{{"key", "node.kubernetes.io/out-of-service"},
                    {"value", "simulated"},
                    {"effect", "NoExecute"}};
}

Json nodeStatusPatch(const Json& node, Time now) {
  const bool dead = isDead(node);
  const char* wanted = dead ? "Unknown" : "True";
  JsonArray conditions;
  for (const Json& condition : items(at(node, "status", "conditions"))) {
    if (at(condition, "type") != "Ready") {
      conditions.push_back(condition);
    } else if (at(condition, "status") == wanted) {
      return nullptr;
    }
  }
  conditions.emplace_back(JsonObject{{"type", "Ready"},
                                     {"status", wanted},
                                     {"reason", dead ? "NodeStatusUnknown" : "KubeletReady"},
                                     {"message", "This node is simulated"},
                                     {"lastHeartbeatTime", formatTime(now)},
                                     {"lastTransitionTime", formatTime(now)}});
  Json patch;
  ensure(patch, "conditions") = std::move(conditions);
  return patch;
}

Json nodeSpecPatch(const Json& node) {
  const JsonArray& before = items(at(node, "spec", "taints"));
  JsonArray taints;
  for (const Json& taint : before) {
    const Json& key = at(taint, "key");
    if (key != kNotReadyTaint && key != kUnreachableTaint && taint != outOfServiceTaint()) {
      taints.push_back(taint);
    }
  }
  if (isDead(node)) {
    taints.emplace_back(JsonObject{{"key", kUnreachableTaint}, {"effect", "NoSchedule"}});
  }
  if (hasFailed(node)) taints.push_back(outOfServiceTaint());
  Json patch;
  if (taints != before) ensure(patch, "taints") = std::move(taints);
  return patch;
}

}  // namespace

Json makeNode(const std::string& name, int gpus) {
  JsonObject labels{{"kubernetes.io/hostname", name},
                    {"kubernetes.io/os", "linux"},
                    {"kubernetes.io/arch", "amd64"},
                    {"sandbox.muster.dev/simulated", "true"}};
  JsonObject capacity{
      {"cpu", "64"}, {"memory", "512Gi"}, {"ephemeral-storage", "1Ti"}, {"pods", "250"}};
  if (gpus > 0) {
    labels["nvidia.com/gpu.present"] = "true";
    labels["nvidia.com/gpu.product"] = "NVIDIA-H100-80GB-HBM3";
    capacity["nvidia.com/gpu"] = std::to_string(gpus);
  }
  Json node = JsonObject{{"apiVersion", "v1"}, {"kind", "Node"}};
  ensure(node, "metadata", "name") = name;
  ensure(node, "metadata", "labels") = std::move(labels);
  ensure(node, "status", "capacity") = capacity;
  ensure(node, "status", "allocatable") = std::move(capacity);
  ensure(node, "status", "nodeInfo", "kubeletVersion") = "simulated";
  return node;
}

void putInRack(Json& node, int block, int rack) {
  ensure(node, "metadata", "labels", "sandbox.muster.dev/block") = "b" + std::to_string(block);
  ensure(node, "metadata", "labels", "sandbox.muster.dev/rack") = "r" + std::to_string(rack);
}

bool isDead(const Json& node) {
  return at(node, "metadata", "annotations", annotations::kDead) == "true" || hasFailed(node);
}

NodeStep stepNode(const Json& node, Time now) {
  return {.status = nodeStatusPatch(node, now), .spec = nodeSpecPatch(node)};
}

}  // namespace muster::sandbox
