#include "controllers/provisioning/provisioning_controller.h"

#include <algorithm>

#include "api/codec.h"
#include "controllers/provisioning/check_setup.h"
#include "lifecycle/state.h"
#include "net/log.h"

namespace muster::controllers {
namespace {

std::optional<Key> workloadBehind(const api::ProvisioningRequest& request) {
  const api::OwnerReference* owner = request.metadata.controller();
  if (owner == nullptr || owner->kind != api::kWorkloads.kind ||
      !owner->apiVersion.starts_with(api::kWorkloads.group + "/")) {
    return std::nullopt;
  }
  return Key{request.metadata.key.ns, owner->name};
}

ResourceList defaultRequestsIn(const std::string& ns, const Cluster& cluster) {
  ResourceList defaults;
  cluster.limitRanges.forEachIn(ns, [&](const api::LimitRange& range) {
    for (const api::LimitRangeItem& item : range.spec.limits) {
      if (item.type == "Container")
        defaults.insert(item.defaultRequest.begin(), item.defaultRequest.end());
    }
  });
  return defaults;
}

}  // namespace

provisioning::Case ProvisioningController::OwnCheck::caseOf(const api::Workload& workload) const {
  return {workload, state, (*config)->spec, options ? *options : provisioning::CheckOptions()};
}

bool ProvisioningController::OwnCheck::lacksRequest(const api::Workload& workload) const {
  if (!config || !options || state.state != api::CheckState::Pending ||
      lifecycle::isAdmitted(workload.status)) {
    return false;
  }
  const provisioning::Case asked = caseOf(workload);
  return request ? !follower && needsFollower(asked, *request) : !neededPodSets(asked).empty();
}

ProvisioningController::ProvisioningController(Context& context, kube::ApiServer& server,
                                               std::function<void(const Key&)> revisit)
    : context_(context),
      revisit_(std::move(revisit)),
      requests_(context.scheduler, server, api::kProvisioningRequests,
                api::read<api::ProvisioningRequest>,
                {.labelSelector = std::string(api::provisioning::kManagedLabel) + "=true"}),
      byWorkload_(requests_.addIndex([](const api::ProvisioningRequest& request) {
        const auto workload = workloadBehind(request);
        return workload ? std::vector{workload->text()} : std::vector<std::string>();
      })),
      workloadQueue_(context.scheduler, context.wake),
      requestQueue_(context.scheduler, context.wake),
      writer_(context, requests_, requestQueue_),
      courier_(context.writer) {
  const auto noteRules = [this](const auto&, const auto&) {
    rulesChanged_ = true;
    context_.wake();
  };
  context.cluster.admissionChecks.onChange(noteRules);
  context.cluster.provisioningConfigs.onChange(noteRules);
  context.cluster.workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr& after) {
    if (watching_) workloadQueue_.add((after ? after : before)->metadata.key);
  });
  requests_.onChange([this](const RequestPtr& before, const RequestPtr& after) {
    if (!after) writer_.forget(before->metadata.key);
    for (const RequestPtr& request : {before, after}) {
      if (const auto key = request ? workloadBehind(*request) : std::nullopt)
        workloadQueue_.add(*key);
    }
  });
}

void ProvisioningController::watchIfUsed() {
  context_.cluster.admissionChecks.forEach([this](const api::AdmissionCheck& check) {
    if (!asksForNodes(check) || std::exchange(watching_, true)) return;
    requests_.refresh([this] {
      rulesChanged_ = true;
      context_.wake();
    });
  });
}

void ProvisioningController::reconcileWaiting() {
  if (std::exchange(rulesChanged_, false)) {
    watchIfUsed();
    if (!watching_) return;
    context_.cluster.workloads.forEach([this](const api::Workload& workload) {
      if (provisioning::wantsNodes(workload)) workloadQueue_.add(workload.metadata.key);
    });
  }
  for (const Key& key : requestQueue_.take()) {
    const RequestPtr request = requests_.find(key);
    if (!request) {
      writer_.forget(key);
    } else if (const auto workload = workloadBehind(*request)) {
      workloadQueue_.add(*workload);
    }
  }
  for (const Key& key : workloadQueue_.take()) reconcile(key);
}

std::vector<ProvisioningController::OwnCheck> ProvisioningController::ownChecks(
    const api::Workload& workload) const {
  std::vector<OwnCheck> own;
  if (workload.status.admissionChecks.empty() || !provisioning::wantsNodes(workload)) return own;
  for (const api::AdmissionCheckState& state : workload.status.admissionChecks) {
    const auto check = context_.cluster.admissionChecks.find({"", state.name});
    if (!check || !asksForNodes(*check)) continue;
    OwnCheck found{state, provisioningConfigOf(*check, context_.cluster),
                   provisioning::optionsOf(*check, context_.config.settings.autoscaler.mode)};
    const std::string& ns = workload.metadata.key.ns;
    if (found.config) {
      const provisioning::Case asked = found.caseOf(workload);
      RequestPtr request = requests_.find({ns, requestName(asked)});
      if (request && isCurrent(*request, asked)) found.request = std::move(request);
    }
    if (found.request) {
      RequestPtr next = requests_.find({ns, provisioning::followerName(*found.request)});
      if (next && provisioning::follows(*next, *found.request)) found.follower = std::move(next);
    }
    own.push_back(std::move(found));
  }
  return own;
}

std::vector<api::AdmissionCheckState> ProvisioningController::answersFor(
    const api::Workload& workload) const {
  std::vector<api::AdmissionCheckState> answers;
  for (const OwnCheck& check : ownChecks(workload)) {
    std::optional<api::AdmissionCheckState> answer;
    // A job that runs must still hear of a failure.
    if (check.config && (check.options || lifecycle::isAdmitted(workload.status))) {
      answer = provisioning::answer(check.caseOf(workload), check.request.get(),
                                    context_.scheduler.now(), check.follower.get());
    }
    if (answer) {
      answers.push_back(*std::move(answer));
    } else if (std::string obstacle = obstacleTo(workload, check); !obstacle.empty()) {
      answers.push_back({.name = check.state.name, .message = std::move(obstacle)});
    }
  }
  return answers;
}

// Why the check has no request to wait for, or empty.
std::string ProvisioningController::obstacleTo(const api::Workload& workload,
                                               const OwnCheck& check) const {
  if (lifecycle::isAdmitted(workload.status)) return {};
  if (!check.config) return "The check is not active: " + check.config.error().message;
  if (!check.options) return "The check is not active: " + check.options.error().message;
  if (!check.lacksRequest(workload)) return {};
  if (!requests_.lastFailure().empty()) {
    return "Cannot watch ProvisioningRequests: " + requests_.lastFailure();
  }
  const auto errands = errands_.find(workload.metadata.key);
  const bool failed = errands != errands_.end() && errands->second.failedCheck == check.state.name;
  return failed ? errands->second.failure : "";
}

void ProvisioningController::reconcile(const Key& key) {
  const WorkloadPtr workload = context_.cluster.workloads.find(key);
  const std::vector<OwnCheck> checks = workload ? ownChecks(*workload) : std::vector<OwnCheck>();
  if (!checks.empty()) revisit_(key);
  if (!requests_.synced()) {
    // Nothing tells of a list that fails.
    if (!checks.empty()) workloadQueue_.addAfter(key, std::chrono::seconds(2));
    return;
  }
  if (const auto known = errands_.find(key); known != errands_.end()) {
    // A deletion could replace the errand's queued write. The key comes back when it has ended.
    if (known->second.running) return;
    if (checks.empty()) errands_.erase(known);
  }
  deleteAllBut(key, checks);
  const Time now = context_.scheduler.now();
  for (const OwnCheck& check : checks) {
    if (!check.config || !check.options) continue;
    runErrand(workload, check);
    const auto lookAgain = [&](const RequestPtr& request, Duration age) {
      if (!request || request->metadata.creationTimestamp + age <= now) return;
      workloadQueue_.addAt(key, request->metadata.creationTimestamp + age);
    };
    lookAgain(check.request, provisioning::kPatienceForAcceptance);
    lookAgain(check.follower, provisioning::kPatienceForAcceptance);
    if (check.options->timeout) lookAgain(check.request, *check.options->timeout);
  }
}

void ProvisioningController::deleteAllBut(const Key& workload,
                                          const std::vector<OwnCheck>& checks) {
  for (const RequestPtr& request : requests_.byIndex(byWorkload_, workload.text())) {
    if (request->metadata.deletionTimestamp ||
        std::ranges::count(checks, request, &OwnCheck::request) > 0 ||
        std::ranges::count(checks, request, &OwnCheck::follower) > 0) {
      writer_.settle(request->metadata.key);
    } else {
      writer_.write(request->metadata, {.verb = kube::Verb::Delete});
    }
  }
}

void ProvisioningController::runErrand(const WorkloadPtr& workload, const OwnCheck& check) {
  const Key& key = workload->metadata.key;
  const provisioning::Case asked = check.caseOf(*workload);
  Errands& errands = errands_[key];
  const bool handsOver = check.request && !errands.handedOver.contains(check.request->metadata.uid);
  if (!(handsOver || check.lacksRequest(*workload)) || errands.running) return;
  if (const Duration wait = errands.retryAt - context_.scheduler.monotonic(); wait > Duration(0)) {
    return workloadQueue_.addAfter(key, wait);
  }
  if (handsOver) {
    errands.running = true;
    return courier_.handOver(check.request, [this, workload, uid = check.request->metadata.uid](
                                                const Result<Json>& result) {
      if (result) errands_[workload->metadata.key].handedOver.insert(uid);
      finishErrand(workload->metadata, "", result);
    });
  }
  // An outdated request of this Workload must go first, and the key comes back when it has.
  const RequestPtr namesake = requests_.find(
      {key.ns, check.request ? provisioning::followerName(*check.request) : requestName(asked)});
  if (namesake && workloadBehind(*namesake) == key) return;
  errands.running = true;
  if (check.request) {
    return courier_.place(makeFollower(asked, *check.request),
                          [this, workload, name = check.state.name](const Result<Json>& created) {
                            finishErrand(workload->metadata, name, created);
                          });
  }
  context_.reader.read("templates of " + key.text(), {.resource = api::kWorkloads, .key = key},
                       [this, workload, name = check.state.name](const Result<Json>& stored) {
                         if (stored) return order(workload, name, *stored);
                         finishErrand(workload->metadata, name,
                                      Error{"Cannot read the Workload: " + stored.error().message});
                       });
}

// Decides again, from the Workload as it was just read.
void ProvisioningController::order(const WorkloadPtr& workload, const std::string& check,
                                   const Json& stored) {
  const Cluster& cluster = context_.cluster;
  const api::ObjectMeta& meta = workload->metadata;
  if (stored.is_null()) {
    context_.cluster.workloads.observeGone(meta.key, meta.uid);
    return finishErrand(meta, check, Json());
  }
  context_.cluster.workloads.observe(stored);
  const auto fresh = api::read<api::Workload>(stored);
  for (const OwnCheck& own : ownChecks(fresh)) {
    if (own.state.name != check || own.request || !own.lacksRequest(fresh)) continue;
    auto made = makeOrder(
        own.caseOf(fresh), stored,
        [&](const std::string& name) { return cluster.flavors.find({"", name}); },
        defaultRequestsIn(meta.key.ns, cluster));
    if (!made)
      return finishErrand(meta, check, Error{"Cannot ask for nodes: " + made.error().message});
    return courier_.place(*std::move(made), [this, workload, check](const Result<Json>& created) {
      finishErrand(workload->metadata, check, created);
    });
  }
  finishErrand(meta, check, Json());
}

void ProvisioningController::finishErrand(const api::ObjectMeta& workload, const std::string& check,
                                          const Result<Json>& result) {
  Errands& errands = errands_[workload.key];
  errands.running = false;
  errands.failedCheck = result ? "" : check;
  errands.failure = result ? "" : result.error().message;
  if (result) errands.backoff.reset();
  workloadQueue_.add(workload.key);
  if (!result) {
    errands.retryAt = context_.scheduler.monotonic() + errands.backoff.fail();
    log::warning("Workload {}, which will try again: {}", workload.key.text(), errands.failure);
    if (check.empty()) return;
    return context_.events.record(api::kWorkloads, workload,
                                  {"FailedCreate", errands.failure, true});
  }
  if (result->is_null()) return;
  requests_.observe(*result);
  context_.events.record(api::kWorkloads, workload,
                         {"ProvisioningRequestCreated",
                          "Created ProvisioningRequest " + api::readMetadata(*result).key.name});
}

}  // namespace muster::controllers
