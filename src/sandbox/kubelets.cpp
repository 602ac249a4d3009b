#include "sandbox/kubelets.h"

#include <map>

#include "kube/cache.h"
#include "kube/http_api_server.h"
#include "kube/writer.h"
#include "net/log.h"
#include "sandbox/nodes.h"
#include "sandbox/pod_life.h"
#include "sandbox/whole_object.h"

namespace muster::sandbox {
namespace {

std::string nodeOf(const WholeObject& pod) {
  return std::string(asText(at(pod.json, "spec", "nodeName")));
}

// Patches replace whole lists that others also write, so each is conditional.
kube::Request patchOf(const api::Resource& resource, const WholeObject& object,
                      std::string_view field, const Json& value) {
  Json patch;
  ensure(patch, "metadata", "resourceVersion") = object.meta.resourceVersion.text();
  ensure(patch, field) = value;
  return {.verb = kube::Verb::MergePatch,
          .resource = resource,
          .key = object.meta.key,
          .subresource = field == "status" ? "status" : "",
          .body = serialize(patch),
          .fieldManager = "kubelet"};
}

kube::Request finalDeletionOf(const WholeObject& pod) {
  Json options;
  ensure(options, "gracePeriodSeconds") = 0;
  ensure(options, "preconditions", "uid") = pod.meta.uid.text;
  return {.verb = kube::Verb::Delete,
          .resource = api::kPods,
          .key = pod.meta.key,
          .body = serialize(options)};
}

class Kubelets {
 public:
  Kubelets(net::Scheduler& scheduler, kube::ApiServer& server)
      : scheduler_(scheduler),
        writer_(scheduler, server),
        nodes_(scheduler, server, api::kNodes, readWhole),
        pods_(scheduler, server, api::kPods, readWhole, {.fieldSelector = "spec.nodeName!="}),
        podsByNode_(
            pods_.addIndex([](const WholeObject& pod) { return std::vector{nodeOf(pod)}; })) {
    nodes_.onChange([this](const Pointer& /*before*/, const Pointer& node) {
      if (node) syncNode(node->meta.key);
    });
    pods_.onChange([this](const Pointer& before, const Pointer& pod) {
      if (pod) return syncPod(pod->meta.key);
      running_.erase(before->meta.key);
    });
    nodes_.start();
    pods_.start();
  }

 private:
  using Pointer = kube::Cache<WholeObject>::Pointer;
  using Sync = void (Kubelets::*)(const Key&);

  struct RunningPod {
    // Finer than the whole seconds of status.startTime.
    Time started;
    net::Handle timer;
  };

  void syncNode(const Key& key) {
    const Pointer node = nodes_.find(key);
    if (!node) return;
    const NodeStep step = stepNode(node->json, scheduler_.now());
    if (!step.status.is_null()) {
      send(patchOf(api::kNodes, *node, "status", step.status), &Kubelets::syncNode);
    } else if (!step.spec.is_null()) {
      send(patchOf(api::kNodes, *node, "spec", step.spec), &Kubelets::syncNode);
    }
    for (const Pointer& pod : pods_.byIndex(podsByNode_, key.name)) syncPod(pod->meta.key);
  }

  void syncPod(const Key& key) {
    const Pointer pod = pods_.find(key);
    const Pointer node = pod ? nodes_.find({.name = nodeOf(*pod)}) : nullptr;
    if (!node || isDead(node->json)) return;
    const Time now = scheduler_.now();
    const auto [entry, isNew] = running_.try_emplace(key);
    RunningPod& running = entry->second;
    if (isNew) {
      const auto reported = parseTime(asText(at(pod->json, "status", "startTime")));
      running.started = reported ? *reported : now;
    }
    const PodStep step = stepPod(pod->json, running.started, now);
    if (!step.status.is_null()) {
      send(patchOf(api::kPods, *pod, "status", step.status), &Kubelets::syncPod);
    }
    if (step.remove) send(finalDeletionOf(*pod), &Kubelets::syncPod);
    if (step.lookAgain) {
      running.timer = scheduler_.after(*step.lookAgain - now, [this, key] { syncPod(key); });
    }
  }

  // Success and a conflict both bring a watch event. Any other outcome needs a timer.
  void send(kube::Request request, Sync sync) {
    auto done = [this, sync, key = request.key](const kube::Outcome& outcome) {
      if (outcome.kind == kube::Outcome::Kind::Done || outcome.code == 409 || outcome.code == 404) {
        return;
      }
      log::warning("cannot update {}: {}", key.text(), outcome.message);
      retries_[key] = scheduler_.after(std::chrono::seconds(1), [this, sync, key] {
        const auto spent = retries_.extract(key);
        (this->*sync)(key);
      });
    };
    writer_.submit({.request = std::move(request), .done = std::move(done)});
  }

  net::Scheduler& scheduler_;
  kube::Writer writer_;
  kube::Cache<WholeObject> nodes_;
  kube::Cache<WholeObject> pods_;
  kube::IndexId podsByNode_;
  std::map<Key, RunningPod> running_;
  std::map<Key, net::Handle> retries_;
};

}  // namespace

void runKubelets(kube::ClusterAccess access) {
  net::EventLoop loop;
  kube::HttpApiServer server(loop, std::move(access));
  Kubelets kubelets(loop, server);
  loop.run();
}

}  // namespace muster::sandbox
