#include <algorithm>

#include "sandbox/machines/round.h"
#include "sandbox/nodes.h"

// From a Machine to its Node, and to the end of both.
namespace muster::sandbox::machines {
namespace {

Time birthOf(const WholeObject& object) {
  const auto exact = parseTime(lookup(object.meta.annotations, marks::kCreated));
  return exact ? *exact : object.meta.creationTimestamp;
}

JsonObject resourcesOf(const Hardware& hardware, bool withDevices) {
  JsonObject amounts;
  for (const auto& [resource, amount] : hardware.capacity) {
    if (withDevices || resource.find('/') == std::string::npos) amounts[resource] = amount;
  }
  return {{"capacity", amounts}, {"allocatable", amounts}};
}

void registerNode(Round& round, const Api& api, const WholeObject& machine,
                  const Hardware& hardware) {
  const Key& key = machine.meta.key;
  Json node = makeNode(key.name, 0);
  for (const auto& [label, value] : hardware.labels)
    ensure(node, "metadata", "labels", label) = value;
  Json& annotations = ensure(node, "metadata", "annotations");
  ensure(annotations, api.key("machine")) = &api == &kOpenShift ? key.text() : key.name.str();
  if (&api == &kClusterApi) ensure(annotations, api.key("cluster-namespace")) = key.ns;
  ensure(node, "spec", "providerID") = at(machine.json, "spec", "providerID");
  ensure(node, "spec", "taints") = hardware.taints;
  for (const auto& member : resourcesOf(hardware, hardware.gpuDelay == Duration(0))) {
    ensure(node, "status", member.key()) = member.value();
  }
  round.create(api::kNodes, {.name = key.name}, std::move(node));
}

// Only what the node lacks, so that a change by hand stands.
void addDevices(Round& round, const WholeObject& node, const Hardware& hardware) {
  JsonObject lacking;
  for (const auto& [resource, amount] : hardware.capacity) {
    if (at(node.json, "status", "capacity", resource).is_null()) lacking[resource] = amount;
  }
  if (lacking.empty() || !round.reached(birthOf(node) + hardware.gpuDelay)) return;
  round.patchStatus(api::kNodes, node, {{"capacity", lacking}, {"allocatable", lacking}});
}

void fail(Round& round, const Api& api, const WholeObject& machine, std::string_view failure) {
  const std::string prefix = &api == &kOpenShift ? "error" : "failure";
  round.patchStatus(api.machines, machine,
                    {{"phase", "Failed"},
                     {prefix + "Reason", failure.substr(0, failure.find(':'))},
                     {prefix + "Message", failure}});
}

// The pods go at once: a cluster would take a minute to collect them.
void dismantle(Round& round, const Api& api, const WholeObject& machine, const WholeObject* node,
               const Objects& pods) {
  if (node != nullptr) {
    round.patchStatus(api.machines, machine, {{"phase", "Deleting"}});
    return round.remove(api::kNodes, *node);
  }
  for (const WholeObject* pod : pods) {
    if (at(pod->json, "metadata", "deletionGracePeriodSeconds") != 0)
      round.remove(api::kPods, *pod);
  }
  std::vector<Symbol> others = machine.meta.finalizers;
  if (std::erase(others, marks::kFinalizer) == 0) return;
  Json patch;
  ensure(patch, "metadata", "finalizers") = JsonArray(others.begin(), others.end());
  round.patch(api.machines, machine, patch);
}

}  // namespace

void stepMachine(Round& round, const Api& api, const WholeObject& machine, const Hardware* hardware,
                 const WholeObject* node, const Objects& pods) {
  const bool nameTaken = node != nullptr && at(node->json, "spec", "providerID") !=
                                                at(machine.json, "spec", "providerID");
  if (machine.meta.deletionTimestamp) {
    return nameTaken ? dismantle(round, api, machine, nullptr, {})
                     : dismantle(round, api, machine, node, pods);
  }
  if (at(machine.json, "status", "phase") == "Failed") return;
  const std::string_view failure = lookup(machine.meta.annotations, marks::kFailure);
  if (!failure.empty()) return fail(round, api, machine, failure);
  if (nameTaken) return fail(round, api, machine, "CreateError: another Node has its name");
  if (hardware == nullptr) return;

  if (node != nullptr) {
    const JsonObject reference{{"kind", "Node"}, {"name", node->meta.key.name}};
    round.patchStatus(api.machines, machine, {{"phase", "Running"}, {"nodeRef", reference}});
    return addDevices(round, *node, *hardware);
  }
  // A Node that someone deleted stays away.
  if (!at(machine.json, "status", "nodeRef").is_null()) return;
  round.patchStatus(api.machines, machine, {{"phase", "Provisioning"}});
  if (listsNumber(hardware->hanging, numberOf(machine))) return;
  if (round.reached(birthOf(machine) + hardware->bootTime)) {
    registerNode(round, api, machine, *hardware);
  }
}

}  // namespace muster::sandbox::machines
