#include "capacity/autoscale/pending_pods.h"

#include <algorithm>
#include <tuple>

#include "base/plural.h"
#include "capacity/autoscale/accounts.h"
#include "capacity/autoscale/request_status.h"
#include "capacity/node_template.h"

namespace muster::capacity::autoscale {
namespace {

// The pods of an evicted job outlive its request for a moment.
constexpr Duration kOrphanWait = std::chrono::seconds(30);
constexpr int kMostPodNotices = 50;

StringMap steeringOf(const api::PodView& pod) {
  StringMap steering;
  for (const auto& label : pod.shape->nodeSelector) {
    if (label.first.starts_with(kBookingLabelPrefix)) steering.insert(label);
  }
  return steering;
}

api::PodViewPtr withoutSteering(const api::PodView& pod, const StringMap& steering) {
  StringMap selector = pod.shape->nodeSelector;
  for (const auto& label : steering) selector.erase(label.first);
  return withNodeSelector(pod, std::move(selector));
}

class StragglerList {
 public:
  explicit StragglerList(Round& round)
      : round_(round), orphanedBefore_(std::exchange(round.memory.orphanedSince, {})) {
    for (const auto& request : round.snapshot.requests) {
      const Key& key = request->metadata.key;
      requests_.emplace(key, request.get());
      // A follower speaks for the pods of the request that it follows.
      if (const std::string_view followed = followedBy(*request); !followed.empty()) {
        requests_[{key.ns, std::string(followed)}] = request.get();
      }
    }
  }

  void consider(const api::ClusterPod& pod, const StringMap& steering) {
    const Key request{pod.metadata.key.ns, pod.request};
    if (!isLeftToUs(request, !steering.empty())) return;
    const auto [entry, added] = index_.try_emplace({request, pod.view.get()}, bookings_.size());
    if (added) {
      // No pod can name this request, so none counts as already bound.
      bookings_.push_back({{request.ns, pod.metadata.key.name + " and its like"},
                           {{withoutSteering(*pod.view, steering), 0, steering}}});
    }
    ++bookings_[entry->second].podSets.front().count;
  }

  std::vector<Booking> take() { return std::move(bookings_); }

 private:
  bool isLeftToUs(const Key& key, bool steered) {
    const auto found = requests_.find(key);
    if (found == requests_.end()) {
      if (!steered && !round_.full()) return false;
      const Time since = orphanedBefore_.try_emplace(key, round_.now).first->second;
      round_.memory.orphanedSince[key] = since;
      return round_.reached(since + kOrphanWait);
    }
    const api::Conditions& conditions = found->second->status.conditions;
    if (api::isConditionTrue(conditions, api::provisioning::kFailed)) return false;
    if (!serves(round_, *found->second)) return steered;
    // The autoscaler that bought for the placeholders sees these pods too.
    if (wantsPlaceholders(*found->second) && !round_.full()) return false;
    return api::isConditionTrue(conditions, api::provisioning::kBookingExpired);
  }

  Round& round_;
  std::map<Key, Time> orphanedBefore_;
  std::map<Key, const api::ProvisioningRequest*> requests_;
  std::map<std::pair<Key, const api::PodView*>, std::size_t> index_;
  std::vector<Booking> bookings_;
};

// A job that has started can make more pods for as long as its request exists.
void keepLabelsOfStartedJobs(Round& round) {
  for (const auto& request : round.snapshot.requests) {
    const api::Condition* expired =
        api::findCondition(request->status.conditions, api::provisioning::kBookingExpired);
    if (expired == nullptr || expired->reason != kConsumedReason) continue;
    for (std::size_t set = 0; set < request->spec.podSets.size(); ++set) {
      round.labelsInUse.insert(steeringLabel(request->metadata.uid, set));
    }
  }
}

}  // namespace

PendingPods pendingPods(Round& round) {
  keepLabelsOfStartedJobs(round);
  PendingPods pending;
  StragglerList stragglers(round);
  for (const auto& pod : round.snapshot.inventory.pods) {
    if (pod->terminal) continue;
    const StringMap steering = steeringOf(*pod->view);
    for (const auto& label : steering) round.labelsInUse.insert(label.first);
    if (!isTurnedDown(*pod)) continue;
    if (!pod->request.empty() || !steering.empty()) {
      if (pod->nominatedNodeName.empty()) stragglers.consider(*pod, steering);
    } else if (round.full() && round.reached(pod->metadata.creationTimestamp +
                                             round.policy.scaleUp.newPodScaleUpDelay)) {
      pending.plain.push_back(pod);
    }
  }
  pending.stragglers = stragglers.take();
  return pending;
}

PodsAnswer answerPods(Board& board, const PendingPods& pending) {
  PodsAnswer answer;
  for (Booking booking : pending.stragglers) {
    // They need not start together, so some are better than none.
    for (int& count = booking.podSets.front().count; count > 0; count /= 2) {
      Plan plan = board.book(booking);
      if (!plan.refusal) {
        plan.standing.booking.podSets = booking.podSets;
        answer.plans.push_back(std::move(plan));
        break;
      }
      answer.backedOff |= plan.refusal->cause == Refusal::Cause::BackedOff;
    }
  }
  if (!pending.plain.empty()) answer.plain = board.planPods(pending.plain);
  for (const PodsPlan::Unhelped& unhelped : answer.plain.unhelped) {
    answer.backedOff |= unhelped.refusal.cause == Refusal::Cause::BackedOff;
  }
  return answer;
}

void carryOut(Round& round, const PendingPods& pending, const PodsAnswer& answer) {
  for (const Plan& plan : answer.plans) {
    round.stayAlert();
    markBooked(round, plan.standing.booking);
    buy(round, plan.purchase, Buyer::Gang, "pod " + plan.standing.booking.request.text());
  }
  const std::vector<Key>& helped = answer.plain.helped;
  if (!helped.empty()) {
    buy(round, answer.plain.purchase, Buyer::Cluster,
        counted(static_cast<int>(helped.size()), "unschedulable pod") + ", first " +
            helped.front().text());
  }
  std::map<Key, const std::string*> reasons;
  for (const PodsPlan::Unhelped& unhelped : answer.plain.unhelped) {
    for (const Key& pod : unhelped.pods) reasons[pod] = &unhelped.refusal.message;
  }
  int told = 0;
  for (const auto& pod : pending.plain) {
    const auto reason = reasons.find(pod->metadata.key);
    if (reason == reasons.end() || ++told > kMostPodNotices) continue;
    round.actions.notices.push_back({subjectOf(api::kPods, pod->metadata),
                                     {"NotTriggerScaleUp", "it gets no node: " + *reason->second}});
  }
}

}  // namespace muster::capacity::autoscale
