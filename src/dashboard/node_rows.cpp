#include <algorithm>
#include <cmath>

#include "api/node.h"
#include "capacity/autoscale/records.h"
#include "dashboard/rows.h"

namespace muster::dashboard {
namespace {

// A node may claim any capacity, and time-slicing multiplies it.
constexpr std::int64_t kMostSlots = 128;
constexpr int kFree = -1;
// The exporter names a pod that the viewer cannot see.
constexpr int kUnseen = -2;

struct Tenant {
  const insight::PodRecord* pod = nullptr;
  const insight::WorkloadRecord* workload = nullptr;
  std::int64_t unplaced = 0;
};

// One device, or one turn on a shared one.
struct Slot {
  // Null where only the count of devices is known.
  const gpu::Reading* reading = nullptr;
  int tenant = kFree;
};

std::int64_t slotsFor(const insight::Devices& devices) {
  std::int64_t sum = 0;
  for (const auto& entry : devices) sum += entry.second;
  return std::min(sum, kMostSlots);
}

std::unordered_map<std::string, std::vector<Tenant>> tenantsByNode(
    const insight::Evidence& evidence, const insight::Report& report) {
  std::unordered_map<const insight::PodRecord*, const insight::WorkloadRecord*> workloads;
  for (const insight::Verdict& verdict : report.workloads) {
    for (const insight::PodRecord* pod : verdict.pods) workloads.emplace(pod, verdict.workload);
  }
  std::unordered_map<std::string, std::vector<Tenant>> tenants;
  for (const auto& pod : evidence.pods) {
    if (pod->node.empty() || pod->ended()) continue;
    if (const std::int64_t count = slotsFor(evidence.devicesOf(*pod)); count > 0)
      tenants[pod->node].push_back({pod.get(), workloads[pod.get()], count});
  }
  return tenants;
}

// Only the exporter knows which device a pod has. Pods that it does not name fill the rest.
std::vector<Slot> slotsOf(const SeenNode& node, std::vector<Tenant>& tenants,
                          const Picture& picture, bool seesAllPods) {
  std::vector<Slot> slots;
  if (const auto found = picture.loads->byHost.find(node.name);
      found != picture.loads->byHost.end()) {
    for (const gpu::Reading& reading : found->second) {
      Slot& slot = slots.emplace_back(Slot{&reading});
      const auto tenant =
          std::ranges::find(tenants, reading.pod, [](const Tenant& each) { return each.pod->key; });
      if (tenant != tenants.end()) {
        slot.tenant = static_cast<int>(tenant - tenants.begin());
        --tenant->unplaced;
      } else if (!reading.pod.name.empty() && !seesAllPods) {
        slot.tenant = kUnseen;
      }
    }
  }
  std::ranges::stable_sort(slots, {}, [](const Slot& slot) {
    const gpu::Device& device = slot.reading->device;
    return std::tuple(device.index.size(), device.index, device.slice);
  });
  const std::size_t named = slots.size();
  slots.resize(std::max<std::size_t>(named, slotsFor(node.record.capacity)));
  std::size_t step = 0;
  for (std::size_t index = 0; index < tenants.size(); ++index) {
    for (; tenants[index].unplaced > 0 && step < slots.size(); ++step) {
      Slot& slot = slots[(named + step) % slots.size()];
      if (slot.tenant != kFree) continue;
      slot = {nullptr, static_cast<int>(index)};
      --tenants[index].unplaced;
    }
  }
  return slots;
}

// The block and the rack: by the first Topology that fits, or else by labels that say so.
std::pair<std::string, std::string> placeOf(const SeenNode& node, const Picture& picture) {
  for (const auto& topology : picture.topologies) {
    std::vector<std::string> values;
    for (const api::TopologyLevel& level : topology->spec.levels) {
      if (level.nodeLabel != api::kHostnameLabel)
        values.emplace_back(lookup(node.labels, level.nodeLabel));
    }
    if (values.empty() || std::ranges::count(values, "") > 0) continue;
    std::string block;
    for (std::size_t level = 0; level + 1 < values.size(); ++level)
      block += (level == 0 ? "" : " / ") + values[level];
    return {block, values.back()};
  }
  std::pair<std::string, std::string> place{lookup(node.labels, "topology.kubernetes.io/zone"), ""};
  for (const auto& [label, value] : node.labels) {
    if (label.ends_with("/rack") || label.ends_with("-rack") || label.ends_with("subblock")) {
      place.second = value;
    } else if (label.ends_with("/block") || label.ends_with("-block")) {
      place.first = value;
    }
  }
  return place;
}

void putNode(const SeenNode& node, std::vector<Tenant>& tenants, const Picture& picture,
             Journal& journal) {
  const bool seesAllPods = picture.evidence.has(api::kPods) && !picture.evidence.podNamespaces;
  JsonArray gpus;
  JsonArray loads;
  std::string model(lookup(node.labels, "nvidia.com/gpu.product"));
  for (const Slot& slot : slotsOf(node, tenants, picture, seesAllPods)) {
    JsonObject gpu;
    if (slot.tenant >= 0) gpu["pod"] = slot.tenant;
    if (slot.tenant == kUnseen || (slot.tenant == kFree && !slot.reading && !seesAllPods))
      gpu["unseen"] = true;
    const bool measured = slot.reading != nullptr && slot.tenant >= 0;
    loads.push_back(measured ? Json(std::lround(slot.reading->value)) : Json());
    if (slot.reading != nullptr) {
      const gpu::Device& device = slot.reading->device;
      if (model.empty()) model = device.model;
      gpu["index"] = device.index + (device.slice.empty() ? "" : "/" + device.slice);
      for (const gpu::Fault& fault : picture.faults) {
        if (fault.device.card == device.card) gpu["fault"] = fault.message;
      }
    }
    gpus.push_back(std::move(gpu));
  }
  JsonArray pods;
  for (const Tenant& tenant : tenants) {
    pods.push_back(JsonObject{{"namespace", tenant.pod->key.ns},
                              {"name", tenant.pod->key.name},
                              {"workload", tenant.workload ? tenant.workload->key.name : ""}});
  }
  const auto [block, rack] = placeOf(node, picture);
  JsonObject row{
      {"name", node.name},          {"block", block},           {"rack", rack}, {"model", model},
      {"ready", node.record.ready}, {"cordoned", node.cordoned}};
  row["gpus"] = std::move(gpus);
  row["pods"] = std::move(pods);
  journal.put("nodes", node.name, std::move(row));
  if (!std::ranges::all_of(loads, &Json::is_null))
    journal.put("nodeLoads", node.name, std::move(loads));
}

void putGang(const api::ProvisioningRequest& request, Journal& journal) {
  namespace names = api::provisioning;
  const api::Conditions& conditions = request.status.conditions;
  for (const char* ended : {names::kProvisioned, names::kFailed}) {
    if (api::isConditionTrue(conditions, ended)) return;
  }
  const api::Condition* latest = api::findCondition(conditions, names::kProvisioned);
  if (latest == nullptr) latest = api::findCondition(conditions, names::kAccepted);
  JsonArray places;
  for (const capacity::Place& place : capacity::autoscale::readPlaces(
           request.status.provisioningClassDetails, request.spec.podSets.size())) {
    places.push_back(JsonObject{{"node", place.node}, {"group", place.group}});
  }
  const api::OwnerReference* owner = request.metadata.controller();
  journal.put("gangs", request.metadata.key.text(),
              JsonObject{{"namespace", request.metadata.key.ns},
                         {"name", request.metadata.key.name},
                         {"workload", owner && owner->kind == "Workload" ? owner->name : ""},
                         {"created", secondsOf(request.metadata.creationTimestamp)},
                         {"message", latest ? latest->message : ""},
                         {"places", std::move(places)}});
}

}  // namespace

void putNodes(const Picture& picture, const insight::Report& report, Journal& journal) {
  auto tenants = tenantsByNode(picture.evidence, report);
  for (const auto& node : picture.nodes) putNode(*node, tenants[node->name], picture, journal);
  for (const auto& request : picture.requests) putGang(*request, journal);
  for (const auto& machine : picture.machines) {
    const api::ObjectMeta& meta = machine->metadata;
    if (!machine->nodeName.empty() || meta.deletionTimestamp) continue;
    journal.put("machines", meta.key.text(),
                JsonObject{{"name", meta.key.name},
                           {"group", meta.controller() ? meta.controller()->name : ""},
                           {"created", secondsOf(meta.creationTimestamp)},
                           {"failure", machine->failure.value_or("")}});
  }
}

}  // namespace muster::dashboard
