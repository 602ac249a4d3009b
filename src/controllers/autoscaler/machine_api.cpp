#include "controllers/autoscaler/machine_api.h"

#include <algorithm>
#include <array>

#include "base/json_buffer.h"
#include "kube/status.h"
#include "net/log.h"

namespace muster::controllers::autoscaler {
namespace {

// For a reference that names no version.
constexpr std::array kTemplateVersions = {"v1beta2",  "v1beta1",  "v1",      "v1alpha4",
                                          "v1alpha3", "v1alpha2", "v1alpha1"};
constexpr Duration kTemplateInterval = std::chrono::seconds(30);
// Planning waits for the first answer.
constexpr Duration kTemplateTimeout = std::chrono::seconds(3);

Source::Kind machineKind(const std::string& apiGroup, const char* kind, const std::string& ns) {
  return {api::machineResources(apiGroup, kind), true, {.ns = ns}};
}

StringMap platformLabels(const Json& nodeInfo) {
  StringMap labels;
  for (const auto& [field, label] : {std::pair("architecture", "kubernetes.io/arch"),
                                     std::pair("operatingSystem", "kubernetes.io/os")}) {
    const std::string_view value = asText(at(nodeInfo, field));
    if (!value.empty()) labels.emplace(label, value);
  }
  return labels;
}

}  // namespace

MachineApi::MachineApi(Site site, const std::string& apiGroup, const std::string& ns,
                       const std::function<void()>& wake)
    : site_(site),
      wake_(wake),
      sets_(site, machineKind(apiGroup, "MachineSet", ns), api::readMachineGroup, wake),
      machines_(site, machineKind(apiGroup, "Machine", ns), api::readMachine, wake) {
  if (apiGroup != api::kClusterApi) return;
  deployments_.emplace(site, machineKind(apiGroup, "MachineDeployment", ns), api::readMachineGroup,
                       wake);
}

std::vector<Source*> MachineApi::sources() {
  std::vector<Source*> all = {&sets_, &machines_};
  if (deployments_) all.push_back(&*deployments_);
  return all;
}

bool MachineApi::addTo(capacity::autoscale::Snapshot& snapshot) {
  const std::vector<Source*> all = sources();
  if (!std::ranges::all_of(all, &Source::answered)) return false;
  if (std::ranges::all_of(all, &Source::absent)) return true;
  // Without their Machines, groups would seem to be waiting for all of them.
  if (!std::ranges::all_of(all, &Source::known) || sets_.absent() || machines_.absent()) {
    snapshot.allGroupsKnown = false;
    return true;
  }
  snapshot.fresh &= std::ranges::all_of(all, &Source::healthy);
  capacity::Shared<api::MachineGroup> groups;
  if (deployments_) deployments_->appendTo(groups);
  sets_.appendTo(groups);
  const bool answered = completeFromTemplates(groups);
  snapshot.groups.insert(snapshot.groups.end(), groups.begin(), groups.end());
  machines_.appendTo(snapshot.machines);
  return answered;
}

bool MachineApi::completeFromTemplates(capacity::Shared<api::MachineGroup>& groups) {
  bool answered = true;
  for (auto& group : groups) {
    if (!group->infrastructure || group->maxSize == 0) continue;
    const api::InfrastructureRef& reference = *group->infrastructure;
    const auto [entry, added] = hardware_.try_emplace(fmt::format(
        "{}/{}/{}", reference.resource.group, reference.resource.kind, reference.key.text()));
    Hardware& hardware = entry->second;
    if (added) readHardware(hardware, reference, 0);
    hardware.wanted = true;
    answered &= hardware.answered;
    auto completed = std::make_shared<api::MachineGroup>(*group);
    completed->capacity.insert(hardware.capacity.begin(), hardware.capacity.end());
    completed->nodeLabels.insert(hardware.labels.begin(), hardware.labels.end());
    group = std::move(completed);
  }
  std::erase_if(hardware_, [](const auto& entry) { return !entry.second.wanted; });
  for (auto& entry : hardware_) entry.second.wanted = false;
  return answered;
}

void MachineApi::readHardware(Hardware& hardware, const api::InfrastructureRef& reference,
                              std::size_t attempt) {
  kube::Request get{
      .resource = reference.resource, .key = reference.key, .timeout = kTemplateTimeout};
  const bool guessing = reference.resource.version.empty();
  if (guessing) get.resource.version = kTemplateVersions.at(attempt);
  const auto done = [=, this, &hardware](const kube::Reply& reply) {
    const bool otherVersion = reply.code == 404 && kube::readStatus(reply).kindMissing;
    if (otherVersion && guessing && attempt + 1 < kTemplateVersions.size()) {
      return readHardware(hardware, reference, attempt + 1);
    }
    const std::pair before(hardware.capacity, hardware.labels);
    if (const auto object = parseStoredJson(reply.body); reply.ok() && object) {
      hardware.capacity = api::readTemplateCapacity(*object);
      hardware.labels = platformLabels(at(*object, "status", "nodeInfo"));
    } else if (!hardware.answered) {
      log::warning("cannot read the capacity of {} {}: {}", reference.resource.kind,
                   reference.key.text(), kube::describe(reply));
    }
    const bool changed = before != std::pair(hardware.capacity, hardware.labels);
    if (!std::exchange(hardware.answered, true) || changed) wake_();
    const auto again = [=, this, &hardware] {
      readHardware(hardware, reference, otherVersion ? 0 : attempt);
    };
    hardware.pending = site_.context.scheduler.after(kTemplateInterval, again);
  };
  hardware.pending = site_.server.send(std::move(get), done);
}

}  // namespace muster::controllers::autoscaler
