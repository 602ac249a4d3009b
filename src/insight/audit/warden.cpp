#include "insight/audit/warden.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

namespace muster::insight {
namespace {

using RulesByQueue = std::map<std::string, Warden::Rules>;

bool isExempt(const WorkloadRecord& workload, const api::ReclaimPolicy& policy) {
  return std::ranges::any_of(policy.exempt, [&](const std::string& pattern) {
    const auto matches = [&](const std::string& name) {
      return fnmatch(pattern.c_str(), Key{workload.key.ns, name}.text().c_str(), 0) == 0;
    };
    return matches(workload.key.name) ||
           (!workload.owners.empty() && matches(workload.owners.front().name));
  });
}

// Queues of one pool can use each other's quota.
std::string poolOf(const RulesByQueue::value_type& queue) {
  return queue.second.cohort.empty() ? "queue " + queue.first : "cohort " + queue.second.cohort;
}

// What is asked for in each pool by Workloads that more quota could help.
std::map<std::string, Devices> demandByPool(const Report& report, const RulesByQueue& rules) {
  std::map<std::string, Devices> demand;
  for (const Verdict& verdict : report.workloads) {
    const WorkloadRecord& workload = *verdict.workload;
    if (verdict.state != State::Waiting || workload.reason != "Pending") continue;
    const auto local = report.queues.find({workload.key.ns, workload.queue});
    const auto queue =
        local == report.queues.end() ? rules.end() : rules.find(local->second.clusterQueue);
    if (queue != rules.end()) add(demand[poolOf(*queue)], workload.requested);
  }
  return demand;
}

}  // namespace

Warden::Round Warden::review(const Report& report, const Evidence& evidence,
                             const RulesByQueue& rules) {
  while (!actions_.empty() && evidence.now - actions_.front() >= std::chrono::hours(1))
    actions_.pop_front();
  auto demand = demandByPool(report, rules);
  std::map<Uid, File> kept;
  Round round;
  for (const Verdict& verdict : report.workloads) {
    const WorkloadRecord& workload = *verdict.workload;
    const auto queue = rules.find(workload.clusterQueue);
    if (workload.stage != WorkloadRecord::Stage::Admitted || queue == rules.end()) continue;
    const api::ReclaimPolicy& policy = queue->second.policy;
    if (!policy.enabled() || isExempt(workload, policy)) continue;

    File& file = kept[workload.uid];
    const auto old = files_.find(workload.uid);
    if (old != files_.end() && old->second.admitted == workload.since)
      file = std::move(old->second);
    file.admitted = workload.since;
    if (auto measure = findWaste(verdict, evidence, queue->second, file)) {
      const bool wanted =
          !policy.onlyWhileOthersWait || overlaps(verdict.held, demand[poolOf(*queue)]);
      pursue(*std::move(measure), verdict, policy, wanted, evidence.now, file, round);
    } else {
      file.told.clear();
      file.charged = false;
    }
  }
  files_ = std::move(kept);
  return round;
}

std::optional<Warden::Measure> Warden::findWaste(const Verdict& verdict, const Evidence& evidence,
                                                 const Rules& rules, File& file) const {
  const api::ReclaimPolicy& policy = rules.policy;
  if (verdict.state == State::Stray || verdict.state == State::Starting) {
    // Pods that have ended may be out of sight, so only what was watched counts.
    if (!file.podlessSince) file.podlessSince = evidence.now;
    const Duration podless = evidence.now - std::max(*file.podlessSince, verdict.since);
    if (!policy.strayAfter || podless < *policy.strayAfter || verdict.state != State::Stray)
      return std::nullopt;
    return Measure{
        verdict.workload, Measure::Kind::Report, State::Stray,
        fmt::format("it has held {} for {} with no running pod ({})", describe(verdict.held),
                    formatDuration(*policy.strayAfter), verdict.evidence)};
  }
  file.podlessSince.reset();
  if (!policy.idleAfter || rules.activity == nullptr ||
      (verdict.state != State::Running && verdict.state != State::Idle)) {
    return std::nullopt;
  }
  const Verdict byPolicy =
      judge(*verdict.workload, verdict.pods, {}, evidence, rules.activity, {.idle = policy.idle});
  if (byPolicy.state != State::Idle) return std::nullopt;
  return Measure{verdict.workload, Measure::Kind::Report, State::Idle,
                 fmt::format("it holds {}, and {}", describe(verdict.held), byPolicy.evidence)};
}

void Warden::pursue(Measure measure, const Verdict& verdict, const api::ReclaimPolicy& policy,
                    bool wanted, Time now, File& file, Round& round) {
  using Action = api::ReclaimPolicy::Action;
  const std::string_view serving = servingKindOf(verdict);
  const bool spared = !serving.empty() && std::ranges::count(policy.servingKinds, serving) == 0;
  const Action action = spared ? Action::Report : policy.action;
  const char* fate = action == Action::Requeue ? "requeued" : "deactivated";

  // A change of the policy or of the cause calls for a new warning.
  const std::string news =
      fmt::format("{} {}", nameOf(measure.cause), action == Action::Report ? "" : fate);
  if (file.told != news) {
    file.told = news;
    file.toldAt = now;
    if (action != Action::Report) {
      measure.kind = Measure::Kind::Warn;
      measure.message += fmt::format(". Unless that changes, it is {} after {}{}", fate,
                                     formatTime(now + policy.notice),
                                     policy.onlyWhileOthersWait ? ", once others wait" : "");
    }
    return round.measures.push_back(std::move(measure));
  }
  if (action == Action::Report || now - file.toldAt < policy.notice || !wanted) return;
  // An order that did not take effect is repeated at no further cost.
  if (!file.charged) {
    if (std::ssize(actions_) >= mostPerHour_) {
      ++round.deferred;
      return;
    }
    actions_.push_back(now);
    file.charged = true;
  }
  measure.kind = action == Action::Requeue ? Measure::Kind::Requeue : Measure::Kind::Deactivate;
  round.measures.push_back(std::move(measure));
}

std::string_view servingKindOf(const Verdict& verdict) {
  if (verdict.workload->owners.empty()) return {};
  const std::string& kind = verdict.workload->owners.front().kind;
  if (kind == "StatefulSet" || kind == "LeaderWorkerSet" || kind == "RayService") return kind;
  if (kind != "Pod") return {};
  for (const PodRecord* pod : verdict.pods) {
    if (pod->role->owner.kind == "ReplicaSet") return "Deployment";
    if (pod->role->serving) return kind;
  }
  return {};
}

}  // namespace muster::insight
