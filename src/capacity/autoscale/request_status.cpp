#include "capacity/autoscale/request_status.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/plural.h"

namespace muster::capacity::autoscale {
namespace {

using api::provisioning::kAccepted;
using api::provisioning::kBookingExpired;
using api::provisioning::kFailed;
using api::provisioning::kProvisioned;

// Objects that were applied together reach their caches at different times.
constexpr Duration kWatchLag = std::chrono::seconds(10);
constexpr const char* kCaveatsDetail = "muster.dev/caveats";
constexpr const char* kStartingReason = "NodesAreStarting";
constexpr const char* kNotFoundReason = "CapacityIsNotFound";
constexpr std::size_t kLongestMessage = 8'000;

// Machines on their way out still count against the limits, and groups may be out of sight.
bool isInFlux(const Round& round) {
  return !round.snapshot.allGroupsKnown ||
         std::ranges::any_of(round.groups, [](const Group& group) {
           return group.countLeaving() > 0 || !group.departing.empty();
         });
}

}  // namespace

StatusDraft::StatusDraft(Round& round, const OpenRequest& request)
    : round_(round),
      settings_(round.snapshot.settings),
      request_(request),
      status_(request.object->status),
      provisioned_(api::isConditionTrue(status_.conditions, kProvisioned)) {
  set(kAccepted, true, "Accepted", "muster is finding room for it");
}

void StatusDraft::cannotPlan() {
  const Time began = since(kRefusedSinceDetail);
  if (round_.reached(began + std::max(settings_.refusalTime, kWatchLag))) {
    return fail("FailedToCreatePods", request_.defect);
  }
  // A template is mostly a moment behind its request, which is not worth a message.
  if (provisioned_ || !round_.reached(began + std::chrono::seconds(1))) return;
  set(kProvisioned, false, "FailedToCheckCapacity", request_.defect);
}

void StatusDraft::refused(const Standing& standing, const Refusal& refusal) {
  const api::ProvisioningRequestSpec& spec = request_.object->spec;
  const bool once = !provisioned_ && lookup(spec.parameters, "noRetry") == "true" &&
                    spec.provisioningClassName == api::provisioning::kCheckCapacityClass;
  const bool hope = refusal.waitingCouldHelp || isInFlux(round_);
  const Duration patience =
      hope ? settings_.refusalTime : std::min(settings_.refusalTime, kWatchLag);
  Time end = limit(since(kRefusedSinceDetail) + patience);
  std::string message = refusal.message;
  // No purchase is in question, so the nodes must come, heal or empty by themselves.
  if (!provisioned_ && spec.provisioningClassName == api::provisioning::kGangClass &&
      refusal.cause == Refusal::Cause::NoRoom) {
    if (refusal.waitingCouldHelp || !followedBy(*request_.object).empty()) {
      end = waitedFor(1);
      message =
          fmt::format("{} of {} nodes ready: {}", refusal.nodesReady, refusal.nodesNeeded, message);
    } else if (!hope) {
      message = "the nodes could never hold it, even if all were idle and healthy: " + message;
    }
  }
  if (once || round_.reached(end)) return giveUp(standing, kNotFoundReason, message);
  if (!store(standing.booking)) return;
  if (provisioned_) return keepProvisioned(standing, message);
  set(kProvisioned, false, kNotFoundReason, message);
}

void StatusDraft::booked(const Standing& standing, const std::vector<std::string>& caveats,
                         bool steerable) {
  StringMap& details = status_.provisioningClassDetails;
  details.erase(kRefusedSinceDetail);
  std::string listed;
  for (const std::string& caveat : caveats) {
    if (listed.size() < kLongestMessage) listed += "; " + caveat;
  }
  if (!caveats.empty()) details[kCaveatsDetail] = listed;
  if (!store(standing.booking)) return;
  const std::string progress = fmt::format("{} of {} nodes ready{}", standing.nodesReady,
                                           standing.nodes(), lookup(details, kCaveatsDetail));
  if (provisioned_) return keepProvisioned(standing, progress);

  const api::Condition* before = api::findCondition(status_.conditions, kProvisioned);
  const bool waited = before != nullptr && before->reason == kStartingReason;
  // Only a stored booking is safe from other requests.
  if (steerable && details == request_.object->status.provisioningClassDetails) {
    return set(kProvisioned, true, waited ? "CapacityIsProvisioned" : "CapacityIsFound", progress);
  }
  if (round_.reached(waitedFor(1)) && !steerable) return timeOut(progress);
  set(kProvisioned, false, waited || !standing.ready() ? kStartingReason : "NodesAreBooked",
      progress);
}

void StatusDraft::gathering(const Standing& standing, const std::string& progress) {
  status_.provisioningClassDetails.erase(kRefusedSinceDetail);
  if (standing.ready()) {
    if (provisioned_) return keepProvisioned(standing, progress);
    return set(kProvisioned, true, "CapacityIsProvisioned", progress);
  }
  provisioned_ = false;
  if (round_.reached(waitedFor(1))) return timeOut(progress);
  set(kProvisioned, false, kStartingReason, progress);
}

Time StatusDraft::waitedFor(double part) const {
  const Time began = transitionOf(kAccepted);
  const Duration whole = limit(began + settings_.provisionTime) - began;
  return began + std::chrono::duration_cast<Duration>(whole * part);
}

void StatusDraft::timeOut(const std::string& progress) {
  fail("Expired", "its nodes did not come in time: " + progress);
}

void StatusDraft::keepProvisioned(const Standing& standing, const std::string& progress) {
  if (standing.consumed()) return expire(kConsumedReason, "all its pods have nodes");
  Time end = transitionOf(kProvisioned) + settings_.bookingTime;
  if (!standing.ready() || status_.provisioningClassDetails.contains(kShortSinceDetail)) {
    const Time repairEnd = since(kShortSinceDetail) + settings_.repairTime;
    end = standing.ready() ? std::max(end, repairEnd) : repairEnd;
  }
  const std::string message = standing.ready() ? progress : "it has lost room: " + progress;
  if (!round_.reached(end)) {
    return set(kProvisioned, true, api::findCondition(status_.conditions, kProvisioned)->reason,
               message);
  }
  if (!standing.ready()) return giveUp(standing, "CapacityIsLost", message);
  if (request_.unschedulable == 0) {
    return expire("CapacityReservationTimeExpired",
                  fmt::format("{} did not come", counted(standing.podsUnbound, "pod")));
  }
  fail("PodsAreUnschedulable",
       fmt::format("kube-scheduler does not place {} in the booked room; their events say why",
                   counted(request_.unschedulable, "pod")));
}

// A job that runs and has no pod waiting needs less than it asked for, and is left to run.
void StatusDraft::giveUp(const Standing& standing, std::string_view reason, std::string message) {
  if (provisioned_ && standing.podsBound > 0 && request_.unschedulable == 0) {
    return expire("CapacityReservationTimeExpired", std::move(message));
  }
  fail(reason, std::move(message));
}

void StatusDraft::expire(std::string_view reason, std::string message) {
  StringMap& details = status_.provisioningClassDetails;
  storePlaces(details, {});
  details.erase(kRefusedSinceDetail);
  details.erase(kShortSinceDetail);
  set(kBookingExpired, true, reason, std::move(message));
}

void StatusDraft::fail(std::string_view reason, std::string message) {
  status_.provisioningClassDetails.clear();
  set(kProvisioned, false, reason, message);
  set(kFailed, true, reason, std::move(message));
}

bool StatusDraft::store(const Booking& booking) {
  StringMap& details = status_.provisioningClassDetails;
  if (!storePlaces(details, booking.places)) {
    fail("FailedToBookCapacity", "its nodes are too many to be stored in one request");
    return false;
  }
  for (std::size_t index = 0; index < booking.podSets.size(); ++index) {
    const std::string key = api::provisioning::nodeSelectorDetail(index);
    const StringMap& selector = booking.podSets[index].selector;
    if (!provisioned_) details.erase(key);
    if (selector.empty() || booking.places.empty()) continue;
    details[key] = selector.begin()->first + "=" + selector.begin()->second;
  }
  return true;
}

void StatusDraft::set(const char* type, bool holds, std::string_view reason, std::string message) {
  message.resize(std::min(message.size(), kLongestMessage));
  api::setCondition(status_.conditions,
                    {type, holds ? "True" : "False", reason, message, wholeSeconds(round_.now),
                     request_.object->metadata.generation});
}

Time StatusDraft::since(const char* detail) {
  Symbol& text = status_.provisioningClassDetails[detail];
  if (const auto stored = parseTime(text)) return *stored;
  text = formatMicroTime(round_.now);
  return round_.now;
}

Time StatusDraft::limit(Time usual) const {
  const std::string_view text =
      lookup(request_.object->spec.parameters, api::provisioning::kValidUntilParameter);
  std::int32_t seconds = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), seconds).ptr;
  if (provisioned_ || seconds <= 0 || end != text.data() + text.size()) return usual;
  return transitionOf(kAccepted) + std::chrono::seconds(seconds);
}

Time StatusDraft::transitionOf(const char* type) const {
  return api::findCondition(status_.conditions, type)->lastTransitionTime;
}

}  // namespace muster::capacity::autoscale
