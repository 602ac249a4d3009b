#include "jobs/gated/member.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/shared_pool.h"
#include "api/well_known.h"
#include "base/encoding.h"
#include "jobs/gated/template_cost.h"
#include "jobs/naming.h"
#include "jobs/reading.h"
#include "jobs/slices.h"

namespace muster::jobs::gated {
namespace {

StringMap onlyKeys(const StringMap& all, std::initializer_list<const char*> keys) {
  StringMap kept;
  for (const char* key : keys) {
    if (const auto found = all.find(key); found != all.end()) kept.insert(*found);
  }
  return kept;
}

std::string roleOf(const Json& pod, const api::ObjectMeta& meta, Source source) {
  switch (source) {
    case Source::Group: {
      const std::string_view given = lookup(meta.annotations, kRoleHash);
      return given.empty() ? roleHashOf(pod) : lowerCase(given);
    }
    case Source::LeaderWorkerSet:
      return lookup(meta.labels, kLeaderSetWorker) == "0" ? "leader" : "worker";
    case Source::ElasticJob: return std::string(lookup(meta.labels, api::labels::kPodSet));
    default: return api::kMainPodSet;
  }
}

std::shared_ptr<const Traits> traitsOf(const Json& pod, const api::ObjectMeta& meta,
                                       std::shared_ptr<const api::PodShape> shape) {
  Traits traits{.group = groupOfPod(meta), .shape = std::move(shape)};
  if (traits.group.source == Source::Pod) traits.group.key.name = {};
  traits.role = roleOf(pod, meta, traits.group.source);
  traits.labels = onlyKeys(meta.labels, {api::labels::kQueueName, api::labels::kPriorityClass,
                                         api::labels::kMaxExecTime, api::multikueue::kOriginLabel});
  traits.annotations =
      onlyKeys(meta.annotations, {api::annotations::kAdmissionGatedBy, kTemplateCost});
  if (traits.group.source == Source::Group) {
    traits.total = parseCount(lookup(meta.annotations, kGroupTotal)).value_or(0);
  }
  traits.fast = lookup(meta.annotations, kFastAdmission) == "true";
  traits.serving = lookup(meta.annotations, kServing) == "true";
  traits.retriable = lookup(meta.annotations, kRetriable) != "false";
  traits.reviewed = meta.annotations.contains(kRoleHash);
  traits.handMade = meta.annotations.contains(kHandMade);
  if (const api::OwnerReference* owner = meta.controller()) traits.controller = owner->uid;

  thread_local api::SharedPool<Traits> pool;
  const std::size_t hash = std::hash<Key>()(traits.group.packed()) ^
                           std::hash<Uid>()(traits.controller) ^
                           std::hash<const void*>()(traits.shape.get());
  return pool.share(std::move(traits), hash);
}

// A container that is told to stop may well exit with 0.
bool endedBeforeDeletion(const Json& pod, const api::ObjectMeta& meta) {
  if (!meta.deletionTimestamp) return true;
  const Time asked =
      *meta.deletionTimestamp -
      std::chrono::seconds(int32Or(at(pod, "metadata", "deletionGracePeriodSeconds"), 0));
  return std::ranges::all_of(items(at(pod, "status", "containerStatuses")), [&](const Json& each) {
    const auto ended = parseTime(asText(at(each, "state", "terminated", "finishedAt")));
    return ended && *ended < asked;
  });
}

void eraseItems(Json& owner, const char* list, bool (*unwanted)(const Json&)) {
  if (!at(owner, list).is_array()) return;
  JsonArray& all = ensure(owner, list).get_array();
  all.erase(std::remove_if(all.begin(), all.end(), unwanted), all.end());
}

}  // namespace

bool Kind::isEnabled(const api::Config& config) const {
  return std::ranges::count(config.integrations.frameworks, framework) > 0;
}

bool queuesPods(const api::Config& config) {
  return kPod.isEnabled(config) || kDeployment.isEnabled(config) ||
         kStatefulSet.isEnabled(config) || kLeaderWorkerSet.isEnabled(config);
}

bool gatesPods(const api::Config& config) {
  return queuesPods(config) || config.gate(kElasticFeature);
}

const Kind* GroupId::parentKind() const {
  if (source == Source::StatefulSet) return &kStatefulSet;
  return source == Source::LeaderWorkerSet ? &kLeaderWorkerSet : nullptr;
}

Key GroupId::packed() const {
  Key whole = packedParent();
  if (source == Source::LeaderWorkerSet) whole.name = fmt::format("{}/{}", whole.name, index);
  return whole;
}

Key GroupId::packedParent() const {
  return {key.ns, fmt::format("{}/{}", static_cast<int>(source), key.name)};
}

GroupId GroupId::unpack(const Key& packed) {
  GroupId id{static_cast<Source>(packed.name.str().front() - '0'),
             {packed.ns, packed.name.substr(2)}};
  if (id.source == Source::LeaderWorkerSet) {
    const std::size_t slash = id.key.name.str().rfind('/');
    id.index = parseCount(id.key.name.substr(slash + 1)).value_or(0);
    id.key.name = id.key.name.substr(0, slash);
  }
  return id;
}

GroupId Member::group() const {
  return traits->group.source == Source::Pod ? GroupId{Source::Pod, metadata.key} : traits->group;
}

bool Member::live(Time now) const {
  return !gated && !terminal && (!deleting() || *metadata.deletionTimestamp > now);
}

Member readMember(const Json& pod) {
  Member member{.metadata = api::readMetadata(pod)};
  api::ObjectMeta& meta = member.metadata;
  std::string ignored;
  api::PodTemplate asTemplate = api::readPodTemplate(pod, ignored);
  member.traits = traitsOf(pod, meta, std::move(asTemplate.shape));
  member.gates = std::move(asTemplate.schedulingGates);
  member.gated = std::ranges::count(member.gates, kAdmissionGate) > 0 ||
                 std::ranges::count(member.gates, kElasticGate) > 0;
  member.fence = lookup(meta.annotations, api::annotations::kStopping);

  const Json& status = at(pod, "status");
  const std::string_view phase = asText(at(status, "phase"));
  member.ready = holdingCondition(status, "Ready") != nullptr;
  member.terminationTarget = holdingCondition(status, kTerminationTarget) != nullptr;
  member.terminal = phase == "Succeeded" || phase == "Failed";
  member.succeeded = phase == "Succeeded" && endedBeforeDeletion(pod, meta);
  // Swapping gives the memory back, which clearing would not.
  StringMap().swap(meta.labels);
  StringMap().swap(meta.annotations);
  std::vector<api::OwnerReference>().swap(meta.ownerReferences);
  return member;
}

GroupId groupOfPod(const api::ObjectMeta& pod) {
  const auto named = [&](Source source, std::string_view name, std::int32_t index = 0) {
    return GroupId{source, {pod.key.ns, std::string(name)}, index};
  };
  if (const auto slice = lookup(pod.annotations, kSliceName); !slice.empty()) {
    return named(Source::ElasticJob, slice);
  }
  const std::string_view parent = lookup(pod.annotations, kSuspendingParent);
  // Unlike the owner reference, the label outlasts a delete with --cascade=orphan.
  if (const auto name = lookup(pod.labels, kStatefulPodName);
      parent == kStatefulSet.framework && !name.empty()) {
    return named(Source::StatefulSet, name.substr(0, name.rfind('-')));
  }
  if (const auto name = lookup(pod.labels, kLeaderSetName);
      parent == kLeaderWorkerSet.framework && !name.empty()) {
    return named(Source::LeaderWorkerSet, name,
                 parseCount(lookup(pod.labels, kLeaderSetGroup)).value_or(0));
  }
  const std::string_view group = groupNameOf(pod);
  return group.empty() ? named(Source::Pod, pod.key.name) : named(Source::Group, group);
}

std::optional<GroupId> groupOfWorkload(const api::ObjectMeta& workload) {
  if (const api::OwnerReference* owner = workload.controller()) {
    if (owner->kind != kPod.resource.kind || owner->apiVersion != "v1") return std::nullopt;
    return GroupId{Source::Pod, {workload.key.ns, owner->name}};
  }
  const Key parent{workload.key.ns, std::string(lookup(workload.annotations, kOwnerName))};
  const std::string_view kind = lookup(workload.annotations, kOwnerKind);
  if (kind.ends_with("=" + kStatefulSet.resource.kind)) return GroupId{Source::StatefulSet, parent};
  if (kind.ends_with("=" + kLeaderWorkerSet.resource.kind)) {
    return GroupId{Source::LeaderWorkerSet, parent,
                   parseCount(lookup(workload.annotations, kGroupIndex)).value_or(0)};
  }
  if (lookup(workload.annotations, kIsGroupWorkload) != "true") return std::nullopt;
  return GroupId{Source::Group, workload.key};
}

std::string_view groupNameOf(const api::ObjectMeta& pod) {
  const std::string_view annotated = lookup(pod.annotations, kGroupName);
  return annotated.empty() ? lookup(pod.labels, kGroupName) : annotated;
}

std::string roleHashOf(const Json& pod) {
  const Json& spec = at(pod, "spec");
  std::string text;
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : items(at(spec, list))) {
      text += serialize(at(container, "resources")) + serialize(at(container, "ports"));
    }
    text += '\n';
  }
  for (const char* field :
       {"nodeSelector", "affinity", "tolerations", "runtimeClassName", "priority",
        "topologySpreadConstraints", "overhead", "resourceClaims", "resources"}) {
    text += serialize(at(spec, field));
  }
  return sha256Hex(text).substr(0, 8);
}

bool isOwnGate(std::string_view name) {
  return name == kAdmissionGate || name == kElasticGate || name == kTopologyGate;
}

void releasePod(Json& pod) {
  eraseItems(ensure(pod, "spec"), "schedulingGates",
             [](const Json& gate) { return isOwnGate(asText(at(gate, "name"))); });
  Json& metadata = ensure(pod, "metadata");
  eraseItems(metadata, "finalizers", [](const Json& name) { return asText(name) == kManaged; });
  if (at(metadata, "labels").is_object()) ensure(metadata, "labels").get_object().erase(kManaged);
}

}  // namespace muster::jobs::gated
