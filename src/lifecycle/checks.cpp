#include "lifecycle/checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "lifecycle/eviction.h"
#include "lifecycle/skipped_flavors.h"
#include "lifecycle/state.h"

namespace muster::lifecycle {
namespace {

bool applies(const api::AdmissionCheckRule& rule, const api::ClusterQueue& queue,
             const api::WorkloadStatus& status) {
  if (rule.onFlavors.empty()) return true;
  const auto listed = [&](const std::string& flavor) {
    return std::ranges::count(rule.onFlavors, flavor) > 0;
  };
  if (!isReserved(status)) {
    return std::ranges::all_of(queue.spec.resourceGroups, [&](const api::ResourceGroup& group) {
      return std::ranges::all_of(group.flavors, listed, &api::FlavorQuotas::name);
    });
  }
  for (const api::PodSetAssignment& assignment : status.admission->podSetAssignments) {
    for (const auto& [resource, flavor] : assignment.flavors) {
      if (listed(flavor)) return true;
    }
  }
  return false;
}

// Such as "quota-gate (no budget left), scan", or empty.
std::string checksIn(const api::WorkloadStatus& status, api::CheckState state) {
  std::string names;
  for (const api::AdmissionCheckState& check : status.admissionChecks) {
    if (check.state != state) continue;
    names += (names.empty() ? "" : ", ") + check.name;
    if (!check.message.empty()) names += " (" + check.message + ")";
  }
  return names;
}

void backOffForRetry(Draft& draft) {
  Time until = draft.now;
  for (const api::AdmissionCheckState& check : draft.status().admissionChecks) {
    if (check.state != api::CheckState::Retry || fallBack(draft, check.name)) continue;
    until = std::max(until, check.lastTransitionTime +
                                std::chrono::seconds(check.requeueAfterSeconds.value_or(0)));
  }
  if (until == draft.now) return;
  auto& state = draft.status().requeueState;
  if (!state) state.emplace();
  state->requeueAt = std::max(state->requeueAt.value_or(until), until);
}

const char* nameOf(api::CheckState state) {
  switch (state) {
    case api::CheckState::Ready: return "Ready";
    case api::CheckState::Retry: return "Retry";
    case api::CheckState::Rejected: return "Rejected";
    case api::CheckState::Pending: break;
  }
  return "Pending";
}

}  // namespace

void listChecks(Draft& draft) {
  const api::ClusterQueue* queue = draft.facts.clusterQueue;
  api::WorkloadStatus& status = draft.status();
  if (queue == nullptr || isAdmitted(status)) return;
  std::vector<std::string> wanted;
  for (const auto& rule : queue->spec.admissionChecksStrategy.admissionChecks) {
    if (applies(rule, *queue, status)) wanted.push_back(rule.name);
  }
  auto& checks = status.admissionChecks;
  std::erase_if(checks, [&](const api::AdmissionCheckState& check) {
    return std::ranges::count(wanted, check.name) == 0;
  });
  std::ranges::sort(wanted);
  for (const std::string& name : wanted) {
    if (std::ranges::count(checks, name, &api::AdmissionCheckState::name) == 0) {
      checks.push_back({.name = name, .lastTransitionTime = draft.now});
    }
  }
}

void takeAnswers(Draft& draft) {
  if (!isReserved(draft.status()) || isEvicted(draft.status())) return;
  auto& checks = draft.status().admissionChecks;
  for (api::AdmissionCheckState answer : draft.facts.answers) {
    const auto check = std::ranges::find(checks, answer.name, &api::AdmissionCheckState::name);
    if (check == checks.end() || check->state == api::CheckState::Retry ||
        check->state == api::CheckState::Rejected) {
      continue;
    }
    const bool moves = answer.state != check->state;
    shorten(answer.message);
    if (moves) {
      draft.tell("AdmissionCheckUpdated",
                 fmt::format("Admission check {} is now {}: {}", answer.name, nameOf(answer.state),
                             answer.message));
    }
    answer.lastTransitionTime = moves ? draft.now : check->lastTransitionTime;
    answer.retryCount = check->retryCount;
    *check = std::move(answer);
  }
}

void obeyChecks(Draft& draft) {
  if (const auto rejected = checksIn(draft.status(), api::CheckState::Rejected);
      !rejected.empty()) {
    const std::string message = "rejected by admission check " + rejected;
    draft.set(api::conditions::kDeactivationTarget, true, reasons::kAdmissionCheck, message);
    draft.tell("AdmissionCheckRejected", "Deactivating the Workload: " + message, true);
    return;
  }
  const std::string retrying = checksIn(draft.status(), api::CheckState::Retry);
  if (retrying.empty()) return;
  backOffForRetry(draft);
  if (isReserved(draft.status()) && !isEvicted(draft.status())) {
    evict(draft,
          {reasons::kAdmissionCheck, "A retry was asked for by admission check " + retrying});
  } else {
    resetChecks(draft);
  }
}

void resetChecks(Draft& draft) {
  for (api::AdmissionCheckState& check : draft.status().admissionChecks) {
    if (check.state == api::CheckState::Pending) continue;
    if (check.state == api::CheckState::Retry) check.retryCount = plusOne(check.retryCount);
    check = {.name = check.name,
             .lastTransitionTime = draft.now,
             .message = fmt::format("Reset after an eviction; it was {}", nameOf(check.state)),
             .retryCount = check.retryCount};
  }
}

}  // namespace muster::lifecycle
