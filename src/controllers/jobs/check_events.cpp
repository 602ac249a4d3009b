#include "controllers/jobs/check_events.h"

#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

// Without quota, a check has nothing to work on.
std::string pendingCheckMessages(const api::WorkloadStatus& status) {
  std::string text;
  if (!lifecycle::isReserved(status) || lifecycle::isEvicted(status)) return text;
  for (const api::AdmissionCheckState& check : status.admissionChecks) {
    if (check.state != api::CheckState::Pending || check.message.empty()) continue;
    text += (text.empty() ? "" : "; ") + check.name + ": " + check.message;
  }
  return text;
}

}  // namespace

void relayCheckMessages(Context& context) {
  context.cluster.workloads.onChange([&context](const WorkloadPtr& old, const WorkloadPtr& now) {
    if (!old || !now) return;
    std::string message = pendingCheckMessages(now->status);
    if (message.empty() || message == pendingCheckMessages(old->status)) return;
    const api::OwnerReference* owner = now->metadata.controller();
    const JobKind* kind = owner != nullptr ? context.cluster.kindOf(*owner) : nullptr;
    if (kind == nullptr) return;
    if (const JobPtr job = kind->cache.find({now->metadata.key.ns, owner->name})) {
      context.events.record(kind->adapter.resource(), job->metadata,
                            {"UpdatedAdmissionCheck", std::move(message)});
    }
  });
}

}  // namespace muster::controllers
