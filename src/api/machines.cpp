#include "api/machines.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "api/tables/tables.h"
#include "api/validation/checker.h"
#include "base/names.h"

namespace muster::api {
namespace {

const std::string kCapacityPrefix = "capacity.cluster-autoscaler.kubernetes.io/";
constexpr const char* kNvidiaGpu = "nvidia.com/gpu";

// Splits at the first `mark`. Without one, the second part is empty.
std::pair<std::string, std::string> splitAt(std::string_view text, char mark) {
  const std::size_t place = std::min(text.find(mark), text.size());
  return {std::string(text.substr(0, place)),
          std::string(text.substr(std::min(place + 1, text.size())))};
}

std::string apiGroupOf(const Json& object) {
  return splitAt(asText(at(object, "apiVersion")), '/').first;
}

Resource resourceOfKind(std::string apiGroup, std::string version, std::string_view kind) {
  std::string plural = std::string(kind) + "s";
  for (char& letter : plural) letter = static_cast<char>(std::tolower(letter));
  return {std::move(apiGroup), std::move(version), std::string(kind), std::move(plural), true};
}

template <class T>
std::optional<T> parseNumberText(std::string_view text) {
  T value{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size() || !(value >= 0)) return {};
  return value;
}

// Reads a group's annotations, and keeps the first that is malformed as its problem.
class GroupAnnotations {
 public:
  explicit GroupAnnotations(MachineGroup& group) : group_(group) {}

  std::string own(std::string_view name) const { return group_.apiGroup + "/" + std::string(name); }
  std::string_view text(const std::string& key) const {
    return lookup(group_.metadata.annotations, key);
  }
  void refuse(const std::string& key, std::string_view expected) {
    if (!group_.problem.empty()) return;
    group_.problem = fmt::format("the annotation {} is \"{}\", and must be {}", key,
                                 text(key).substr(0, 100), expected);
  }

  std::optional<std::int32_t> count(const std::string& key) {
    return checked(key, parseNumberText<std::int32_t>(text(key)), "a whole number");
  }
  std::optional<double> fraction(const std::string& key) {
    const auto value = parseNumberText<double>(text(key));
    return checked(key, value <= 1.0 ? value : std::nullopt, "a number from 0 to 1");
  }
  std::optional<Duration> duration(const std::string& key) {
    const auto value = parseDuration(text(key));
    return checked(key, value && *value >= Duration(0) ? std::optional(*value) : std::nullopt,
                   "a duration such as 10m");
  }
  void capacity(std::string_view resource, const std::string& key, const char* unit = "") {
    if (text(key).empty()) return;
    const auto amount = Quantity::parse(std::string(text(key)) + unit);
    if (!amount || amount->sign() < 0) return refuse(key, "a quantity");
    group_.capacity.erase(std::string(resource));
    if (amount->sign() > 0) group_.capacity.emplace(resource, *amount);
  }

 private:
  template <class T>
  std::optional<T> checked(const std::string& key, std::optional<T> value, const char* expected) {
    if (!value && !text(key).empty()) refuse(key, expected);
    return value;
  }

  MachineGroup& group_;
};

void readDeclaredCapacity(const MachineGroup& group, GroupAnnotations& annotations) {
  const bool openShift = group.apiGroup == kOpenShiftMachines;
  if (openShift) {
    annotations.capacity("cpu", annotations.own("vCPU"));
    annotations.capacity("memory", annotations.own("memoryMb"), "Mi");
    annotations.capacity("pods", annotations.own("maxPods"));
    annotations.capacity(kNvidiaGpu, annotations.own("GPU"));
  }
  annotations.capacity("cpu", kCapacityPrefix + "cpu");
  annotations.capacity("memory", kCapacityPrefix + "memory");
  annotations.capacity("ephemeral-storage", kCapacityPrefix + "ephemeral-disk");
  annotations.capacity("pods", kCapacityPrefix + "maxPods");
  const std::string_view gpu =
      openShift ? kNvidiaGpu : annotations.text(kCapacityPrefix + "gpu-type");
  if (!gpu.empty()) return annotations.capacity(gpu, kCapacityPrefix + "gpu-count");
  if (annotations.count(kCapacityPrefix + "gpu-count") > 0 &&
      annotations.text(kCapacityPrefix + "dra-driver").empty()) {
    annotations.refuse(kCapacityPrefix + "gpu-type", "the GPUs' resource, such as nvidia.com/gpu");
  }
}

// Cluster API copies only these from a Machine to its node.
bool reachesTheNode(std::string_view label) {
  const std::string domain = "." + splitAt(label, '/').first;
  return domain == ".node-role.kubernetes.io" ||
         domain.ends_with(".node-restriction.kubernetes.io") ||
         domain.ends_with(".node.cluster.x-k8s.io");
}

void readNodeLabels(const Json& blueprint, MachineGroup& group, GroupAnnotations& annotations) {
  group.nodeLabels = asStringMap(at(blueprint, "spec", "metadata", "labels"));
  if (group.apiGroup == kClusterApi) {
    StringMap all = asStringMap(at(blueprint, "metadata", "labels"));
    all.merge(std::exchange(group.nodeLabels, {}));
    for (const auto& label : all) {
      if (reachesTheNode(label.first)) group.nodeLabels.insert(label);
    }
  }
  const std::string key = kCapacityPrefix + "labels";
  for (const std::string_view entry : splitList(annotations.text(key))) {
    auto [name, value] = splitAt(entry, '=');
    if (!isQualifiedName(name) || !isLabelValue(value)) {
      return annotations.refuse(key, "a list such as a=b,c=d");
    }
    group.nodeLabels[name] = value;
  }
}

void readNodeTaints(const Json& blueprint, MachineGroup& group, GroupAnnotations& annotations) {
  const auto add = [&group](Taint taint) {
    std::erase_if(group.nodeTaints, [&](const Taint& known) {
      return known.key == taint.key && known.effect == taint.effect;
    });
    group.nodeTaints.push_back(std::move(taint));
  };
  for (const Json& taint : items(at(blueprint, "spec", "taints"))) {
    add({std::string(asText(at(taint, "key"))), std::string(asText(at(taint, "value"))),
         std::string(asText(at(taint, "effect")))});
  }
  const std::string key = kCapacityPrefix + "taints";
  for (const std::string_view entry : splitList(annotations.text(key))) {
    const auto [pair, effect] = splitAt(entry, ':');
    const auto [name, value] = splitAt(pair, '=');
    if (!isQualifiedName(name) ||
        (effect != "NoSchedule" && effect != "NoExecute" && effect != "PreferNoSchedule")) {
      return annotations.refuse(key, "a list such as a=b:NoSchedule");
    }
    add({name, value, effect});
  }
}

GroupOptions readGroupOptions(GroupAnnotations& annotations) {
  const std::string prefix = annotations.own("autoscaling-options-");
  return {annotations.duration(prefix + "scaledownunneededtime"),
          annotations.duration(prefix + "scaledownunreadytime"),
          annotations.duration(prefix + "maxnodeprovisiontime"),
          annotations.fraction(prefix + "scaledownutilizationthreshold"),
          annotations.fraction(prefix + "scaledowngpuutilizationthreshold")};
}

std::optional<InfrastructureRef> readInfrastructureRef(const Json& reference,
                                                       const std::string& ns) {
  auto [apiGroup, version] = splitAt(asText(at(reference, "apiVersion")), '/');
  if (apiGroup.empty()) apiGroup = asText(at(reference, "apiGroup"));
  const std::string_view kind = asText(at(reference, "kind"));
  const std::string name(asText(at(reference, "name")));
  if (!isDnsSubdomain(apiGroup) || (!version.empty() && !isDnsLabel(version))) return {};
  InfrastructureRef found{resourceOfKind(apiGroup, version, kind), {ns, name}};
  if (kind.empty() || !isDnsLabel(found.resource.plural) || !isDnsSubdomain(name)) return {};
  return found;
}

bool reportsRollout(const Json& status) {
  for (const Json* conditions : {&at(status, "conditions"), &at(status, "v1beta2", "conditions")}) {
    for (const Json& condition : items(*conditions)) {
      if (at(condition, "type") == "RollingOut" && at(condition, "status") == "True") return true;
    }
  }
  const auto updated = asInteger(at(status, "updatedReplicas"));
  return updated && updated < asInteger(at(status, "replicas"));
}

}  // namespace

std::vector<Resource> machineResources(std::string_view apiGroup, std::string_view kind) {
  std::vector<Resource> versions;
  if (apiGroup == kClusterApi) versions.push_back(resourceOfKind(kClusterApi, "v1beta2", kind));
  versions.push_back(resourceOfKind(std::string(apiGroup), "v1beta1", kind));
  return versions;
}

MachineGroup readMachineGroup(const Json& object) {
  const Json& spec = at(object, "spec");
  const Json& blueprint = at(spec, "template");
  MachineGroup group{.metadata = readMetadata(object),
                     .apiGroup = apiGroupOf(object),
                     .kind = std::string(asText(at(object, "kind"))),
                     .clusterName = std::string(asText(at(spec, "clusterName")))};
  GroupAnnotations annotations(group);
  const auto replicas = asInteger(at(spec, "replicas"));
  if (replicas >= 0 && replicas <= std::numeric_limits<std::int32_t>::max()) {
    group.replicas = static_cast<std::int32_t>(*replicas);
  } else {
    group.problem = "spec.replicas must be set to a whole number";
  }
  const std::string bound = annotations.own("cluster-api-autoscaler-node-group-");
  group.minSize = annotations.count(bound + "min-size").value_or(0);
  group.maxSize = annotations.count(bound + "max-size").value_or(0);
  // While OpenShift hands a set back from Cluster API, only the status says that it is not done.
  const auto isOthers = [](const Json& part) {
    const std::string_view authority = asText(at(part, "authoritativeAPI"));
    return !authority.empty() && authority != "MachineAPI";
  };
  group.excluded = isOthers(spec) || isOthers(at(object, "status")) || isTrue(at(spec, "paused")) ||
                   group.metadata.annotations.contains(annotations.own("paused"));
  group.rollingOut = group.kind == "MachineDeployment" && reportsRollout(at(object, "status"));
  readDeclaredCapacity(group, annotations);
  readNodeLabels(blueprint, group, annotations);
  readNodeTaints(blueprint, group, annotations);
  group.infrastructure =
      readInfrastructureRef(at(blueprint, "spec", "infrastructureRef"), group.metadata.key.ns);
  group.options = readGroupOptions(annotations);
  return group;
}

Machine readMachine(const Json& object) {
  const Json& status = at(object, "status");
  Machine machine{.metadata = readMetadata(object),
                  .apiGroup = apiGroupOf(object),
                  .providerId = std::string(asText(at(object, "spec", "providerID"))),
                  .nodeName = std::string(asText(at(status, "nodeRef", "name")))};
  StringMap().swap(machine.metadata.labels);
  if (at(status, "phase") == "Failed") machine.failure = "it gives no reason";
  // v1beta2 never has the phase Failed, but keeps what an older provider reports.
  for (const Json* message : {&at(status, "errorMessage"), &at(status, "failureMessage"),
                              &at(status, "deprecated", "v1beta1", "failureMessage")}) {
    if (!asText(*message).empty()) machine.failure = asText(*message).substr(0, 300);
  }
  return machine;
}

ResourceList readTemplateCapacity(const Json& object) {
  ResourceList capacity;
  schema::Reading reading;
  schema::kQuantityMap.read(at(object, "status", "capacity"), &capacity, {}, reading);
  return capacity;
}

ClusterAutoscaler readClusterAutoscaler(const Json& object) {
  return {readMetadata(object), serialize(members(at(object, "spec")))};
}

MachineAutoscaler readMachineAutoscaler(const Json& object) {
  MachineAutoscaler autoscaler{.metadata = readMetadata(object)};
  schema::Reading reading;
  schema::kMachineAutoscalerSpec.read(at(object, "spec"), &autoscaler.spec, {.name = "spec"},
                                      reading);
  const MachineAutoscalerSpec& spec = autoscaler.spec;
  if (!reading.errors.empty()) {
    autoscaler.problem = reading.errors.front().text();
  } else if (spec.minReplicas < 0 || spec.maxReplicas < std::max(spec.minReplicas, 1)) {
    autoscaler.problem = fmt::format(
        "minReplicas is {} and maxReplicas is {}: the maximum must be at least 1, and the minimum "
        "from 0 to the maximum",
        spec.minReplicas, spec.maxReplicas);
  }
  return autoscaler;
}

FieldErrors overlay(ScalingPolicy& policy, const ClusterAutoscaler& autoscaler) {
  schema::Reading reading;
  if (const auto spec = parseJson(autoscaler.spec)) {
    schema::kScalingPolicy.read(*spec, &policy, {.name = "spec"}, reading);
  }
  validation::check(policy, validation::Place(reading.errors, "spec"));
  for (const FieldError& field : reading.unsupported) {
    reading.errors.push_back({field.path, "unsupported: " + field.reason});
  }
  return reading.errors;
}

Key otherAutoscalerLease(const AutoscalerSettings& settings) {
  const std::string& text = settings.otherAutoscalerLease;
  if (text.find('/') == std::string::npos) return {.name = text};
  auto [ns, name] = splitAt(text, '/');
  return {ns, name};
}

std::vector<std::string> deleteMarks(std::string_view apiGroup) {
  std::vector<std::string> marks = {std::string(apiGroup) + "/delete-machine"};
  if (apiGroup == kOpenShiftMachines) {
    marks.emplace_back("machine.openshift.io/cluster-api-delete-machine");
  }
  return marks;
}

}  // namespace muster::api
