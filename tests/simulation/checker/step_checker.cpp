#include "tests/simulation/checker/step_checker.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "base/patch.h"
#include "tests/simulation/checker/placements.h"
#include "tests/simulation/checker/workloads.h"
#include "tests/simulation/world/administrator.h"

namespace muster::simulation {
namespace {

// News that is younger than this may have come after the decision and before the write left.
constexpr Duration kDecisionToSend = 5ms;

template <class... Args>
Violation broken(Invariant invariant, fmt::format_string<Args...> format, Args&&... args) {
  return {invariant, fmt::format(format, std::forward<Args>(args)...)};
}

// Whether a Job, as the start would leave it, runs no more than the admission and in its flavor.
bool startsAsAdmitted(const Json& job, const Object& workload) {
  const Json& admission = admissionOf(workload);
  const std::int64_t remaining =
      numberIn(at(job, "spec", "completions")) - numberIn(at(job, "status", "succeeded"));
  const Json& pool = at(job, "spec", "template", "spec", "nodeSelector", kPoolLabel);
  return std::min(numberIn(at(job, "spec", "parallelism")), remaining) <=
             admittedCount(admission) &&
         (admittedCount(admission) == 0 || asText(pool) == admittedFlavor(admission));
}

}  // namespace

StepChecker::StepChecker(Timeline& timeline, ModelServer& server)
    : timeline_(timeline), server_(server) {
  server_.onChange([this](const Change& change) { record(change); });
}

void StepChecker::record(const Change& change) {
  const Object& object = *change.after;
  quotas_.record(change);
  if (object.is(api::kWorkloads)) recordWorkload(change);
  if (object.is(api::kLeases) && asText(object.spec("holderIdentity")) != leader_) {
    leader_ = asText(object.spec("holderIdentity"));
    leaderSince_ = object.revision;
  }
  if (object.is(api::kPods) && !change.before) {
    const ObjectPtr job = server_.find(object.meta.controller()->uid);
    if (!job || job->deleting() || isTrue(job->spec("suspend")))
      stragglers_.insert(object.meta.uid);
  }
  if (object.is(api::kJobs) && change.user.starts_with("muster") &&
      isTrue(change.before->spec("suspend")) && !isTrue(object.spec("suspend"))) {
    const ObjectPtr workload = workloadOf(server_, object.meta.uid);
    if (workload && grants_.contains(workload->meta.uid))
      grants_[workload->meta.uid].started = true;
  }
}

void StepChecker::recordWorkload(const Change& change) {
  const Object& workload = *change.after;
  workloadChanges_[jobUidOf(workload)].push_back(workload.revision);
  if (admissionOf(workload).is_null() || change.removed) {
    grants_.erase(workload.meta.uid);
  } else if (admissionOf(*change.before).is_null()) {
    Grant& grant = grants_[workload.meta.uid] = {change.user, workload.revision};
    for (const Offer& offer : offers_) {
      if (offer.workload == change.before && offer.sender == change.user) {
        grant.informedUpTo = offer.informed ? std::optional(offer.sentAt) : std::nullopt;
        break;
      }
    }
  }
}

Time StepChecker::decisionTime() const {
  return timeline_.now() - kDecisionToSend;
}

// A leader must have read all that happened before it took the Lease.
bool StepChecker::knows(const Connection& sender, const api::Resource& resource,
                        Revision revision) const {
  return revision < leaderSince_ ||
         revision <= sender.watches().toldOf(resource, decisionTime()).value_or(0);
}

ObjectPtr StepChecker::targetOf(const kube::Request& request, const Json& body) const {
  const char* holder = request.verb == kube::Verb::Delete ? "preconditions" : "metadata";
  const std::string version(asText(at(body, holder, "resourceVersion")));
  if (version.empty()) return server_.find(request.resource, request.key);
  return server_.changeAt(std::stoull(version)).after;
}

Finding StepChecker::judge(const Connection& sender, const CallPtr& call) {
  const kube::Request& request = call->request;
  if (!isWrite(request) || request.resource == api::kLeases) return {};
  if (sender.user() != leader_) {
    return broken(Invariant::OnlyTheLeaderWrites, "{} sends {} while \"{}\" holds the Lease",
                  sender.user(), describe(request), leader_);
  }
  if (request.verb == kube::Verb::Create || request.resource == api::kEvents) return {};
  Attempt attempt{sender, call, *parseJson(request.body.empty() ? "{}" : request.body)};
  attempt.target = targetOf(request, attempt.body);
  if (request.verb == kube::Verb::Delete) return judgeDelete(attempt);
  if (!attempt.target) return {};
  if (request.resource == api::kWorkloads) return judgeWorkloadWrite(attempt);
  const bool starts =
      request.resource == api::kJobs && at(attempt.body, "spec", "suspend") == false;
  return starts ? judgeStart(attempt) : std::nullopt;
}

// A live pod that muster started under the Workload's admission, or null.
ObjectPtr StepChecker::podThatHoldsQuota(const Connection& sender, const Object& workload) const {
  const auto grant = grants_.find(workload.meta.uid);
  if (grant == grants_.end() || !grant->second.started) return nullptr;
  for (const ObjectPtr& pod : livePodsOf(server_, jobUidOf(workload), timeline_.now())) {
    const bool excused =
        stragglers_.contains(pod->meta.uid) && !knows(sender, api::kPods, pod->created);
    const bool marked = pod->meta.annotations.contains(api::annotations::kWorkload);
    if (marked && pod->created > grant->second.landedAt && !excused) return pod;
  }
  return nullptr;
}

Finding StepChecker::judgeWorkloadWrite(const Attempt& attempt) {
  const Object& workload = *attempt.target;
  const bool toStatus = attempt.call->request.subresource == "status";
  Json admission = at(attempt.body, "status", "admission");
  if (attempt.call->request.verb == kube::Verb::MergePatch) {
    Json patched = workload.json;
    applyMergePatch(patched, attempt.body);
    admission = at(patched, "status", "admission");
  }
  if (toStatus && !admission.is_null() && !isRelocation(admissionOf(workload), admission)) {
    return judgeAdmission(attempt, admission);
  }
  // Either write erases the only record of the charge.
  const JsonObject& metadata = members(at(attempt.body, "metadata"));
  const bool releases =
      toStatus ? admission.is_null()
               : metadata.contains("finalizers") && items(metadata.at("finalizers")).empty();
  if (!releases || server_.find(workload.meta.uid) != attempt.target) return {};
  const ObjectPtr pod = podThatHoldsQuota(attempt.sender, workload);
  if (!pod) return {};
  return broken(Invariant::PodsHoldQuota, "{} gives up its quota while {} is live",
                workload.title(), pod->title());
}

// The least that the sender's ledger must hold: what is stored, but for a former leader's late
// admission that it has not been told of, and its own admissions that can still land.
std::vector<Charge> StepChecker::chargesKnownTo(const Connection& sender, const Key& except) const {
  std::map<Key, Charge> charges;
  for (const auto& [uid, grant] : grants_) {
    const ObjectPtr workload = server_.find(uid);
    if (holdsQuota(*workload) &&
        (grant.by == sender.user() || knows(sender, api::kWorkloads, grant.landedAt))) {
      charges[workload->meta.key] = chargeOf(*workload, admissionOf(*workload));
    }
  }
  for (const Offer& offer : offers_) {
    if (offer.sender == sender.user() && !offer.call->refused &&
        server_.find(offer.workload->meta.uid) == offer.workload) {
      charges[offer.workload->meta.key] = chargeOf(*offer.workload, offer.admission);
    }
  }
  charges.erase(except);
  std::vector<Charge> all;
  all.reserve(charges.size());
  for (auto& [key, charge] : charges) all.push_back(std::move(charge));
  return all;
}

// Finished and deleted Workloads whose pods are still live.
std::vector<Charge> StepChecker::chargesOfLeavers(const Connection& sender) const {
  std::vector<Charge> charges;
  for (const auto& [uid, grant] : grants_) {
    const ObjectPtr workload = server_.find(uid);
    if (!holdsQuota(*workload) && workload->meta.hasFinalizer(api::kResourceInUseFinalizer) &&
        podThatHoldsQuota(sender, *workload)) {
      charges.push_back(chargeOf(*workload, admissionOf(*workload)));
    }
  }
  return charges;
}

Finding StepChecker::judgeAdmission(const Attempt& attempt, const Json& admission) {
  const Connection& sender = attempt.sender;
  const Object& workload = *attempt.target;
  if (at(attempt.body, "metadata", "resourceVersion").is_null() ||
      !admissionOf(workload).is_null() || hasCondition(workload.json, "Finished")) {
    return broken(Invariant::CompletesOnce, "{} can be admitted a second time", workload.title());
  }
  const bool repeated = std::any_of(offers_.begin(), offers_.end(), [&](const Offer& offer) {
    return offer.sender == sender.user() && offer.workload == attempt.target &&
           offer.admission == admission && !offer.call->refused;
  });
  offers_.push_back({sender.user(), attempt.call, attempt.target, admission,
                     quotas_.allKnown(sender.watches(), decisionTime()), server_.revision()});
  // The repeat of an unknown write adds nothing to what may land, nor does a write that cannot.
  if (repeated || server_.find(workload.meta.uid) != attempt.target) return {};

  const Charge charge = chargeOf(workload, admission);
  std::vector<Charge> others = chargesKnownTo(sender, workload.meta.key);
  const auto fits = [&](QuotaTree& tree) {
    for (const Charge& other : others) tree.add(other);
    return tree.fits(charge);
  };
  if (!quotas_.anyTree(sender.watches(), decisionTime(), fits)) {
    return broken(Invariant::WithinLimits, "the admission of {} passes a limit of {}",
                  workload.title(), charge.queue);
  }
  const std::vector<Charge> leavers = chargesOfLeavers(sender);
  others.insert(others.end(), leavers.begin(), leavers.end());
  if (leavers.empty() || quotas_.anyTree(sender.watches(), decisionTime(), fits)) return {};
  return broken(Invariant::PodsHoldQuota, "{} is given quota that a stopped Job's pods still use",
                workload.title());
}

Finding StepChecker::judgeStart(const Attempt& attempt) const {
  const Object& job = *attempt.target;
  if (hasEnded(job)) return broken(Invariant::CompletesOnce, "{} is started again", job.title());
  Json started = job.json;
  applyMergePatch(started, attempt.body);
  static const std::vector<Revision> kNone;
  const auto found = workloadChanges_.find(job.meta.uid);
  const std::vector<Revision>& changes = found == workloadChanges_.end() ? kNone : found->second;
  // Any version will do, back to the last that the sender must have seen.
  for (auto revision = changes.rbegin(); revision != changes.rend(); ++revision) {
    const Change& change = server_.changeAt(*revision);
    if (!change.removed && clearedToRun(*change.after) &&
        startsAsAdmitted(started, *change.after)) {
      return revision == changes.rbegin() ? judgeOvercommit(*change.after) : std::nullopt;
    }
    if (knows(attempt.sender, api::kWorkloads, *revision)) break;
  }
  return broken(Invariant::StartsOnlyAdmitted, "{} is started with no admission that covers it",
                job.title());
}

// Two leaders can each admit within their own ledger. No more than fits may then start.
Finding StepChecker::judgeOvercommit(const Object& workload) const {
  const Grant& own = grants_.at(workload.meta.uid);
  // An edit of quota takes nothing from a Workload that is already admitted.
  if (own.started || own.informedUpTo.value_or(0) < quotas_.lastEdit()) return {};
  std::vector<ObjectPtr> definitions = server_.all(api::kClusterQueues);
  for (const ObjectPtr& cohort : server_.all(api::kCohorts)) definitions.push_back(cohort);
  QuotaTree tree(definitions);
  for (const auto& [uid, grant] : grants_) {
    const ObjectPtr other = server_.find(uid);
    if (grant.started && holdsQuota(*other)) tree.add(chargeOf(*other, admissionOf(*other)));
  }
  if (tree.fits(chargeOf(workload, admissionOf(workload)))) return {};
  return broken(Invariant::StartsOnlyAdmitted, "{} is started on quota that others run on",
                workload.title());
}

Finding StepChecker::judgeDelete(const Attempt& attempt) const {
  const std::string what = describe(attempt.call->request);
  if (asText(at(attempt.body, "preconditions", "uid")).empty()) {
    return broken(Invariant::DeletesAreGuarded, "{} has no UID precondition", what);
  }
  for (const api::Resource& kind : {api::kJobs, api::kWorkloads, api::kPods}) {
    if (attempt.sender.watches().toldOf(kind, timeline_.now()).value_or(0) < leaderSince_) {
      return broken(Invariant::DeletesAreGuarded, "{} comes before this leader has read the {}",
                    what, kind.plural);
    }
  }
  if (attempt.call->request.resource == api::kWorkloads) return {};
  // A pod that has lost its place, and has not started.
  if (attempt.call->request.resource == api::kPods && attempt.target &&
      attempt.target->spec("nodeName").is_null()) {
    return {};
  }
  return broken(Invariant::CompletesOnce, "{}, which nothing asks for", what);
}

}  // namespace muster::simulation
