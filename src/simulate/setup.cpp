#include "simulate/setup.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "api/codec.h"
#include "api/conversion.h"
#include "api/kinds.h"
#include "api/node.h"
#include "api/review.h"
#include "base/yaml.h"
#include "gpu/accelerators.h"

namespace muster::simulate {
namespace {

template <class T>
void putByName(std::map<std::string, T>& objects, const Json& json) {
  T object = api::read<T>(json);
  const std::string name = object.metadata.key.name;
  objects[name] = std::move(object);
}

// Returns false for a kind that has no bearing on admission.
bool putObject(Setup& setup, const Json& json) {
  const std::string_view kind = asText(at(json, "kind"));
  const api::ObjectMeta meta = api::readMetadata(json);
  if (kind == api::kResourceFlavors.kind) {
    putByName(setup.flavors, json);
  } else if (kind == api::kTopologies.kind) {
    putByName(setup.topologies, json);
  } else if (kind == api::kAdmissionChecks.kind) {
    putByName(setup.checks, json);
  } else if (kind == api::kCohorts.kind) {
    putByName(setup.cohorts, json);
  } else if (kind == api::kClusterQueues.kind) {
    putByName(setup.clusterQueues, json);
  } else if (kind == api::kLocalQueues.kind) {
    const Key key{meta.key.ns.empty() ? "default" : meta.key.ns, meta.key.name};
    api::LocalQueue read = api::read<api::LocalQueue>(json);
    // Its status stays, with what admission fair sharing remembers.
    api::LocalQueue& queue = setup.localQueues[key];
    queue = {{.key = key}, std::move(read.spec), std::move(queue.status)};
  } else if (kind == api::kNamespaces.kind) {
    setup.namespaces[meta.key.name] = meta.labels;
  } else if (kind == api::kNodes.kind) {
    setup.nodes[meta.key.name] = std::make_shared<const api::Node>(api::readNode(json));
  } else if (kind == api::kWorkloadPriorityClasses.kind) {
    setup.priorities[meta.key.name] = api::read<api::WorkloadPriorityClass>(json).value;
  } else {
    return false;
  }
  return true;
}

Result<> applyObject(Setup& setup, Json json, std::set<std::string>& skipped) {
  const std::string kind(asText(at(json, "kind")));
  if (kind.empty()) return Error{"this is not a Kubernetes object, since it has no kind"};
  if (kind.ends_with("List")) {
    for (const Json& item : items(at(json, "items"))) {
      if (auto applied = applyObject(setup, item, skipped); !applied) return applied;
    }
    return {};
  }
  if (kind == "Configuration" || kind == "Settings") {
    return Error{fmt::format("a {} belongs in the file of --config or --compare-config", kind)};
  }
  const std::string name(asText(at(json, "metadata", "name")));
  if (api::findKind(kind) != nullptr && kind != api::kWorkloads.kind) {
    if (name.empty()) return Error{fmt::format("the {} has no metadata.name", kind)};
    api::applyDefaults(json, api::Change::Create, setup.config);
    const api::FieldErrors errors = api::validate(json, nullptr, api::Change::Create).errors;
    if (!errors.empty()) return Error{fmt::format("{} {}: {}", kind, name, errors.front().text())};
    if (auto converted = api::convert(json, api::kV1beta2); !converted) return converted;
  }
  if (!putObject(setup, json)) skipped.insert(kind);
  return {};
}

// By flavor.
std::map<std::string, double> gpusIn(const std::vector<api::ResourceGroup>& groups,
                                     const gpu::Accelerators& accelerators) {
  std::map<std::string, double> gpus;
  for (const api::ResourceGroup& group : groups) {
    for (const api::FlavorQuotas& flavor : group.flavors) {
      for (const api::ResourceQuota& quota : flavor.resources) {
        if (accelerators.matches(quota.name)) gpus[flavor.name] += quota.nominalQuota.approximate();
      }
    }
  }
  return gpus;
}

std::set<std::string> cohortsAbove(const Setup& setup, const api::ClusterQueue& queue) {
  std::set<std::string> names;
  auto cohort = setup.cohorts.find(queue.spec.cohortName);
  while (cohort != setup.cohorts.end() && names.insert(cohort->first).second) {
    cohort = setup.cohorts.find(cohort->second.spec.parentName);
  }
  return names;
}

}  // namespace

Result<std::vector<std::string>> applyManifests(Setup& setup, std::string_view text,
                                                const std::string& fileName) {
  auto documents = parseYaml(text);
  if (!documents) return Error{fmt::format("{}: {}", fileName, documents.error().message)};
  if (documents->empty()) return Error{fileName + " holds no objects"};
  std::set<std::string> skipped;
  for (YamlDocument& document : *documents) {
    if (const auto applied = applyObject(setup, std::move(document.value), skipped); !applied) {
      return Error{
          fmt::format("{}: line {}: {}", fileName, document.lines[""], applied.error().message)};
    }
  }
  std::vector<std::string> notes;
  notes.reserve(skipped.size());
  for (const std::string& kind : skipped) {
    notes.push_back(fmt::format("{}: objects of kind {} are left out", fileName, kind));
  }
  return notes;
}

void complete(Setup& setup) {
  std::set<std::string> reached;
  for (const auto& [key, queue] : setup.localQueues) reached.insert(queue.spec.clusterQueue);
  for (const auto& [name, queue] : setup.clusterQueues) {
    const Key key{"default", name};
    if (reached.contains(name)) continue;
    setup.localQueues.try_emplace(key, api::LocalQueue{{.key = key}, {.clusterQueue = name}});
  }
  for (const auto& [key, queue] : setup.localQueues) {
    setup.namespaces[key.ns]["kubernetes.io/metadata.name"] = key.ns;
  }
  for (auto& [name, check] : setup.checks) {
    check.status.conditions = {{.type = "Active", .status = "True"}};
  }
}

engine::Engine engineOf(const Setup& setup) {
  engine::Engine engine(setup.config);
  for (const auto& [name, flavor] : setup.flavors) engine.setFlavor(flavor);
  for (const auto& [name, topology] : setup.topologies) engine.setTopology(topology);
  for (const auto& [name, check] : setup.checks) engine.setAdmissionCheck(check);
  for (const auto& [name, cohort] : setup.cohorts) engine.setCohort(cohort);
  for (const auto& [name, queue] : setup.clusterQueues) engine.setClusterQueue(queue);
  for (const auto& [key, queue] : setup.localQueues) engine.setLocalQueue(queue);
  for (const auto& [name, labels] : setup.namespaces) engine.setNamespace(name, labels);
  for (const auto& [name, node] : setup.nodes) engine.setNode(node);
  return engine;
}

std::map<std::string, Endowment> endowmentsOf(const Setup& setup) {
  const gpu::Accelerators accelerators(setup.config.settings.audit.accelerators);
  std::map<std::string, double> weights;
  for (const auto& [name, queue] : setup.clusterQueues) {
    for (const std::string& cohort : cohortsAbove(setup, queue)) {
      weights[cohort] += queue.spec.fairSharing.weight.approximate();
    }
  }
  std::map<std::string, Endowment> endowments;
  for (const auto& [name, queue] : setup.clusterQueues) {
    std::map<std::string, double> byFlavor = gpusIn(queue.spec.resourceGroups, accelerators);
    for (const std::string& cohort : cohortsAbove(setup, queue)) {
      if (weights[cohort] <= 0) continue;
      const double part = queue.spec.fairSharing.weight.approximate() / weights[cohort];
      for (const auto& [flavor, gpus] :
           gpusIn(setup.cohorts.at(cohort).spec.resourceGroups, accelerators)) {
        byFlavor[flavor] += part * gpus;
      }
    }
    Endowment& endowment = endowments[name];
    for (const auto& [flavor, gpus] : byFlavor) {
      endowment.gpus += gpus;
      endowment.largest = std::max(endowment.largest, gpus);
    }
    for (const api::ResourceGroup& group : queue.spec.resourceGroups) {
      const auto first = std::ranges::find_if(group.coveredResources, [&](const std::string& each) {
        return accelerators.matches(each);
      });
      if (first == group.coveredResources.end()) continue;
      endowment.resource = *first;
      break;
    }
  }
  return endowments;
}

}  // namespace muster::simulate
