#include "insight/audit/plan.h"

#include <fmt/format.h>

#include <algorithm>

namespace muster::insight {
namespace {

// Deleting the Workload of a live job would only queue the job again.
void chooseRemedy(Remedy& remedy, const Verdict& verdict, const ReclaimOptions& options) {
  const WorkloadRecord& workload = *verdict.workload;
  if (!isWaste(verdict.state)) {
    remedy.remark = verdict.state == State::Unknown ? "there is no verdict" : "it wastes no quota";
  } else if (verdict.state == State::Idle && !options.idle) {
    remedy.remark = "left alone without --idle";
  } else if (!workload.active) {
    remedy.remark = "it is deactivated already, and its owner has not removed its pods";
  } else if (verdict.owner == OwnerState::Gone && !workload.deleted) {
    remedy.action = Remedy::Action::Delete;
  } else {
    remedy.action = Remedy::Action::Deactivate;
    const bool plainPods = !workload.owners.empty() && workload.owners.front().kind == "Pod";
    if (!workload.deleted) {
      remedy.remark = plainPods ? "its pods are deleted for good" : "spec.active=true resumes it";
    }
  }
}

}  // namespace

const char* nameOf(Remedy::Action action) {
  if (action == Remedy::Action::None) return "None";
  return action == Remedy::Action::Delete ? "Delete" : "Deactivate";
}

bool deservesMention(const Verdict& verdict, const Evidence& evidence) {
  return isWaste(verdict.state) || std::ranges::any_of(verdict.pods, [&](const PodRecord* pod) {
           return isStuck(*pod, evidence);
         });
}

Remedy remedyFor(const Verdict& verdict, const Evidence& evidence, const ReclaimOptions& options) {
  const WorkloadRecord& workload = *verdict.workload;
  Remedy remedy{workload.key,        workload.uid,  workload.version,
                ownerName(workload), verdict.state, verdict.evidence};
  chooseRemedy(remedy, verdict, options);
  if (remedy.action != Remedy::Action::None) remedy.frees = verdict.held;
  for (const PodRecord* pod : verdict.pods) {
    if (isStuck(*pod, evidence)) remedy.pods.push_back({pod->key.name, pod->uid});
  }
  if (remedy.pods.empty()) return remedy;
  if (!isWaste(verdict.state)) remedy.remark.clear();
  remedy.remark += fmt::format("{}{}", remedy.remark.empty() ? "" : "; ",
                               options.force ? "its stuck pods are deleted by force"
                                             : "its stuck pods stay without --force");
  if (!options.force) remedy.pods.clear();
  return remedy;
}

}  // namespace muster::insight
