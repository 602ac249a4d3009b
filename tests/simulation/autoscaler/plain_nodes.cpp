#include "tests/simulation/autoscaler/plain_nodes.h"

#include <algorithm>

#include "tests/support/machine_objects.h"

namespace muster::simulation {

PlainNodes::PlainNodes(Timeline& timeline, ModelServer& server)
    : timeline_(timeline), server_(server) {
  server.onChange([this](const Change& change) {
    if (!change.after->is(api::kPods) && !change.after->is(api::kNodes)) return;
    timeline_.later(timeline_.between(1ms, 200ms), [this] { schedule(); });
  });
}

void PlainNodes::boot(const std::string& name, const StringMap& labels) {
  Json node = test::nodeObject(name);
  for (const auto& [key, value] : labels) ensure(node, "metadata", "labels", key) = value;
  server_.create(api::kNodes, std::move(node), "cloud");
  server_.editStatus(*server_.find(api::kNodes, {"", name}), "cloud",
                     [](Json& status) { status = test::nodeStatus(true); });
}

void PlainNodes::schedule() {
  for (const ObjectPtr& node : server_.all(api::kNodes)) {
    std::vector<ObjectPtr> pending;
    bool free = true;
    for (const ObjectPtr& pod : server_.all(api::kPods)) {
      const bool selects =
          std::ranges::includes(node->meta.labels, asStringMap(pod->spec("nodeSelector")));
      if (selects && pod->spec("nodeName").is_null()) pending.push_back(pod);
      free &= asText(pod->spec("nodeName")) != node->meta.key.name;
    }
    if (!free || pending.empty()) continue;
    const ObjectPtr pod = timeline_.pick(pending);
    server_.edit(*pod, "scheduler",
                 [&](Json& json) { ensure(json, "spec", "nodeName") = node->meta.key.name; });
    server_.editStatus(*server_.find(pod->meta.uid), "kubelet",
                       [](Json& status) { ensure(status, "phase") = "Running"; });
  }
}

bool isPlaceholder(const Object& pod) {
  return pod.meta.labels.contains(api::provisioning::kPlaceholderLabel);
}

}  // namespace muster::simulation
