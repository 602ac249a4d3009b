#include "controllers/autoscaler/sources.h"

#include <algorithm>
#include <array>

#include "api/codec.h"
#include "api/well_known.h"
#include "capacity/placeholders/pod.h"
#include "lifecycle/state.h"

namespace muster::controllers::autoscaler {
namespace {

using capacity::autoscale::ForeignLease;
using capacity::autoscale::readStoredTemplate;

constexpr Duration kShortestSearchInterval = std::chrono::seconds(2);

Source::Kind builtIn(const api::Resource& resource) {
  return {{resource}};
}

Source::Kind customKind(const api::Resource& resource) {
  return {{resource}, true};
}

// Without a namespace, those of that name in all.
Source::Kind namedObjects(const api::Resource& resource, const Key& key) {
  return {{resource}, false, {.ns = key.ns, .fieldSelector = "metadata.name=" + key.name}};
}

ForeignLease readForeignLease(const Json& object) {
  const Json& spec = at(object, "spec");
  ForeignLease lease{api::readMetadata(object)};
  const auto renewed = parseTime(asText(at(spec, "renewTime")));
  if (!renewed || asText(at(spec, "holderIdentity")).empty()) return lease;
  const std::int64_t seconds = asInteger(at(spec, "leaseDurationSeconds")).value_or(15);
  lease.term = std::chrono::seconds(std::clamp<std::int64_t>(seconds, 0, 86'400));
  lease.heldUntil = *renewed + lease.term;
  return lease;
}

// Where only administrators can write, in the order in which they count.
std::array<std::string_view, 3> trustedNamespaces(const api::Config& config) {
  return {config.ns, "openshift-machine-api", "kube-system"};
}

bool isATenants(const Context& context, const std::string& ns) {
  bool hasQueue = false;
  context.cluster.localQueues.forEachIn(ns, [&](const api::LocalQueue&) { hasQueue = true; });
  return hasQueue && std::ranges::count(trustedNamespaces(context.config), ns) == 0;
}

}  // namespace

Sources::Sources(Site own, Site clusterApi, const std::function<void()>& wake,
                 std::function<void()> nudge)
    : context_(own.context),
      wake_(wake),
      nudge_(std::move(nudge)),
      nodes_(own, builtIn(api::kNodes), api::readNode, wake,
             [this](auto* before, auto* after) { nodeChanged(before, after); }),
      pods_(own, builtIn(api::kPods), api::readClusterPod, wake,
            [this](auto* before, auto* after) { podChanged(before, after); }),
      daemonSets_(own, builtIn(api::kDaemonSets), api::readDaemonSet, nudge_),
      volumes_(own, builtIn(api::kPersistentVolumes), api::readPersistentVolume, nudge_),
      claims_(own, builtIn(api::kPersistentVolumeClaims), api::readPersistentVolumeClaim, nudge_),
      budgets_(own, builtIn(api::kPodDisruptionBudgets), api::readPodDisruptionBudget, nudge_),
      templates_(own, builtIn(api::kPodTemplates), readStoredTemplate, nudge_),
      requests_(own, customKind(api::kProvisioningRequests), api::read<api::ProvisioningRequest>,
                wake, [this](auto* before, auto*) { requestChanged(before); }),
      clusterAutoscalers_(own, customKind(api::kClusterAutoscalers), api::readClusterAutoscaler,
                          wake),
      machineAutoscalers_(own, customKind(api::kMachineAutoscalers), api::readMachineAutoscaler,
                          wake),
      priorities_(own, namedObjects(api::kConfigMaps, {.name = api::GroupPriorities::kName}),
                  api::readGroupPriorities, wake),
      leases_(own,
              namedObjects(api::kLeases,
                           api::otherAutoscalerLease(context_.config.settings.autoscaler)),
              readForeignLease, wake,
              [this](auto* before, auto* after) { leaseChanged(before, after); }),
      openShift_(own, api::kOpenShiftMachines, "", wake),
      clusterApi_(clusterApi, api::kClusterApi, context_.config.settings.autoscaler.clusterApi.ns,
                  wake),
      essential_{&nodes_, &pods_, &daemonSets_, &volumes_, &claims_, &templates_, &requests_} {
  const api::AutoscalerSettings& settings = context_.config.settings.autoscaler;
  if (settings.scalesMachines()) {
    essential_.insert(essential_.end(), {&clusterAutoscalers_, &machineAutoscalers_, &priorities_});
    machineApis_ = {&openShift_, &clusterApi_};
  }
  if (settings.mode == api::AutoscalerMode::Full) {
    essential_.insert(essential_.end(), {&budgets_, &leases_});
  }
  all_ = essential_;
  for (MachineApi* machines : machineApis_) {
    for (Source* source : machines->sources()) all_.push_back(source);
  }
  for (Source* source : all_) source->search();
}

std::optional<capacity::autoscale::Snapshot> Sources::snapshot() {
  if (!std::ranges::all_of(essential_, &Source::known)) return std::nullopt;
  capacity::autoscale::Snapshot snapshot{.settings = context_.config.settings.autoscaler};
  snapshot.fresh = std::ranges::all_of(essential_, &Source::healthy);
  for (MachineApi* machines : machineApis_) {
    if (!machines->addTo(snapshot)) return std::nullopt;
  }
  capacity::Inventory& inventory = snapshot.inventory;
  inventory.now = context_.scheduler.now();
  nodes_.appendTo(inventory.nodes);
  pods_.appendTo(inventory.pods);
  daemonSets_.appendTo(inventory.daemonSets);
  volumes_.appendTo(inventory.volumes);
  claims_.appendTo(inventory.claims);
  budgets_.appendTo(inventory.budgets);
  appendAll(context_.cluster.namespaces, inventory.namespaces);
  appendAll(context_.cluster.limitRanges, inventory.limitRanges);
  appendAll(context_.cluster.runtimeClasses, inventory.runtimeClasses);
  templates_.appendTo(snapshot.templates);
  requests_.appendTo(snapshot.requests);
  clusterAutoscalers_.appendTo(snapshot.clusterAutoscalers);
  machineAutoscalers_.appendTo(snapshot.machineAutoscalers);
  addPriorities(snapshot);
  addLeases(snapshot);
  addAdmissions(snapshot);
  return snapshot;
}

void Sources::addAdmissions(capacity::autoscale::Snapshot& snapshot) const {
  for (const auto& request : snapshot.requests) {
    const api::OwnerReference* owner = request->metadata.controller();
    if (request->spec.provisioningClassName != api::provisioning::kPlaceholderClass ||
        owner == nullptr) {
      continue;
    }
    const auto workload = context_.cluster.workloads.find({request->metadata.key.ns, owner->name});
    if (!workload || workload->metadata.uid != owner->uid || !lifecycle::mayRun(*workload))
      continue;
    snapshot.admittedAt[request->metadata.uid] =
        lifecycle::trueCondition(workload->status, api::conditions::kAdmitted)->lastTransitionTime;
  }
}

void Sources::addLeases(capacity::autoscale::Snapshot& snapshot) const {
  leases_.appendTo(snapshot.leases);
  // Anyone can make a Lease of that name in a namespace of their own.
  if (api::otherAutoscalerLease(snapshot.settings).ns.empty()) {
    std::erase_if(snapshot.leases, [this](const auto& lease) {
      return isATenants(context_, lease->metadata.key.ns);
    });
  }
  for (auto& lease : snapshot.leases) {
    const auto seen = leaseHeldUntil_.find(lease->metadata.uid);
    if (seen == leaseHeldUntil_.end()) continue;
    lease = std::make_shared<const Lease>(Lease{lease->metadata, seen->second, lease->term});
  }
}

// Anyone can make a ConfigMap of that name in a namespace of their own.
void Sources::addPriorities(capacity::autoscale::Snapshot& snapshot) const {
  capacity::Shared<api::GroupPriorities> all;
  priorities_.appendTo(all);
  for (const std::string_view ns : trustedNamespaces(context_.config)) {
    for (const auto& each : all) {
      if (each->metadata.key.ns == ns && snapshot.priorities.empty()) snapshot.priorities = {each};
    }
  }
}

Source* Sources::sourceOf(const capacity::autoscale::Subject& subject) const {
  const auto found =
      std::ranges::find_if(all_, [&](const Source* source) { return source->holds(subject); });
  return found == all_.end() ? nullptr : *found;
}

void Sources::write(std::vector<capacity::autoscale::Write> writes, const Source::Told& told) {
  for (capacity::autoscale::Write& each : writes) {
    if (Source* source = sourceOf(each.subject)) source->write(std::move(each), told);
  }
  for (Source* source : all_) source->endStep();
}

void Sources::record(const capacity::autoscale::Notice& notice) const {
  const Source* source = sourceOf(notice.subject);
  if (source != nullptr) source->record(*notice.subject.metadata, notice.event);
}

void Sources::nodeChanged(const api::Node* before, const api::Node* after) const {
  if (before == nullptr || after == nullptr || api::differsForScheduling(*before, *after)) nudge_();
}

void Sources::podChanged(const api::ClusterPod* before, const api::ClusterPod* after) const {
  if (after != nullptr && capacity::placeholders::requestOf(*after) != nullptr) return wake_();
  if (before != nullptr && after != nullptr && !api::differsForScheduling(*before, *after)) return;
  const bool turnedDown =
      after != nullptr && after->unschedulable && (before == nullptr || !before->unschedulable);
  const bool full = context_.config.settings.autoscaler.mode == api::AutoscalerMode::Full;
  turnedDown && (full || !after->request.empty()) ? wake_() : nudge_();
}

// A new request should not wait for the next search for kinds that were missing.
void Sources::requestChanged(const api::ProvisioningRequest* before) {
  wake_();
  const Instant now = context_.scheduler.monotonic();
  if (before != nullptr || now < nextSearch_) return;
  nextSearch_ = now + kShortestSearchInterval;
  for (Source* source : all_) {
    if (source->absent()) source->search();
  }
}

void Sources::leaseChanged(const Lease* before, const Lease* after) {
  const Time now = context_.scheduler.now();
  const bool renewed =
      before != nullptr && after != nullptr && before->heldUntil != after->heldUntil;
  const bool wasHeld = before != nullptr && before->heldUntil > now;
  if (after == nullptr) leaseHeldUntil_.erase(before->metadata.uid);
  if (renewed) leaseHeldUntil_[after->metadata.uid] = now + after->term;
  const bool stillHeld = renewed && wasHeld && after->term > Duration(0);
  stillHeld ? nudge_() : wake_();
}

}  // namespace muster::controllers::autoscaler
