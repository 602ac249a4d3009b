#include "multikueue/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "lifecycle/state.h"
#include "multikueue/dispatchers.h"

namespace muster::multikueue {
namespace {

using api::CheckState;

// Before a job that a worker could not start is offered again.
constexpr std::int32_t kPauseAfterFailureSeconds = 60;

bool endedByItself(const api::Condition* finished) {
  return finished != nullptr && (finished->reason == "Succeeded" || finished->reason == "Failed");
}

const api::Condition* conditionOf(const api::Workload& workload, const char* type) {
  return lifecycle::trueCondition(workload.status, type);
}

// When it lost its right to run, if it has.
std::optional<Time> leavingSince(const api::Workload& workload) {
  for (const char* type : {api::conditions::kEvicted, api::conditions::kFinished}) {
    if (const api::Condition* found = conditionOf(workload, type)) return found->lastTransitionTime;
  }
  return workload.metadata.deletionTimestamp;
}

std::string standingOn(const Sight& sight) {
  if (!sight.connected) {
    return sight.cluster + (sight.lostSince ? " (not connected: " + sight.trouble + ")" : "");
  }
  std::string detail = sight.trouble;
  if (detail.empty() && sight.copy) {
    const api::WorkloadStatus& status = sight.copy->status;
    const api::Condition* quota =
        api::findCondition(status.conditions, api::conditions::kQuotaReserved);
    if (quota != nullptr && !quota->isTrue()) detail = quota->message;
    for (const api::AdmissionCheckState& check : status.admissionChecks) {
      if (!detail.empty() || check.state == CheckState::Ready || !status.admission) continue;
      detail = "waits for the check " + check.name;
    }
  }
  return detail.empty() ? sight.cluster : fmt::format("{} ({})", sight.cluster, detail);
}

class Planner {
 public:
  explicit Planner(const Case& given)
      : given_(given),
        workload_(given.workload),
        timeout_(given.config.multiKueue.workerLostTimeout),
        plan_{.orders = std::vector(given.sights.size(), Order::Nothing)} {}

  Plan plan() && {
    const api::WorkloadStatus& status = workload_.status;
    if (!lifecycle::isReserved(status)) return std::move(plan_);
    const Sight* named = status.clusterName ? given_.sightOf(*status.clusterName) : nullptr;
    if (const auto since = leavingSince(workload_)) {
      if (named != nullptr) awaitDeparture(*named, *since);
    } else if (named != nullptr) {
      follow(*named);
    } else if (lifecycle::isAdmitted(status)) {
      retry("It is admitted, and no worker is named");
    } else if (!given_.subject.unfit.empty()) {
      answer(CheckState::Rejected, given_.subject.unfit);
    } else if (workload_.spec.active) {
      // Otherwise its copy would be inactive too, and it may be activated before its eviction.
      offer();
    }
    return std::move(plan_);
  }

 private:
  void answer(CheckState state, std::string message) {
    plan_.dispatch.answer = {
        .name = given_.check.name, .state = state, .message = std::move(message)};
  }

  void retry(std::string why, std::optional<std::int32_t> pauseSeconds = {}) {
    answer(CheckState::Retry, std::move(why));
    plan_.dispatch.answer->requeueAfterSeconds = pauseSeconds;
  }

  void order(const Sight& sight, Order what) { plan_.orders[&sight - given_.sights.data()] = what; }

  bool reached(Time moment) {
    if (given_.now >= moment) return true;
    plan_.lookAgain = std::min(plan_.lookAgain.value_or(moment), moment);
    return false;
  }

  bool isGivenUp(const Sight& sight) {
    return sight.lostSince && reached(*sight.lostSince + timeout_);
  }

  bool hasCurrentCopy(const Sight& sight) const {
    return sight.copy && !sight.copy->metadata.deletionTimestamp &&
           isOfAttempt(sight.copy->metadata, workload_);
  }

  // The worker keeps the copy for as long as a pod lives, so quota follows the pods there too.
  void awaitDeparture(const Sight& sight, Time since) {
    if (endedByItself(conditionOf(workload_, api::conditions::kFinished))) return;
    const bool mayRemain =
        sight.connected ? sight.copy || !sight.objects.empty() : !isGivenUp(sight);
    plan_.dispatch.occupies = mayRemain && !reached(since + timeout_);
  }

  void follow(const Sight& sight) {
    // Until an eviction is stored, the job stays as it is.
    order(sight, lifecycle::isAdmitted(workload_.status) ? Order::Run : Order::Offer);
    if (given_.subject.keepsOwnStatus) plan_.dispatch.podsReady = podsAreReady(sight);
    const std::string& cluster = sight.cluster;
    if (given_.subject.follows && *given_.subject.follows != cluster) {
      return retry("The first group no longer runs on " + cluster);
    }
    if (sight.connected) return followCopy(sight);
    if (!sight.lostSince) return;
    if (isGivenUp(sight)) {
      return retry(fmt::format("{} has been out of reach for {}: {}", cluster,
                               formatDuration(timeout_), sight.trouble));
    }
    answer(CheckState::Ready,
           fmt::format("Sent to {}, which is out of reach ({}); it queues again at {}", cluster,
                       sight.trouble, formatTime(*sight.lostSince + timeout_)));
  }

  void followCopy(const Sight& sight) {
    const std::string& cluster = sight.cluster;
    if (!hasCurrentCopy(sight)) return retry("Its Workload on " + cluster + " is gone");
    const api::Workload& copy = *sight.copy;
    if (const api::Condition* finished = conditionOf(copy, api::conditions::kFinished)) {
      const std::string message = fmt::format("On {}: {}", cluster, finished->message);
      // The job's own status brings the end, unless it cannot be written.
      if (finished->reason == "FailedToStart" ||
          (endedByItself(finished) && given_.statusRefused)) {
        plan_.dispatch.ending = {finished->reason, message};
      } else if (!endedByItself(finished)) {
        retry(message, finished->reason == "OutOfSync" ? kPauseAfterFailureSeconds : 0);
      }
    } else if (!lifecycle::mayRun(copy)) {
      retry(fmt::format("Evicted on {}: {}", cluster, lifecycle::whyStopped(&copy)));
    } else if (sight.refuses && sight.objects.empty()) {
      retry(fmt::format("{} refuses the job: {}", cluster, sight.trouble),
            kPauseAfterFailureSeconds);
    } else {
      answer(CheckState::Ready, "Sent to " + standingOn(sight));
    }
  }

  bool podsAreReady(const Sight& sight) const {
    if (!sight.connected || !sight.copy) {
      return api::isConditionTrue(workload_.status.conditions, api::conditions::kPodsReady);
    }
    // A worker that does not wait for pods has no such condition.
    const api::Condition* ready =
        api::findCondition(sight.copy->status.conditions, api::conditions::kPodsReady);
    return ready == nullptr || ready->isTrue();
  }

  // Whether all that the worker holds, if anything, is a copy that no job has used.
  bool isClean(const Sight& sight) const {
    if (!sight.objects.empty()) return false;
    if (!sight.copy) return true;
    const api::WorkloadStatus& status = sight.copy->status;
    return hasCurrentCopy(sight) && isOfReservation(sight.copy->metadata, workload_) &&
           sight.copy->metadata.ownerReferences.empty() && !lifecycle::isFinished(status) &&
           !(lifecycle::isEvicted(status) && lifecycle::isReserved(status));
  }

  // Nothing activates a copy that a worker's check has rejected, so after a pause it is replaced.
  bool isSpent(const Sight& sight) {
    if (!sight.copy || sight.copy->spec.active) return false;
    const std::optional<Time> since = leavingSince(*sight.copy);
    return since && reached(*since + std::chrono::seconds(kPauseAfterFailureSeconds));
  }

  // The earliest admission wins, and of equal ones the worker that is listed first.
  const Sight* winnerAmong(const std::vector<const Sight*>& offered) const {
    const Sight* winner = nullptr;
    const auto admittedAt = [](const Sight* sight) {
      return conditionOf(*sight->copy, api::conditions::kAdmitted)->lastTransitionTime;
    };
    for (const Sight* sight : offered) {
      if (sight->connected && isClean(*sight) && sight->copy && lifecycle::mayRun(*sight->copy) &&
          std::ranges::count(workload_.status.nominatedClusterNames, sight->cluster) > 0 &&
          (winner == nullptr || admittedAt(sight) < admittedAt(winner))) {
        winner = sight;
      }
    }
    return winner;
  }

  void offer() {
    const auto isOpen = [&](const api::AdmissionCheckState& check) {
      return check.name != given_.check.name && check.state != CheckState::Ready;
    };
    if (std::ranges::any_of(workload_.status.admissionChecks, isOpen)) {
      return answer(CheckState::Pending,
                    "It is offered to workers once the other checks are Ready");
    }
    const Nominations nominations = nominate(given_);
    if (!nominations.outside) plan_.dispatch.nominated = nominations.clusters;
    plan_.lookAgain = nominations.nextRound;
    std::vector<const Sight*> offered;
    std::vector<std::string> standings;
    for (const std::string& cluster : nominations.clusters) {
      const Sight* sight = given_.sightOf(cluster);
      if (sight == nullptr) continue;
      offered.push_back(sight);
      standings.push_back(standingOn(*sight));
      if (isClean(*sight) && !isSpent(*sight)) order(*sight, Order::Offer);
    }
    if (const Sight* winner = given_.subject.kind != nullptr ? winnerAmong(offered) : nullptr) {
      plan_.dispatch.winner = winner->cluster;
      return answer(CheckState::Ready, "Sent to " + winner->cluster);
    }
    answer(CheckState::Pending, standings.empty()
                                    ? whyUnoffered(nominations)
                                    : fmt::format("Offered to {}", fmt::join(standings, "; ")));
  }

  std::string whyUnoffered(const Nominations& nominations) const {
    if (given_.subject.follows) return "It waits for the first group to find a worker";
    if (!nominations.outside) return "The check has no worker that can be reached";
    return fmt::format("It waits for {} to nominate one of the check's workers",
                       given_.config.multiKueue.dispatcherName);
  }

  const Case& given_;
  const api::Workload& workload_;
  const Duration timeout_;
  Plan plan_;
};

}  // namespace

const Sight* Case::sightOf(const std::string& cluster) const {
  const auto found = std::ranges::find(sights, cluster, &Sight::cluster);
  return found == sights.end() ? nullptr : &*found;
}

Plan planFor(const Case& given) {
  return Planner(given).plan();
}

}  // namespace muster::multikueue
