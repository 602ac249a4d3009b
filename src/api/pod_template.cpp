#include "api/pod_template.h"

#include "api/pod_view.h"
#include "api/shared_pool.h"
#include "api/tables/tables.h"

namespace muster::api {
namespace schema {
namespace {

// FNV-1a. Each piece ends in a byte that UTF-8 never has, so pieces cannot run together.
class Hasher {
 public:
  void add(std::string_view text) {
    for (const char byte : text) mix(static_cast<unsigned char>(byte));
    endPiece();
  }
  void add(const ResourceList& list) {
    for (const auto& [name, amount] : list) {
      add(name);
      mix(static_cast<std::uint64_t>(amount.milliValue()));
    }
  }
  void endPiece() { mix(0xff); }
  void endList() { mix(0xfe); }
  std::uint64_t value() const { return state_; }

 private:
  void mix(std::uint64_t bits) { state_ = (state_ ^ bits) * 0x100000001b3; }

  std::uint64_t state_ = 0xcbf29ce484222325;
};

std::uint64_t hashContainers(const Json& spec) {
  Hasher hasher;
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& container : items(at(spec, list))) {
      hasher.add(asText(at(container, "name")));
      hasher.add(asText(at(container, "image")));
      for (const char* words : {"command", "args"}) {
        for (const Json& word : items(at(container, words))) hasher.add(asText(word));
        hasher.endList();
      }
    }
    hasher.endList();
  }
  return hasher.value();
}

std::uint64_t hashShape(const PodShape& shape) {
  Hasher hasher;
  for (const auto* list : {&shape.containers, &shape.initContainers}) {
    for (const ContainerShape& container : *list) {
      hasher.add(container.resources.requests);
      hasher.add(container.resources.limits);
    }
  }
  hasher.add(shape.resources.requests);
  hasher.add(shape.priorityClassName);
  for (const auto& entry : shape.nodeSelector) hasher.add(entry.second);
  for (const Toleration& toleration : shape.tolerations) {
    hasher.add(toleration.key);
    hasher.add(toleration.value);
  }
  if (!shape.requiredNodeAffinity) return hasher.value();
  for (const NodeSelectorTerm& term : *shape.requiredNodeAffinity) {
    for (const auto* list : {&term.matchExpressions, &term.matchFields}) {
      for (const Requirement& requirement : *list) {
        for (const std::string& value : requirement.values) hasher.add(value);
      }
    }
  }
  return hasher.value();
}

std::shared_ptr<const PodShape> shareShape(PodShape shape) {
  thread_local SharedPool<PodShape> pool;
  const std::uint64_t hash = hashShape(shape);
  return pool.share(std::move(shape), hash);
}

constexpr Field kResourcesFields[] = {
    field<&ResourceRequirements::requests>("requests"),
    field<&ResourceRequirements::limits>("limits"),
};
constexpr Object<ResourceRequirements> kResources{kResourcesFields};

constexpr Leaf<bool> kIsAlways{[](const Json& json, bool& value, const Path&, Reading&) {
  value = asText(json) == "Always";
  return true;
}};

constexpr Field kContainerFields[] = {
    field<&ContainerShape::resources>("resources", kResources),
    field<&ContainerShape::sidecar>("restartPolicy", kIsAlways),
};
constexpr Object<ContainerShape> kInitContainer{kContainerFields};
constexpr Object<ContainerShape> kContainer{std::span(kContainerFields).first(1)};

constexpr Field kShapeFields[] = {
    field<&PodShape::containers>("containers", kContainer),
    field<&PodShape::initContainers>("initContainers", kInitContainer),
    field<&PodShape::resources>("resources", kResources),
    field<&PodShape::overhead>("overhead"),
    field<&PodShape::runtimeClassName>("runtimeClassName"),
    field<&PodShape::priorityClassName>("priorityClassName"),
    field<&PodShape::nodeSelector>("nodeSelector"),
    field<&PodShape::tolerations>("tolerations", kToleration),
};

constexpr Field kTermFields[] = {
    field<&NodeSelectorTerm::matchExpressions>("matchExpressions", kRequirement),
    field<&NodeSelectorTerm::matchFields>("matchFields", kRequirement),
};

struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;
};
constexpr Field kNodeSelectorFields[] = {
    field<&NodeSelector::terms>("nodeSelectorTerms", kNodeSelectorTerm)};

constexpr Field kTemplateMetadataFields[] = {
    field<&PodTemplate::labels>("labels"),
    field<&PodTemplate::annotations>("annotations"),
};

PodShape readShape(const Json& spec, const Path& path, Reading& reading) {
  PodShape shape;
  if (!spec.is_null()) readObject(kShapeFields, spec, &shape, path, reading);
  for (const Json& claim : items(at(spec, "resourceClaims"))) {
    shape.claimTemplates.emplace_back(asText(at(claim, "resourceClaimTemplateName")));
  }
  const Json& affinity =
      at(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution");
  if (affinity.is_null()) return shape;
  NodeSelector selector;
  readObject(kNodeSelectorFields, affinity, &selector,
             path.member("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"),
             reading);
  shape.requiredNodeAffinity = std::move(selector.terms);
  return shape;
}

bool readTemplate(const Json& json, PodTemplate& value, const Path& path, Reading& reading) {
  if (!json.is_object()) reading.fail(path, "must be an object");
  if (const Json& metadata = at(json, "metadata"); !metadata.is_null()) {
    readObject(kTemplateMetadataFields, metadata, &value, path.member("metadata"), reading);
  }
  const Json& spec = at(json, "spec");
  value.shape = shareShape(readShape(spec, path.member("spec"), reading));
  value.containersHash = hashContainers(spec);
  value.exclusions = readExclusions(spec);
  value.activeDeadlineSeconds = asInteger(at(spec, "activeDeadlineSeconds")).value_or(0);
  for (const Json& gate : items(at(spec, "schedulingGates"))) {
    value.schedulingGates.emplace_back(asText(at(gate, "name")));
  }
  return true;
}

}  // namespace

constinit const Object<NodeSelectorTerm> kNodeSelectorTerm{kTermFields};
constinit const Leaf<PodTemplate> kPodTemplate{readTemplate, nullptr, podTemplateOpenApi};

}  // namespace schema

PodTemplate readPodTemplate(const Json& json, std::string& problem) {
  PodTemplate podTemplate;
  schema::Reading reading;
  schema::kPodTemplate.read(json, &podTemplate, {}, reading);
  if (problem.empty() && !reading.errors.empty()) problem = reading.errors.front().text();
  return podTemplate;
}

Json toJson(const std::vector<Toleration>& tolerations) {
  JsonArray list;
  for (const Toleration& toleration : tolerations) {
    list.push_back(schema::kToleration.write(&toleration));
  }
  return list;
}

}  // namespace muster::api
