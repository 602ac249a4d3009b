#include "controllers/provisioning/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "api/well_known.h"
#include "base/encoding.h"
#include "base/names.h"
#include "lifecycle/state.h"

namespace muster::controllers::provisioning {
namespace {

namespace names = api::provisioning;
using api::CheckState;

// As Kueue shortens them, so that either can adopt the other's objects.
std::string fitName(std::string name) {
  constexpr std::size_t kLongest = 247;
  if (name.size() <= kLongest) return name;
  const std::string digest = sha1Hex(name).substr(0, 5);
  name.resize(kLongest);
  if (name.back() == '.') name.pop_back();
  return name + "-" + digest;
}

std::int64_t attemptOf(const api::AdmissionCheckState& check) {
  return std::int64_t{std::max(check.retryCount.value_or(0), 0)} + 1;
}

bool usesAny(const api::PodShape& pod, const std::vector<std::string>& resources) {
  const auto uses = [&](const api::ContainerShape& container) {
    return std::ranges::any_of(resources, [&](const std::string& name) {
      return container.resources.requests.contains(name) ||
             container.resources.limits.contains(name);
    });
  };
  return std::ranges::any_of(pod.containers, uses) || std::ranges::any_of(pod.initContainers, uses);
}

const api::Condition* holding(const api::ProvisioningRequest& request, std::string_view type) {
  const api::Condition* condition = api::findCondition(request.status.conditions, type);
  return condition != nullptr && condition->isTrue() ? condition : nullptr;
}

api::AdmissionCheckState saying(const Case& asked, CheckState state, std::string message) {
  return {.name = asked.check.name, .state = state, .message = std::move(message)};
}

api::AdmissionCheckState retryOrReject(const Case& asked, const char* event,
                                       const std::string& cause) {
  const api::RetryStrategy& strategy = asked.config.retryStrategy;
  const std::int64_t attempt = attemptOf(asked.check);
  if (attempt > strategy.backoffLimitCount) return saying(asked, CheckState::Rejected, cause);
  auto retry = saying(asked, CheckState::Retry, fmt::format("Retrying after {}: {}", event, cause));
  const std::int64_t doubled = std::int64_t{std::max(strategy.backoffBaseSeconds, 0)}
                               << std::min<std::int64_t>(attempt - 1, 31);
  retry.requeueAfterSeconds = static_cast<std::int32_t>(
      std::min<std::int64_t>(doubled, std::max(strategy.backoffMaxSeconds, 0)));
  return retry;
}

// `booker` is the request itself, or its follower.
Result<StringMap> nodeSelectorFor(const Case& asked, const api::ProvisioningRequest& request,
                                  const api::ProvisioningRequest& booker,
                                  const std::string& podSet) {
  StringMap selector = selectorFromDetails(asked, request);
  const auto index = api::podSetIndexIn(request, podSet);
  const std::string_view steering =
      index ? lookup(booker.status.provisioningClassDetails, names::nodeSelectorDetail(*index))
            : std::string_view();
  if (!steering.empty()) {
    const std::size_t equals = std::min(steering.find('='), steering.size());
    selector[std::string(steering.substr(0, equals))] =
        steering.substr(std::min(equals + 1, steering.size()));
  }
  for (const auto& [key, value] : selector) {
    if (isQualifiedName(key) && isLabelValue(value)) continue;
    return Error{fmt::format(
        "the request's details give the node selector {}={}, which is no label", key, value)};
  }
  return selector;
}

api::AdmissionCheckState ready(const Case& asked, const api::ProvisioningRequest& request,
                               const api::ProvisioningRequest& booker, const std::string& message) {
  api::AdmissionCheckState state = saying(asked, CheckState::Ready, message);
  for (const NeededPodSet& needed : neededPodSets(asked)) {
    auto selector = nodeSelectorFor(asked, request, booker, needed.assignment->name);
    if (!selector) return retryOrReject(asked, "failure", selector.error().message);
    state.podSetUpdates.push_back(
        {.name = needed.assignment->name,
         .annotations = {{names::kConsumeAnnotation, request.metadata.key.name},
                         {names::kClassAnnotation, request.spec.provisioningClassName}},
         .nodeSelector = *std::move(selector)});
  }
  return state;
}

// What turns on one of muster's own classes, or empty.
const char* settingFor(const std::string& provisioningClass) {
  if (provisioningClass == names::kGangClass) return " muster does with autoscaler.mode: NodesOnly";
  if (provisioningClass != names::kPlaceholderClass) return "";
  return " muster does with autoscaler.placeholders.enabled: true";
}

std::optional<api::AdmissionCheckState> progress(const Case& asked,
                                                 const api::ProvisioningRequest& request,
                                                 Time now) {
  const api::Conditions& conditions = request.status.conditions;
  if (holding(request, names::kAccepted) != nullptr) {
    const api::Condition* provisioned = api::findCondition(conditions, names::kProvisioned);
    return saying(asked, CheckState::Pending, provisioned != nullptr ? provisioned->message : "");
  }
  if (now < request.metadata.creationTimestamp + kPatienceForAcceptance) return std::nullopt;
  return saying(
      asked, CheckState::Pending,
      fmt::format("No autoscaler has accepted ProvisioningRequest {}; is one running that "
                  "serves the class {}?{}",
                  request.metadata.key.name, request.spec.provisioningClassName,
                  settingFor(request.spec.provisioningClassName)));
}

// A request stays when the check's time-out, which it may have as a parameter, is changed.
bool hasParametersOf(const api::ProvisioningRequest& request, const Case& asked) {
  const StringMap wanted = parametersOf(asked);
  StringMap given = request.spec.parameters;
  if (request.spec.provisioningClassName == names::kPlaceholderClass &&
      !wanted.contains(names::kValidUntilParameter)) {
    given.erase(names::kValidUntilParameter);
  }
  return given == wanted;
}

}  // namespace

bool wantsNodes(const api::Workload& workload) {
  const api::WorkloadStatus& status = workload.status;
  return lifecycle::isReserved(status) && !lifecycle::isEvicted(status) &&
         !lifecycle::isFinished(status) && workload.spec.active &&
         !workload.metadata.deletionTimestamp;
}

std::string reservationOf(const api::Workload& workload) {
  const api::WorkloadStatus& status = workload.status;
  const api::Condition* reserved =
      lifecycle::trueCondition(status, api::conditions::kQuotaReserved);
  if (reserved == nullptr || !status.admission) return {};
  std::string text = workload.metadata.uid.text + formatTime(reserved->lastTransitionTime);
  std::int64_t evictions = 0;
  for (const api::EvictionCount& entry : status.schedulingStats.evictions) evictions += entry.count;
  for (const api::PodSetAssignment& assignment : status.admission->podSetAssignments) {
    text +=
        fmt::format(" {} {}", assignment.count.value_or(-1), serialize(toJson(assignment.flavors)));
  }
  return sha1Hex(fmt::format("{} {}", text, evictions)).substr(0, 16);
}

std::vector<NeededPodSet> neededPodSets(const Case& asked) {
  const std::vector<std::string>& managed = asked.config.managedResources;
  const auto& assignments = asked.workload.status.admission->podSetAssignments;
  std::vector<NeededPodSet> needed;
  for (std::size_t index = 0; index < asked.workload.spec.podSets.size(); ++index) {
    const api::PodSet& podSet = asked.workload.spec.podSets[index];
    const auto assignment =
        std::ranges::find(assignments, podSet.name, &api::PodSetAssignment::name);
    if (assignment == assignments.end()) continue;
    const std::int32_t count = assignment->count.value_or(podSet.count);
    if (count > 0 && (managed.empty() || usesAny(*podSet.podTemplate.shape, managed))) {
      needed.push_back({index, &*assignment, count});
    }
  }
  return needed;
}

StringMap parametersOf(const Case& asked) {
  constexpr std::string_view kPrefix = api::annotations::kProvisioningPrefix;
  StringMap parameters = asked.config.parameters;
  for (const auto& [key, value] : asked.workload.metadata.annotations) {
    if (key.starts_with(kPrefix)) parameters[key.substr(kPrefix.size())] = value;
  }
  return parameters;
}

std::string timeoutInSeconds(const Case& asked) {
  return std::to_string(std::chrono::ceil<std::chrono::seconds>(*asked.options.timeout).count());
}

StringMap selectorFromDetails(const Case& asked, const api::ProvisioningRequest& request) {
  const StringMap& details = request.status.provisioningClassDetails;
  StringMap selector;
  for (const api::NodeSelectorUpdate& update : asked.config.podSetUpdates.nodeSelector) {
    const auto detail = details.find(update.valueFromProvisioningClassDetail);
    if (detail != details.end()) selector[update.key] = detail->second;
  }
  return selector;
}

std::string requestName(const Case& asked) {
  // Admission resets the count of retries, so only the check's own answer still tells the name.
  if (asked.check.state == CheckState::Ready && !asked.check.podSetUpdates.empty()) {
    const std::string_view consumed =
        lookup(asked.check.podSetUpdates.front().annotations, names::kConsumeAnnotation);
    if (!consumed.empty()) return std::string(consumed);
  }
  return fitName(fmt::format("{}-{}-{}", asked.workload.metadata.key.name, asked.check.name,
                             attemptOf(asked.check)));
}

std::string templateName(std::string_view request, std::string_view podSet) {
  return fitName(fmt::format("ppt-{}-{}", request, podSet));
}

bool isCurrent(const api::ProvisioningRequest& request, const Case& asked) {
  const api::OwnerReference* owner = request.metadata.controller();
  // One that Kueue made bears no mark.
  const std::string_view reservation = lookup(request.metadata.annotations, kReservationMark);
  return owner != nullptr && owner->uid == asked.workload.metadata.uid &&
         !request.metadata.deletionTimestamp &&
         (reservation.empty() || reservation == reservationOf(asked.workload)) &&
         request.spec.provisioningClassName == asked.config.provisioningClassName &&
         hasParametersOf(request, asked) && !neededPodSets(asked).empty();
}

bool needsFollower(const Case& asked, const api::ProvisioningRequest& request) {
  // muster has seen the nodes before it calls a request provisioned.
  const bool ownAnswer =
      request.spec.provisioningClassName == names::kPlaceholderClass ||
      std::ranges::any_of(request.status.provisioningClassDetails, [](const auto& detail) {
        return detail.first.starts_with("muster.dev/");
      });
  return asked.options.waitForNodes && !ownAnswer &&
         holding(request, names::kProvisioned) != nullptr &&
         holding(request, names::kFailed) == nullptr;
}

std::string followerName(const api::ProvisioningRequest& request) {
  return fitName(request.metadata.key.name + "-ready");
}

bool follows(const api::ProvisioningRequest& follower, const api::ProvisioningRequest& request) {
  return lookup(follower.metadata.annotations, kFollowedMark) == request.metadata.uid.text &&
         !follower.metadata.deletionTimestamp;
}

std::optional<api::AdmissionCheckState> answer(const Case& asked,
                                               const api::ProvisioningRequest* request, Time now,
                                               const api::ProvisioningRequest* follower) {
  const bool admitted = lifecycle::isAdmitted(asked.workload.status);
  if (neededPodSets(asked).empty()) {
    if (admitted) return std::nullopt;
    return saying(asked, CheckState::Ready, "No pod set needs a ProvisioningRequest");
  }
  if (request == nullptr) return std::nullopt;
  const api::ProvisioningRequest& booker = follower != nullptr ? *follower : *request;
  for (const api::ProvisioningRequest* each : {request, &booker}) {
    if (const api::Condition* failed = holding(*each, names::kFailed)) {
      return retryOrReject(asked, "failure", failed->message);
    }
  }
  if (const api::Condition* revoked = holding(*request, names::kCapacityRevoked)) {
    return saying(asked, CheckState::Rejected, revoked->message);
  }
  // The job has been started from this answer, or is about to be.
  if (admitted) return std::nullopt;
  if (const api::Condition* expired = holding(booker, names::kBookingExpired)) {
    return retryOrReject(asked, "booking expired", expired->message);
  }
  const api::Condition* provisioned = holding(booker, names::kProvisioned);
  if (provisioned != nullptr) {
    auto state = ready(asked, *request, booker, provisioned->message);
    const bool unseen = follower == nullptr && needsFollower(asked, *request) &&
                        asked.check.state == CheckState::Pending;
    if (!unseen || state.state != CheckState::Ready) return state;
  }
  const std::optional<Duration>& timeout = asked.options.timeout;
  if (timeout && now >= request->metadata.creationTimestamp + *timeout) {
    return retryOrReject(asked, "a time-out",
                         fmt::format("its nodes did not come in {}: {}", formatDuration(*timeout),
                                     asked.check.message));
  }
  return provisioned != nullptr ? std::nullopt : progress(asked, booker, now);
}

std::vector<std::string> flavorsToSkip(const Case& asked, const api::ClusterQueue& queue) {
  const auto& rules = queue.spec.admissionChecksStrategy.admissionChecks;
  const auto rule = std::ranges::find(rules, asked.check.name, &api::AdmissionCheckRule::name);
  const auto allows = [](const std::vector<std::string>& list, const std::string& name) {
    return list.empty() || std::ranges::count(list, name) > 0;
  };
  const auto hasOthers = [&](const std::string& flavor) {
    return std::ranges::any_of(queue.spec.resourceGroups, [&](const api::ResourceGroup& group) {
      return group.flavors.size() > 1 &&
             std::ranges::count(group.flavors, flavor, &api::FlavorQuotas::name) > 0;
    });
  };
  std::set<std::string> flavors;
  for (const NeededPodSet& needed : neededPodSets(asked)) {
    for (const auto& [resource, flavor] : needed.assignment->flavors) {
      if (allows(asked.config.managedResources, resource) && hasOthers(flavor) &&
          (rule == rules.end() || allows(rule->onFlavors, flavor))) {
        flavors.insert(flavor);
      }
    }
  }
  return {flavors.begin(), flavors.end()};
}

}  // namespace muster::controllers::provisioning
