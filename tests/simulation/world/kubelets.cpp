#include "tests/simulation/world/kubelets.h"

#include <fmt/format.h>

#include "api/node.h"
#include "tests/simulation/world/job_controller.h"

namespace muster::simulation {
namespace {

constexpr const char* kKubelet = "kubelet";

bool isGated(const Object& pod) {
  return !items(pod.spec("schedulingGates")).empty();
}

}  // namespace

Kubelets::Kubelets(World& world) : world_(world) {
  world.server.onChange([this](const Change& change) {
    const Object& pod = *change.after;
    if (!pod.is(api::kPods) || change.removed) return;
    if (!change.before || isGated(*change.before)) {
      if (!isGated(pod)) after(world_.timeline.between(1ms, 500ms), pod, &Kubelets::bind);
    } else if (pod.deleting() && !change.before->deleting()) {
      const Duration grace = *pod.meta.deletionTimestamp - world_.timeline.now();
      const Duration longest =
          world_.timeline.chance(0.5) ? Duration(0s) : std::max(grace, Duration(0s));
      after(world_.timeline.between(1ms, longest + 2s), pod, &Kubelets::stop);
    } else if (pod.meta.ownerReferences != change.before->meta.ownerReferences) {
      after(world_.timeline.between(5s, 40s), pod, &Kubelets::end);
    }
  });
}

void Kubelets::after(Duration delay, const Object& pod, Step step) {
  world_.timeline.later(delay, [this, uid = pod.meta.uid, step] {
    const ObjectPtr current = world_.server.find(uid);
    if (!current || dead_.contains(asText(current->spec("nodeName")))) return;
    if (step == &Kubelets::stop || !(current->deleting() || isTerminal(*current))) {
      (this->*step)(*current);
    }
  });
}

void Kubelets::bind(const Object& pod) {
  if (world_.mishap(0.05)) {
    heldUp_.emplace_back(pod.meta.uid, &Kubelets::bind);
    return;
  }
  const std::string pin(asText(pod.spec("nodeSelector", api::kHostnameLabel)));
  if (dead_.contains(pin)) return;
  world_.server.edit(pod, "scheduler", [&](Json& json) {
    ensure(json, "spec", "nodeName") = pin.empty() ? world_.timeline.pick(nodes_) : pin;
  });
  after(world_.timeline.between(100ms, 3s), pod, &Kubelets::start);
}

void Kubelets::start(const Object& pod) {
  setPhase(pod, "Running", true);
  after(world_.timeline.between(1s, world_.stormy() ? 90s : 5s), pod, &Kubelets::end);
}

void Kubelets::end(const Object& pod) {
  // An orphan does end, since a preemptor may be waiting for it.
  if (world_.phase == Phase::Calm && pod.meta.controller() != nullptr) {
    heldUp_.emplace_back(pod.meta.uid, &Kubelets::end);
    return;
  }
  setPhase(pod, pod.meta.annotations.contains(kFailsAnnotation) ? "Failed" : "Succeeded", false);
}

void Kubelets::stop(const Object& pod) {
  if (!isTerminal(pod)) setPhase(pod, "Failed", false);
  world_.server.remove(pod, kKubelet, "Background", 0);
}

void Kubelets::setPhase(const Object& pod, std::string_view phase, bool ready) {
  world_.server.editStatus(pod, kKubelet, [&](Json& status) {
    ensure(status, "phase") = phase;
    ensure(status, "conditions")
        .emplace_array()
        .push_back(JsonObject{{"type", "Ready"}, {"status", ready ? "True" : "False"}});
  });
}

void Kubelets::killNode() {
  const std::string replacement = fmt::format("node-{}", nodes_.size() + dead_.size());
  kill(std::exchange(nodes_[world_.timeline.between(0, 2)], replacement));
}

void Kubelets::kill(const std::string& node) {
  dead_.insert(node);
  world_.timeline.note(node, "! dies");
  for (const ObjectPtr& pod : world_.server.all(api::kPods)) {
    if (asText(pod->spec("nodeName")) != node || isTerminal(*pod)) continue;
    setPhase(*pod, asText(pod->status("phase")), false);
    world_.timeline.later(world_.timeline.between(1s, 40s),
                          [this, pod] { world_.server.remove(*pod, "node-ctrl"); });
  }
}

void Kubelets::onNewPhase() {
  for (const auto& [uid, step] : std::exchange(heldUp_, {})) {
    if (const ObjectPtr pod = world_.server.find(uid)) {
      after(world_.timeline.between(1ms, 3s), *pod, step);
    }
  }
}

}  // namespace muster::simulation
