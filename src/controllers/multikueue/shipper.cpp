#include "controllers/multikueue/shipper.h"

#include <algorithm>

#include "api/well_known.h"
#include "base/patch.h"
#include "controllers/pause.h"
#include "controllers/runtime/object_writer.h"
#include "lifecycle/state.h"
#include "multikueue/mirror.h"

namespace muster::controllers {
namespace {

// Not the job controller's own name, under which one write would replace the other in the queue.
constexpr const char* kMirrorFieldManager = "kueue-multikueue";

Errand statusErrand(const Original& original, std::optional<Json> patch) {
  return {.request = {.verb = kube::Verb::MergePatch,
                      .resource = original.kind,
                      .key = original.metadata.key,
                      .subresource = "status",
                      .fieldManager = kMirrorFieldManager},
          .body = [patch = std::move(patch)] { return patch; },
          .done =
              [observe = original.observe](const kube::Outcome& outcome) {
                if (outcome.kind == kube::Outcome::Kind::Done) observe(outcome.object);
              }};
}

}  // namespace

Shipper::Shipper(Context& context, WorkQueue& queue)
    : context_(context),
      queue_(queue),
      whole_(context),
      home_(context.scheduler, context.writer, queue, true) {}

void Shipper::clear(const Key& workload, const multikueue::Sight& sight, WorkerView& view) {
  std::vector<Errand> errands;
  for (const multikueue::RemotePtr& remote : sight.objects) {
    if (remote->metadata.deletionTimestamp) continue;
    errands.push_back(view.deletion(remote->kind, remote->metadata));
  }
  if (sight.copy) {
    const api::ObjectMeta& copy = sight.copy->metadata;
    if (!copy.deletionTimestamp) {
      errands.push_back(view.deletion(api::kWorkloads, copy));
    } else if (copy.hasFinalizer(api::kResourceInUseFinalizer)) {
      // The worker lets it go with its last pod, unless its controller is gone.
      const Time limit = *copy.deletionTimestamp + context_.config.multiKueue.workerLostTimeout;
      if (context_.scheduler.now() < limit) {
        queue_.addAt(workload, limit);
      } else {
        errands.push_back(view.patch(api::kWorkloads, copy, finalizerIntent(copy, false).body));
      }
    }
  }
  view.want(workload, std::move(errands));
}

void Shipper::offer(const Shipment& shipment, const multikueue::Sight& sight, WorkerView& view) {
  const api::Workload& workload = shipment.workload;
  const Key& key = workload.metadata.key;
  std::vector<Errand> errands;
  if (sight.copy) {
    addPriority(workload, *sight.copy, view, errands);
  } else if (!workload.status.clusterName && !isPaused(context_)) {
    errands.push_back(view.creation(api::kWorkloads, key, [&]() -> std::optional<Json> {
      const Json* whole = whole_.get(context_.cluster.workloads, workload.metadata, queue_, key);
      if (whole == nullptr) return std::nullopt;
      return multikueue::copyOfWorkload(*whole, {workload, context_.config.multiKueue.origin});
    }));
  }
  view.want(key, std::move(errands));
}

void Shipper::run(Shipment& shipment, const multikueue::Sight& sight, WorkerView& view) {
  const api::Workload& workload = shipment.workload;
  const api::Workload* copy = sight.copy.get();
  const bool admits = copy != nullptr && lifecycle::mayRun(*copy) &&
                      multikueue::isOfAttempt(copy->metadata, workload);
  std::vector<Errand> errands;
  if (admits) addPriority(workload, *copy, view, errands);
  std::unordered_map<Key, const multikueue::Remote*> unmatched;
  for (const auto& remote : sight.objects) unmatched.emplace(remote->metadata.key, remote.get());
  for (const Original& original : shipment.originals) {
    if (original.metadata.deletionTimestamp) continue;
    if (const auto found = unmatched.find(original.metadata.key); found != unmatched.end()) {
      if (!multikueue::standsFor(*found->second, original.metadata, workload)) continue;
      exchange(shipment, original, *found->second, view, errands);
      unmatched.erase(found);
    } else if (admits && !original.ended && copy->metadata.controller() == nullptr) {
      // A copy that has a controller has had its job, which is not made twice.
      errands.push_back(
          view.creation(original.kind, original.metadata.key, [&]() -> std::optional<Json> {
            const Json* whole = original.whole(whole_, queue_);
            if (whole == nullptr) return std::nullopt;
            return original.copy(*whole, {workload, context_.config.multiKueue.origin, copy});
          }));
    }
  }
  // With no original in sight, the cache may be late. The Workload ends if they are gone.
  for (const auto& remote : sight.objects) {
    if (!shipment.originals.empty() && unmatched.contains(remote->metadata.key) &&
        !remote->metadata.deletionTimestamp) {
      errands.push_back(view.deletion(remote->kind, remote->metadata));
    }
  }
  view.want(workload.metadata.key, std::move(errands));
}

void Shipper::addPriority(const api::Workload& workload, const api::Workload& copy,
                          WorkerView& view, std::vector<Errand>& errands) const {
  if (Json patch = multikueue::priorityPatch(workload, copy); !patch.is_null()) {
    errands.push_back(view.patch(api::kWorkloads, copy.metadata, std::move(patch)));
  }
}

void Shipper::exchange(Shipment& shipment, const Original& original,
                       const multikueue::Remote& remote, WorkerView& view,
                       std::vector<Errand>& errands) {
  if (original.ended) return;
  const std::string versions =
      original.metadata.resourceVersion.text() + "/" + remote.metadata.resourceVersion.text();
  const Json* whole = wholeUnlessSettled(shipment, original, versions);
  if (whole == nullptr) return;
  bool agree =
      !original.follows || wantStatus(shipment, original, *whole,
                                      mirroredStatus(at(*whole, "status"), remote), versions);
  Json fields = multikueue::forwardedFields(original.kind, *whole);
  if (!members(fields).empty() && serialize(fields) != remote.forwarded &&
      context_.config.gate("MultiKueueRemoteSpecSync")) {
    errands.push_back(view.patch(remote.kind, remote.metadata, std::move(fields)));
    agree = false;
  }
  if (agree) settled_[shipment.workload.metadata.key][original.metadata.uid] = versions;
}

const Json* Shipper::wholeUnlessSettled(Shipment& shipment, const Original& original,
                                        const std::string& versions) {
  if (settled_[shipment.workload.metadata.key][original.metadata.uid] == versions) return nullptr;
  const Json* whole = original.whole(whole_, queue_);
  // A write that is being refused keeps its count meanwhile.
  if (whole == nullptr) shipment.homeward.push_back(statusErrand(original, std::nullopt));
  return whole;
}

bool Shipper::wantStatus(Shipment& shipment, const Original& original, const Json& whole,
                         const Json& status, const std::string& versions) {
  const Json& stored = at(whole, "status");
  if (members(stored) == members(status)) return true;
  Json patch;
  ensure(patch, "status") = mergePatchBetween(members(stored), members(status));
  ensure(patch, "metadata", "resourceVersion") = original.metadata.resourceVersion.text();
  Errand& errand = shipment.homeward.emplace_back(statusErrand(original, std::move(patch)));
  // The server may drop fields that it does not know, and then the two never become equal.
  errand.done = [this, observe = std::move(errand.done), workload = shipment.workload.metadata.key,
                 uid = original.metadata.uid, sent = original.metadata.resourceVersion,
                 versions](const kube::Outcome& outcome) {
    observe(outcome);
    if (asText(at(outcome.object, "metadata", "resourceVersion")) == sent.text() &&
        settled_.contains(workload)) {
      settled_[workload][uid] = versions;
    }
  };
  return false;
}

void Shipper::finish(Shipment shipment) {
  const Key& key = shipment.workload.metadata.key;
  for (const Original& original : shipment.originals) {
    if (shipment.workload.status.clusterName || !original.outdated) continue;
    const std::string version = original.metadata.resourceVersion.text();
    const Json* whole = wholeUnlessSettled(shipment, original, version);
    if (whole != nullptr &&
        wantStatus(shipment, original, *whole,
                   multikueue::stoppedStatus(original.kind, at(*whole, "status")), version)) {
      settled_[key][original.metadata.uid] = version;
    }
  }
  home_.want(key, std::move(shipment.homeward));
}

void Shipper::forget(const Key& workload) {
  settled_.erase(workload);
  home_.want(workload, {});
}

}  // namespace muster::controllers
