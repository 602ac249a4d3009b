#include "insight/explain/explain.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/budget.h"
#include "api/well_known.h"
#include "insight/explain/changes.h"
#include "insight/explain/words.h"
#include "lifecycle/last_eviction.h"
#include "lifecycle/state.h"

namespace muster::insight::explain {
namespace {

namespace conditions = api::conditions;

constexpr std::size_t kMostHoldersNamed = 10;
constexpr const char* kUnknownBasis = "Unknown";

std::string stateOfWorkload(const api::Workload& workload, bool podsReady) {
  const api::WorkloadStatus& status = workload.status;
  if (lifecycle::isFinished(status)) return "Finished";
  if (workload.metadata.deletionTimestamp) return "Evicting";
  if (!lifecycle::isReserved(status)) return workload.spec.active ? "Waiting" : "Inactive";
  if (lifecycle::isEvicted(status) || !workload.spec.active) return "Evicting";
  if (!lifecycle::isAdmitted(status)) return "Provisioning";
  if (status.clusterName) return "Remote";
  return podsReady ? "Running" : "Starting";
}

Estimate estimateOfStart(const forecast::StartEstimate& ahead, Time now) {
  if (!ahead.start) return {.basis = kUnknownBasis};
  Estimate estimate{ahead.start, ahead.end};
  if (ahead.basis == forecast::Basis::History) {
    estimate.basis = "History";
    estimate.restsOn = "the jobs before it take as long as similar ones did";
  } else if (ahead.basis) {
    estimate.basis = "Limits";
    estimate.restsOn =
        ahead.basis == forecast::Basis::ActiveDeadline
            ? "the jobs before it run until their activeDeadlineSeconds or time limits"
            : "the jobs before it run until their time limits";
  } else if (*ahead.start > now) {
    estimate.basis = "Backoff";
    estimate.restsOn = "its room is still free when its back-off ends";
  } else {
    estimate.basis = "Now";
  }
  return estimate;
}

class Explainer {
 public:
  Explainer(Outlook& outlook, Explanation& out)
      : outlook_(outlook),
        picture_(outlook.picture()),
        workload_(*out.subject.workload),
        status_(workload_.status),
        out_(out) {}

  void run() {
    out_.state = stateOfWorkload(workload_, out_.subject.podsReady);
    out_.clusterQueue = outlook_.clusterQueueOf(workload_);
    out_.requests = outlook_.inquiry().resourcesOf(key());
    if (out_.state == "Waiting") {
      waiting();
    } else if (out_.state == "Provisioning") {
      provisioning();
    } else if (out_.state == "Starting" || out_.state == "Running" || out_.state == "Remote") {
      running();
    } else {
      stopped();
    }
    noteEviction();
  }

 private:
  const Key& key() const { return workload_.metadata.key; }

  void say(std::string reason, std::string message) {
    out_.reason = std::move(reason);
    out_.message = std::move(message);
  }

  void suggest(Change::By by, const char* type, std::string message) {
    out_.changes.push_back({by, type, std::move(message)});
  }

  // Null unless it is True. It also dates the state.
  const api::Condition* since(const char* type) {
    const api::Condition* condition = lifecycle::trueCondition(status_, type);
    if (condition != nullptr) out_.since = condition->lastTransitionTime;
    return condition;
  }

  void waiting() {
    if (since(conditions::kEvicted) == nullptr && out_.subject.submitted) {
      out_.since = workload_.metadata.creationTimestamp;
    }
    const std::vector<engine::PendingWorkload>& line = outlook_.lineOf(out_.clusterQueue);
    const auto place = std::ranges::find(line, key(), &engine::PendingWorkload::key);
    if (place != line.end()) out_.position = place->positionInClusterQueue + 1;
    out_.waiting = line.size();
    if (picture_.pause) return paused();

    const engine::Diagnosis diagnosis = outlook_.inquiry().diagnose(key());
    say(nameOf(diagnosis.constraint), describe(diagnosis, key(), out_.clusterQueue));
    out_.shortfalls = diagnosis.shortfalls;
    out_.holders = named(diagnosis.holders);
    if (const WorkloadPtr first = diagnosis.behind ? outlook_.find(*diagnosis.behind) : nullptr) {
      out_.behind = partyOf(*first, outlook_.clusterQueueOf(*first));
    }
    out_.changes = changesThatAdmit(outlook_, workload_, diagnosis);
    if (out_.reason == "Held") held();
    if (out_.reason == "Stopped") suggestRestart();
    if (out_.reason == "Queue") nameLocalQueues();
    if (out_.reason == "Budget") {
      suggest(Change::By::Administrator, "MoreBudget",
              fmt::format("Raise the budget in the annotation {} or {} of ClusterQueue {}",
                          api::annotations::kBudget, api::annotations::kLocalBudgets,
                          out_.clusterQueue));
    }
    estimateStart(diagnosis);
  }

  void paused() {
    say("Paused", api::waitingMessage(*picture_.pause));
    suggest(Change::By::Administrator, "Resume", "Run `muster pause off`");
    out_.estimate = {.basis = kUnknownBasis, .restsOn = "nothing starts during a pause"};
  }

  void held() {
    const std::string_view gates =
        lookup(workload_.metadata.annotations, api::annotations::kAdmissionGatedBy);
    if (!gates.empty()) {
      say("Gate", fmt::format("Admission is gated by {}", gates));
      return suggest(Change::By::User, "Ungate",
                     fmt::format("Have that controller take itself out of the annotation {}",
                                 api::annotations::kAdmissionGatedBy));
    }
    if (status_.requeueState && status_.requeueState->requeueAt) {
      return say("Backoff", "It backs off until " + formatTime(*status_.requeueState->requeueAt));
    }
    if (api::isConditionTrue(status_.conditions, "WaitingForReplacementPods")) {
      return say("Group", "Some pods of its group are gone, and must be created again");
    }
    say("Held", "muster is bringing its Workload into line with its job");
  }

  void suggestRestart() {
    const auto local = picture_.localQueues.find({key().ns, workload_.spec.queueName});
    const bool own = local != picture_.localQueues.end() &&
                     local->second->spec.stopPolicy != api::StopPolicy::None;
    suggest(Change::By::Administrator, "Restart",
            own ? fmt::format("Run `muster resume queue/{} -n {}`", local->first.name, key().ns)
                : fmt::format("Run `muster resume clusterqueue/{}`", out_.clusterQueue));
  }

  void nameLocalQueues() {
    constexpr std::size_t kMostNamed = 8;
    if (picture_.localQueues.contains({key().ns, workload_.spec.queueName})) return;
    std::vector<std::string> names;
    for (auto local = picture_.localQueues.lower_bound({key().ns, ""});
         local != picture_.localQueues.end() && local->first.ns == key().ns &&
         names.size() < kMostNamed;
         ++local) {
      names.push_back(local->first.name);
    }
    out_.message += names.empty() ? ". The namespace has no LocalQueue"
                                  : fmt::format(". The namespace has: {}", fmt::join(names, ", "));
  }

  void estimateStart(const engine::Diagnosis& diagnosis) {
    const forecast::StartEstimate ahead = outlook_.startOf(key());
    nameVictims(diagnosis.victims, ahead.preempts);
    Estimate& estimate = out_.estimate = estimateOfStart(ahead, picture_.now);
    if (!estimate.start) {
      estimate.restsOn = whyUnknown(diagnosis);
      return;
    }
    std::vector<std::string> ifs;
    if (!estimate.restsOn.empty()) ifs = {estimate.restsOn, "no new job gets ahead of it"};
    if (!out_.victims.first.empty()) {
      ifs.emplace_back("its victims stop at once");
    }
    const auto queue = picture_.clusterQueues.find(out_.clusterQueue);
    if (queue != picture_.clusterQueues.end() &&
        !queue->second->spec.admissionChecksStrategy.admissionChecks.empty()) {
      ifs.emplace_back("its admission checks pass at once");
    }
    if (ifs.size() > 1) ifs.back().insert(0, "and ");
    estimate.restsOn = fmt::to_string(fmt::join(ifs, ", "));
  }

  void nameVictims(std::vector<engine::Tenancy> victims, const std::vector<Key>& later) {
    for (const Key& victim : victims.empty() ? later : std::vector<Key>()) {
      const WorkloadPtr workload = outlook_.find(victim);
      if (!workload) continue;
      victims.push_back(
          {victim, outlook_.clusterQueueOf(*workload), outlook_.inquiry().resourcesOf(victim)});
    }
    // The victims of a preview leave only in its copy of the engine.
    for (engine::Tenancy& victim : victims) victim.leaving &= out_.subject.submitted;
    out_.victims = named(victims);
  }

  std::string whyUnknown(const engine::Diagnosis& diagnosis) {
    if (const auto turn = api::budgetHoldEnd(diagnosis.message)) {
      return fmt::format("it joins the line again at {}", formatTime(*turn));
    }
    if (outlook_.ranOutOfTime()) return "it is further back than a forecast reaches";
    if (diagnosis.holders.empty() && !diagnosis.behind) {
      return "the end of no job would let it in";
    }
    return "it waits for jobs that have no maximum execution time, no activeDeadlineSeconds and no "
           "similar job that has finished";
  }

  // Those that end first, and then those that hold most.
  Holders named(const std::vector<engine::Tenancy>& tenancies) {
    std::vector<Holder> all;
    all.reserve(tenancies.size());
    for (const engine::Tenancy& each : tenancies) {
      const WorkloadPtr workload = outlook_.find(each.workload);
      if (!workload) continue;
      all.push_back({partyOf(*workload, each.clusterQueue), each.holds,
                     each.leaving ? std::nullopt : outlook_.endOf(*workload), each.leaving});
    }
    const auto shown = static_cast<std::ptrdiff_t>(std::min(all.size(), kMostHoldersNamed));
    std::ranges::partial_sort(all, all.begin() + shown, {}, [](const Holder& each) {
      return std::tuple(!each.leaving, each.end.value_or(Time::max()),
                        each.holds.empty() ? 0 : -each.holds.rbegin()->second.approximate(),
                        each.party.workload);
    });
    const std::size_t more = all.size() - static_cast<std::size_t>(shown);
    all.resize(static_cast<std::size_t>(shown));
    return {std::move(all), more};
  }

  void provisioning() {
    since(conditions::kQuotaReserved);
    out_.estimate = {.basis = kUnknownBasis, .restsOn = "an admission check takes its own time"};
    std::vector<std::string> open;
    bool nodes = false;
    for (const api::AdmissionCheckState& check : status_.admissionChecks) {
      if (check.state == api::CheckState::Ready) continue;
      nodes = nodes || picture_.provisioningChecks.contains(check.name);
      open.push_back(check.name + (check.message.empty() ? "" : " (" + check.message + ")"));
    }
    if (!open.empty()) {
      return say(nodes ? "Machine" : "Check",
                 fmt::format("It has its quota, and waits for {}admission check {}",
                             nodes ? "nodes from " : "", fmt::join(open, " and ")));
    }
    if (picture_.pause) return paused();
    const api::Condition* why = api::findCondition(status_.conditions, conditions::kAdmitted);
    if (why != nullptr && why->reason == "PendingDelayedTopologyRequests") {
      return say("Topology", capitalized(why->message));
    }
    say("Fits", "It has its quota, and is being admitted");
    out_.estimate = {.start = picture_.now, .basis = "Now"};
  }

  void running() {
    since(conditions::kAdmitted);
    if (out_.state == "Remote") {
      say("Dispatched", whereItRuns());
    } else if (out_.state == "Running") {
      say("Admitted", "Nothing holds it back");
    } else {
      say("Pods", "It has its quota, and not all of its pods are ready");
    }
    out_.estimate.end = outlook_.endOf(workload_);
    if (out_.estimate.end) out_.estimate.restsOn = describe(outlook_.runTimeOf(workload_));
  }

  // The check's message also tells of a worker that is out of reach or refuses the job.
  std::string whereItRuns() const {
    const std::string sent = "Sent to " + *status_.clusterName;
    for (const api::AdmissionCheckState& check : status_.admissionChecks) {
      if (check.message.starts_with(sent) && check.message != sent) return check.message;
    }
    return fmt::format("It runs in the cluster {}{}", *status_.clusterName,
                       out_.subject.podsReady ? "" : ", and not all of its pods are ready");
  }

  void stopped() {
    if (const api::Condition* finished = since(conditions::kFinished)) {
      return say(finished->reason, finished->message);
    }
    since(conditions::kEvicted);
    if (workload_.metadata.deletionTimestamp) {
      out_.since = workload_.metadata.deletionTimestamp;
      return say("Deleted", "It is being deleted, and keeps any quota until its pods are gone");
    }
    if (workload_.spec.active) {
      out_.estimate = {.basis = kUnknownBasis, .restsOn = "it queues again once it has stopped"};
      return say("Evicted", "It keeps its quota until its pods are gone");
    }
    say("Deactivated", "Its Workload has spec.active set to false, and is in no line");
    if (!out_.subject.submitted) return;
    suggest(Change::By::Administrator, "Activate",
            fmt::format("Run `muster resume workload/{} -n {}`", key().name, key().ns));
  }

  void noteEviction() {
    const std::optional<lifecycle::PastEviction> past = lifecycle::lastEviction(status_);
    if (!past) return;
    Eviction& eviction = out_.eviction.emplace(Eviction{past->time, past->reason, past->message});
    for (const api::EvictionCount& each : status_.schedulingStats.evictions) {
      eviction.count += each.count;
    }
    if (!past->preemption) return;
    const lifecycle::Preemption& by = *past->preemption;
    eviction.message = describePreemption(by.reason);
    Party& party = eviction.preemptor.emplace(out_.subject.formerPreemptor.value_or(Party()));
    if (const WorkloadPtr preemptor = outlook_.find(by.preemptor)) {
      party = partyOf(*preemptor, outlook_.clusterQueueOf(*preemptor));
    } else if (const std::size_t slash = by.neighbour.find('/');
               party.workload.ns.empty() && slash != std::string::npos) {
      party = {{key().ns, ""}, by.neighbour.substr(0, slash), by.neighbour.substr(slash + 1)};
    }
    if (!by.clusterQueue.empty()) party.clusterQueue = by.clusterQueue;
  }

  Outlook& outlook_;
  const Picture& picture_;
  const api::Workload& workload_;
  const api::WorkloadStatus& status_;
  Explanation& out_;
};

}  // namespace

Explanation explainSubject(Outlook& outlook, Subject subject) {
  Explanation out{.subject = std::move(subject), .asOf = outlook.picture().now};
  if (!out.subject.workload) {
    out.state = out.subject.state;
    out.reason = out.subject.reason;
    out.message = out.subject.message;
    return out;
  }
  Explainer(outlook, out).run();
  if (!out.subject.submitted) out.state = "NotSubmitted";
  return out;
}

std::vector<Row> listEstimates(Outlook& outlook, const std::string& ns) {
  std::vector<Row> rows;
  std::unordered_map<Key, std::size_t> positions;
  std::set<std::string> linesRead;
  for (const WorkloadPtr& workload : outlook.picture().workloads) {
    const Key& key = workload->metadata.key;
    if ((!ns.empty() && key.ns != ns) || lifecycle::isFinished(workload->status)) continue;
    Row& row =
        rows.emplace_back(Row{workload, stateOfWorkload(*workload, outlook.arePodsReady(*workload)),
                              outlook.clusterQueueOf(*workload)});
    row.estimate.end = outlook.endOf(*workload);
    if (row.state == "Provisioning") row.estimate.basis = kUnknownBasis;
    if (row.state != "Waiting") continue;
    if (linesRead.insert(row.clusterQueue).second) {
      for (const engine::PendingWorkload& each : outlook.lineOf(row.clusterQueue)) {
        positions[each.key] = each.positionInClusterQueue + 1;
      }
    }
    if (const auto place = positions.find(key); place != positions.end()) {
      row.position = place->second;
    }
    outlook.estimateAll();
    row.estimate = estimateOfStart(outlook.startOf(key), outlook.picture().now);
  }
  return rows;
}

}  // namespace muster::insight::explain
