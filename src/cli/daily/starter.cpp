#include "cli/daily/starter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "api/resource.h"
#include "net/http.h"

namespace muster::cli {
namespace {

// The first that a node has tells its model.
constexpr const char* kModelLabels[] = {
    "nvidia.com/gpu.product", "amd.com/gpu.product-name", "cloud.google.com/gke-accelerator",
    "cloud.google.com/gke-tpu-accelerator", "node.kubernetes.io/instance-type"};
// How the keys of labels for a node's place end, widest first.
constexpr const char* kLevelEndings[] = {"/datacenter",
                                         "/network-node-layer-1",
                                         "/network-node-layer-2",
                                         "/network-node-layer-3",
                                         "/spine",
                                         "/gce-topology-block",
                                         "/topology-block",
                                         "/block",
                                         "/gce-topology-subblock",
                                         "/topology-rack",
                                         "/rack",
                                         "/gpu.clique"};
// What a resource group holds of either.
constexpr std::size_t kMostFlavorsOrResources = 64;

struct NodePool {
  std::string name;
  std::vector<const api::Node*> nodes;
  bool accelerated = false;
  StringMap labels;
  ResourceList quota;
  std::vector<std::string> levels;
};

bool keepsPodsOff(const api::Taint& taint) {
  return taint.effect != "PreferNoSchedule" && !taint.key.starts_with("node.kubernetes.io/");
}

bool takesWork(const api::Node& node) {
  return std::ranges::none_of(node.taints, [](const api::Taint& taint) {
    return taint.key.starts_with("node-role.kubernetes.io/") && keepsPodsOff(taint);
  });
}

std::string objectNameFrom(std::string_view text) {
  std::string name;
  for (const char letter : net::lowerCase(text)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      name += letter;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name.empty() ? "gpu" : name;
}

NodePool poolFor(const api::Node& node, const gpu::Accelerators& accelerators) {
  NodePool pool{.name = "cpu"};
  for (const auto& [resource, amount] : node.capacity) {
    if (!accelerators.matches(resource) || amount.sign() <= 0) continue;
    pool = {.name = objectNameFrom(resource), .accelerated = true};
    for (const char* label : kModelLabels) {
      if (!node.metadata.labels.contains(label)) continue;
      pool.labels[label] = lookup(node.metadata.labels, label);
      pool.name = objectNameFrom(pool.labels[label]);
      break;
    }
    break;
  }
  return pool;
}

std::vector<std::string> levelsOf(const NodePool& pool) {
  std::vector<std::string> levels;
  const auto allHave = [&](const std::string& key) {
    return std::ranges::all_of(
        pool.nodes, [&](const api::Node* node) { return node->metadata.labels.contains(key); });
  };
  // A flavor with a Topology must select its nodes.
  if (pool.labels.empty() || !allHave(api::kHostnameLabel)) return levels;
  for (const char* ending : kLevelEndings) {
    for (const auto& label : pool.nodes.front()->metadata.labels) {
      if (!label.first.ends_with(ending) || !allHave(label.first)) continue;
      levels.push_back(label.first);
      break;
    }
  }
  if (!levels.empty()) levels.emplace_back(api::kHostnameLabel);
  return levels;
}

// The pool without accelerators comes first, so that other work goes there while it has room.
std::vector<NodePool> poolsOf(std::span<const api::Node> nodes,
                              const gpu::Accelerators& accelerators) {
  std::map<std::tuple<bool, std::string, StringMap>, NodePool> found;
  for (const api::Node& node : nodes) {
    if (!takesWork(node)) continue;
    const NodePool fresh = poolFor(node, accelerators);
    NodePool& pool =
        found.try_emplace({fresh.accelerated, fresh.name, fresh.labels}, fresh).first->second;
    pool.nodes.push_back(&node);
    for (const auto& [resource, amount] : node.allocatable) {
      if (amount.sign() <= 0 || resource == "pods" || resource.starts_with("attachable-volumes-"))
        continue;
      pool.quota[resource] = pool.quota[resource] + amount;
    }
  }
  std::vector<NodePool> pools;
  std::set<std::string> taken;
  for (auto& entry : found) {
    NodePool& pool = pools.emplace_back(std::move(entry.second));
    while (!taken.insert(pool.name).second) pool.name += "-2";
    pool.levels = levelsOf(pool);
  }
  return pools;
}

Json starterObject(const api::Resource& kind, const std::string& name) {
  Json object = JsonObject{{"apiVersion", kind.apiVersion()}, {"kind", kind.kind}};
  ensure(object, "metadata", "name") = name;
  return object;
}

// A taint that all its nodes have is tolerated for every job if it only guards the accelerators.
// Any other is left for jobs to tolerate.
Json flavorFor(const NodePool& pool, const std::string& topology,
               const gpu::Accelerators& accelerators) {
  Json flavor = starterObject(api::kResourceFlavors, pool.name);
  JsonObject& spec = ensure(flavor, "spec").emplace_object();
  if (!pool.labels.empty()) spec["nodeLabels"] = toJson(pool.labels);
  if (!topology.empty()) spec["topologyName"] = topology;
  for (const api::Taint& taint : pool.nodes.front()->taints) {
    const auto hasIt = [&](const api::Node* node) {
      return std::ranges::count(node->taints, taint.key, &api::Taint::key) > 0;
    };
    if (!keepsPodsOff(taint) || !std::ranges::all_of(pool.nodes, hasIt)) continue;
    const bool guards = accelerators.matches(taint.key);
    Json& list = spec[guards ? "tolerations" : "nodeTaints"];
    JsonObject entry{{"key", taint.key}, {"effect", taint.effect}};
    entry[guards ? "operator" : "value"] = guards ? "Exists" : taint.value;
    (list.is_array() ? list.get_array() : list.emplace_array()).push_back(std::move(entry));
  }
  return flavor;
}

Json clusterQueueFor(const std::vector<NodePool>& pools, const std::set<std::string>& resources,
                     const std::string& name) {
  JsonArray flavors;
  for (const NodePool& pool : pools) {
    JsonArray quotas;
    for (const std::string& resource : resources) {
      const auto found = pool.quota.find(resource);
      quotas.push_back(
          JsonObject{{"name", resource},
                     {"nominalQuota", found == pool.quota.end() ? "0" : found->second.text()}});
    }
    flavors.push_back(JsonObject{{"name", pool.name}, {"resources", std::move(quotas)}});
  }
  Json queue = starterObject(api::kClusterQueues, name);
  ensure(queue, "spec", "namespaceSelector").emplace_object();
  ensure(queue, "spec", "resourceGroups")
      .emplace_array()
      .push_back(JsonObject{{"coveredResources", JsonArray(resources.begin(), resources.end())},
                            {"flavors", std::move(flavors)}});
  return queue;
}

}  // namespace

Result<std::vector<Json>> starterObjects(std::span<const api::Node> nodes,
                                         const gpu::Accelerators& accelerators,
                                         const StarterNames& names) {
  const std::vector<NodePool> pools = poolsOf(nodes, accelerators);
  std::set<std::string> resources;
  for (const NodePool& pool : pools) {
    for (const auto& entry : pool.quota) resources.insert(entry.first);
  }
  if (resources.empty())
    return Error{"the cluster has no node that takes work, so there is no quota to give"};
  if (std::max(pools.size(), resources.size()) > kMostFlavorsOrResources) {
    return Error{
        fmt::format("the nodes have {} models and {} resources, and a queue holds {} of each; "
                    "choose some with --selector",
                    pools.size(), resources.size(), kMostFlavorsOrResources)};
  }
  std::vector<Json> objects;
  std::map<std::vector<std::string>, std::string> topologies{{{}, ""}};
  for (const NodePool& pool : pools) {
    const auto [topology, added] = topologies.try_emplace(
        pool.levels, topologies.size() == 1 ? "network" : "network-" + pool.name);
    if (added) {
      objects.push_back(starterObject(api::kTopologies, topology->second));
      JsonArray& levels = ensure(objects.back(), "spec", "levels").emplace_array();
      for (const std::string& label : pool.levels)
        levels.push_back(JsonObject{{"nodeLabel", label}});
    }
    objects.push_back(flavorFor(pool, topology->second, accelerators));
  }
  objects.push_back(clusterQueueFor(pools, resources, names.queue));
  for (const std::string& ns : names.namespaces) {
    objects.push_back(starterObject(api::kLocalQueues, names.queue));
    ensure(objects.back(), "metadata", "namespace") = ns;
    ensure(objects.back(), "spec", "clusterQueue") = names.queue;
  }
  return objects;
}

}  // namespace muster::cli
