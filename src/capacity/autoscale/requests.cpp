#include "capacity/autoscale/requests.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/patch.h"
#include "capacity/autoscale/accounts.h"
#include "capacity/autoscale/request_status.h"

namespace muster::capacity::autoscale {
namespace {

namespace provisioning = api::provisioning;

constexpr Duration kProgressInterval = std::chrono::seconds(1);
constexpr std::int64_t kMostPods = 100'000;

// The other autoscaler can confine the pods to the nodes that it brings.
api::PodViewPtr withSelectorsOf(const api::ProvisioningRequest& request, api::PodViewPtr pod) {
  constexpr std::string_view kPrefix = provisioning::kSelectorParameterPrefix;
  if (followedBy(request).empty()) return pod;
  StringMap selector = pod->shape->nodeSelector;
  for (const auto& [key, value] : request.spec.parameters) {
    if (key.starts_with(kPrefix)) selector[key.substr(kPrefix.size())] = value;
  }
  return withNodeSelector(*pod, std::move(selector));
}

OpenRequest openRequest(const api::ProvisioningRequest& request,
                        const std::map<Key, const StoredTemplate*>& templates) {
  const StringMap& details = request.status.provisioningClassDetails;
  OpenRequest open{
      .object = &request,
      .booking = {.request = request.metadata.key, .madeAt = request.metadata.creationTimestamp},
      .defect = request.problem};
  if (!followedBy(request).empty()) open.booking.request.name = followedBy(request);
  open.booking.places = readPlaces(details, request.spec.podSets.size());
  const bool planned = !open.booking.places.empty() || isProvisioned(request);
  std::int64_t pods = 0;
  for (const api::RequestedPodSet& wanted : request.spec.podSets) {
    const std::size_t index = open.booking.podSets.size();
    PodSet& set = open.booking.podSets.emplace_back(PodSet{.count = wanted.count});
    if (!planned || details.contains(provisioning::nodeSelectorDetail(index))) {
      set.selector[steeringLabel(request.metadata.uid, index)] = "true";
    }
    const auto found = templates.find({request.metadata.key.ns, wanted.podTemplateRef.name});
    const StoredTemplate* stored = found == templates.end() ? nullptr : found->second;
    open.templates.push_back(stored);
    if (stored == nullptr) {
      open.defect = "there is no PodTemplate " + wanted.podTemplateRef.name;
    } else if (wantsPlaceholders(request) &&
               !asText(at(stored->schedulingFields, "nodeName")).empty()) {
      open.defect = "no placeholder can stand in for a pod that sets nodeName";
    } else {
      set.pod = withSelectorsOf(request, stored->view);
    }
    if (wanted.count < 1) open.defect = "the count of each pod set must be at least 1";
    pods += wanted.count;
  }
  if (pods < 1 || pods > kMostPods) {
    open.defect = fmt::format("it asks for {} pods, and muster plans for 1 to {}", pods, kMostPods);
  }
  return open;
}

// Whether its labels are on its nodes, and on no others.
bool hasLabels(const Round& round, const Booking& booking) {
  std::unordered_map<std::string_view, const Place*> places;
  for (const Place& place : booking.places) places[place.node] = &place;
  for (const auto& node : round.snapshot.inventory.nodes) {
    const auto found = places.find(node->metadata.key.name);
    for (std::size_t set = 0; set < booking.podSets.size(); ++set) {
      const bool booked = found != places.end() && found->second->pods[set] > 0;
      for (const auto& [key, value] : booking.podSets[set].selector) {
        if ((lookup(node->metadata.labels, key) == value) != booked) return false;
      }
    }
  }
  return true;
}

// While its machines cannot be seen, a new plan would buy them again.
bool awaitsItsGroups(Round& round, const OpenRequest& request) {
  const auto unseen = [&](const Place& place) {
    return !place.group.empty() && round.group(place.group) == nullptr;
  };
  const Time made = request.object->metadata.creationTimestamp;
  return !round.snapshot.allGroupsKnown && std::ranges::any_of(request.booking.places, unseen) &&
         !round.reached(made + round.snapshot.settings.provisionTime);
}

// `held` is absent for a request with no booking yet. `someoneWaits` says that an earlier request
// keeps part of its room while it cannot get the rest.
Answer answerOne(Round& round, Board& board, const OpenRequest& request,
                 std::optional<Standing> held, bool& someoneWaits) {
  const api::ProvisioningRequest& object = *request.object;
  if (awaitsItsGroups(round, request)) return {object.status, {request.booking}};
  StatusDraft draft(round, request);
  if (!request.defect.empty()) {
    draft.cannotPlan();
    return {draft.take()};
  }
  Answer answer{.standing = held.value_or(Standing{request.booking})};
  std::vector<std::string> caveats;
  if (!held || held->podsWithoutRoom > 0) {
    const bool mayBuy = object.spec.provisioningClassName != provisioning::kCheckCapacityClass &&
                        followedBy(object).empty();
    Plan plan = board.book(answer.standing.booking, mayBuy);
    answer.refusal = std::move(plan.refusal);
    if (!answer.refusal) answer.standing = std::move(plan.standing);
    answer.purchase = std::move(plan.purchase);
    caveats = std::move(plan.caveats);
  }
  // Two gangs that each keep a part could wait for each other, so only the first may.
  const bool yields = answer.refusal && !answer.standing.booking.places.empty() &&
                      std::exchange(someoneWaits, true) && !isProvisioned(object);
  if (yields) answer.standing.booking.places.clear();
  if (answer.refusal) {
    draft.refused(answer.standing, *answer.refusal);
  } else {
    draft.booked(answer.standing, caveats,
                 answer.standing.ready() &&
                     (isProvisioned(object) || hasLabels(round, answer.standing.booking)));
  }
  answer.status = draft.take();
  answer.releases = yields || hasEnded(answer.status);
  if (answer.releases) board.release(request.booking.request);
  if (!hasEnded(answer.status)) return answer;
  return {.status = std::move(answer.status), .releases = held.has_value()};
}

// Whether the stored booking already has the machines that the plan buys.
bool isOnRecord(const OpenRequest& request, const Answer& answer) {
  return std::ranges::all_of(answer.purchase, [&](const auto& bought) {
    return std::ranges::count(request.booking.places, bought.first, &Place::group) >=
           std::ranges::count(answer.standing.booking.places, bought.first, &Place::group);
  });
}

std::vector<api::Event> turnsBetween(const api::Conditions& before, const api::Conditions& after) {
  std::vector<api::Event> events;
  for (const api::Condition& condition : after) {
    const api::Condition* old = api::findCondition(before, condition.type);
    const bool same =
        old != nullptr && old->status == condition.status && old->reason == condition.reason;
    const bool failed = api::isConditionTrue(after, provisioning::kFailed);
    if (same || condition.type == provisioning::kAccepted ||
        (failed && condition.type != provisioning::kFailed)) {
      continue;
    }
    events.push_back({condition.reason, condition.message, failed});
  }
  return events;
}

}  // namespace

bool isProvisioned(const api::ProvisioningRequest& request) {
  return api::isConditionTrue(request.status.conditions, provisioning::kProvisioned);
}

bool hasEnded(const api::ProvisioningRequestStatus& status) {
  return std::ranges::any_of(status.conditions, [](const api::Condition& condition) {
    return condition.isTrue() && (condition.type == provisioning::kFailed ||
                                  condition.type == provisioning::kBookingExpired ||
                                  condition.type == provisioning::kCapacityRevoked);
  });
}

bool wantsPlaceholders(const api::ProvisioningRequest& request) {
  return request.spec.provisioningClassName == provisioning::kPlaceholderClass;
}

std::string_view followedBy(const api::ProvisioningRequest& request) {
  if (request.spec.provisioningClassName != provisioning::kGangClass) return {};
  return lookup(request.spec.parameters, provisioning::kFollowsParameter);
}

bool serves(const Round& round, const api::ProvisioningRequest& request) {
  const std::string& name = request.spec.provisioningClassName;
  if (name == provisioning::kGangClass) return true;
  if (wantsPlaceholders(request)) return round.snapshot.settings.placeholders.enabled;
  // That parameter names one instance of Cluster Autoscaler.
  const bool checks = name == provisioning::kCheckCapacityClass &&
                      lookup(request.spec.parameters, "processorInstance").empty();
  return round.full() && (checks || name == provisioning::kAtomicScaleUpClass);
}

std::vector<OpenRequest> openRequests(const Round& round) {
  std::map<Key, const StoredTemplate*> templates;
  for (const auto& each : round.snapshot.templates) templates[each->metadata.key] = each.get();
  std::vector<OpenRequest> open;
  for (const auto& request : round.snapshot.requests) {
    if (!serves(round, *request) || hasEnded(request->status)) continue;
    if (!request->metadata.deletionTimestamp) open.push_back(openRequest(*request, templates));
  }
  if (open.empty()) return open;
  std::map<Key, int> turnedDown;
  for (const auto& pod : round.snapshot.inventory.pods) {
    if (pod->request.empty() || !isTurnedDown(*pod)) continue;
    ++turnedDown[{pod->metadata.key.ns, pod->request}];
  }
  for (OpenRequest& request : open) request.unschedulable = turnedDown[request.booking.request];
  std::ranges::stable_sort(open, {}, [](const OpenRequest& request) {
    return std::tuple(!isProvisioned(*request.object), request.booking.places.empty(),
                      request.object->metadata.creationTimestamp);
  });
  return open;
}

std::vector<Answer> answerRequests(Round& round, Board& board,
                                   const std::vector<OpenRequest>& open) {
  const auto holds = [](const OpenRequest& request) {
    return request.defect.empty() &&
           (!request.booking.places.empty() || isProvisioned(*request.object));
  };
  std::vector<Booking> bookings;
  for (const OpenRequest& request : open) {
    if (holds(request)) bookings.push_back(request.booking);
  }
  std::vector<Standing> standings = board.hold(std::move(bookings));
  std::vector<Answer> answers;
  answers.reserve(open.size());
  auto next = standings.begin();
  bool someoneWaits = false;
  for (const OpenRequest& request : open) {
    std::optional<Standing> held;
    if (holds(request)) held = std::move(*next++);
    answers.push_back(answerOne(round, board, request, std::move(held), someoneWaits));
  }
  return answers;
}

void carryOut(Round& round, const OpenRequest& request, const Answer& answer) {
  const api::ProvisioningRequest& object = *request.object;
  markBooked(round, answer.standing.booking);
  // Until the stored booking has changed, a Provisioned=True that rests on it can still land.
  if (answer.status.provisioningClassDetails != object.status.provisioningClassDetails) {
    for (const PodSet& set : request.booking.podSets) {
      for (const auto& label : set.selector) round.labelsInUse.insert(label.first);
    }
  }
  const bool onRecord = isOnRecord(request, answer);
  if (onRecord) buy(round, answer.purchase, Buyer::Gang, "request " + object.metadata.key.text());

  auto& [version, seenAt] = round.memory.requests[object.metadata.uid];
  if (version != object.metadata.resourceVersion) seenAt = round.now;
  version = object.metadata.resourceVersion;
  if (answer.status == object.status) return;
  Write write{.subject = subjectOf(api::kProvisioningRequests, object.metadata),
              .verb = Write::Verb::PatchStatus,
              .events = turnsBetween(object.status.conditions, answer.status.conditions)};
  const bool completes = answer.standing.ready() && !answer.refusal && !isProvisioned(object);
  const bool startsClock =
      answer.refusal && !object.status.provisioningClassDetails.contains(kRefusedSinceDetail);
  const bool mereProgress = write.events.empty() && onRecord && !completes && !startsClock;
  if (mereProgress && !round.reached(seenAt + kProgressInterval)) return;
  ensure(write.body, "status") =
      mergePatchBetween(api::toJson(object.status), api::toJson(answer.status));
  round.actions.writes.push_back(std::move(write));
}

void markBooked(Round& round, const Booking& booking) {
  for (const Place& place : booking.places) {
    if (place.node.empty()) continue;
    StringMap& labels = round.booked[place.node];
    for (std::size_t set = 0; set < booking.podSets.size(); ++set) {
      const StringMap& selector = booking.podSets[set].selector;
      if (place.pods[set] > 0) labels.insert(selector.begin(), selector.end());
    }
  }
}

}  // namespace muster::capacity::autoscale
