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
  snapshot.groups.insert(snapshot.groups.end(), groups.begin(), groups.end());
  machines_.appendTo(snapshot.machines);
  return addTemplateCapacity(groups, snapshot);
}

bool MachineApi::addTemplateCapacity(const capacity::Shared<api::MachineGroup>& groups,
                                     capacity::autoscale::Snapshot& snapshot) {
  bool answered = true;
  for (const auto& group : groups) {
    const bool declared = group->capacity.contains("cpu") && group->capacity.contains("memory");
    if (!group->infrastructure || group->maxSize == 0 || declared) continue;
    const api::InfrastructureRef& reference = *group->infrastructure;
    const auto [entry, added] = hardware_.try_emplace(fmt::format(
        "{}/{}/{}", reference.resource.group, reference.resource.kind, reference.key.text()));
    Hardware& hardware = entry->second;
    if (added) readHardware(hardware, reference, 0);
    hardware.wanted = true;
    answered &= hardware.answered;
    snapshot.templateCapacity[group->metadata.uid] = hardware.capacity;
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
    const ResourceList before = hardware.capacity;
    if (const auto object = parseStoredJson(reply.body); reply.ok() && object) {
      hardware.capacity = api::readTemplateCapacity(*object);
    } else if (!hardware.answered) {
      log::warning("cannot read the capacity of {} {}: {}", reference.resource.kind,
                   reference.key.text(), kube::describe(reply));
    }
    if (!std::exchange(hardware.answered, true) || before != hardware.capacity) wake_();
    const auto again = [=, this, &hardware] {
      readHardware(hardware, reference, otherVersion ? 0 : attempt);
    };
    hardware.pending = site_.context.scheduler.after(kTemplateInterval, again);
  };
  hardware.pending = site_.server.send(std::move(get), done);
}

}  // namespace muster::controllers::autoscaler
