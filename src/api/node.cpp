#include "api/node.h"

#include <tuple>

#include "api/tables/tables.h"

namespace muster::api {
namespace schema {
namespace {

constexpr Field kNodeSpecFields[] = {
    field<&Node::providerId>("providerID"),
    field<&Node::unschedulable>("unschedulable"),
    field<&Node::taints>("taints", kTaint),
};
constexpr Object<Node> kNodeSpec{kNodeSpecFields};

constexpr Field kNodeStatusFields[] = {
    field<&Node::capacity>("capacity"),
    field<&Node::allocatable>("allocatable"),
};
constexpr Object<Node> kNodeStatus{kNodeStatusFields};

}  // namespace
}  // namespace schema

Node readNode(const Json& object) {
  Node node{.metadata = readMetadata(object)};
  schema::readPart(schema::kNodeSpec, at(object, "spec"), "spec", node, node.problem);
  schema::readPart(schema::kNodeStatus, at(object, "status"), "status", node, node.problem);
  node.readyChanged = node.metadata.creationTimestamp;
  for (const Json& condition : items(at(object, "status", "conditions"))) {
    if (asText(at(condition, "type")) == "GPUHealthy") {
      node.sickGpus = asText(at(condition, "status")) == "False";
    }
    if (asText(at(condition, "type")) != "Ready") continue;
    node.ready = asText(at(condition, "status")) == "True";
    if (const auto time = parseTime(asText(at(condition, "lastTransitionTime")))) {
      node.readyChanged = *time;
    }
  }
  return node;
}

bool differsForScheduling(const Node& before, const Node& after) {
  const auto facts = [](const Node& node) {
    return std::tie(node.ready, node.unschedulable, node.providerId, node.taints, node.capacity,
                    node.allocatable, node.metadata.labels, node.metadata.annotations,
                    node.metadata.deletionTimestamp, node.sickGpus);
  };
  return facts(before) != facts(after);
}

}  // namespace muster::api
