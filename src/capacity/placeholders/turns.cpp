#include "capacity/placeholders/turns.h"

#include <algorithm>

#include "capacity/board.h"
#include "capacity/placeholders/pod.h"
#include "fit/matching.h"

namespace muster::capacity::placeholders {
namespace {

bool couldUse(const Gathering& gang, const api::Node& node) {
  return std::ranges::any_of(gang.booking.podSets, [&](const PodSet& set) {
    return fit::selectsNode(*set.pod->shape, node);
  });
}

template <class Test>
Pods placeholdersThat(const Gathering& gang, Test test) {
  Pods found;
  for (const Gathering::Set& set : gang.sets) {
    std::ranges::copy_if(set.placeholders, std::back_inserter(found), test);
  }
  return found;
}

Inventory withoutPlaceholders(Inventory inventory) {
  std::erase_if(inventory.pods, [](const auto& pod) { return requestOf(*pod) != nullptr; });
  return inventory;
}

// Puts the gangs on a board without placeholders, one after the other.
class Referee {
 public:
  explicit Referee(Inventory inventory)
      : nodes_(inventory.nodes), board_(withoutPlaceholders(std::move(inventory))) {}

  // Keeps the room of its bound placeholders, as far as no earlier gang has claimed that.
  Standing seat(const Gathering& gang, Turn& turn) {
    Standing standing = std::move(board_.hold({gang.booking}).front());
    if (!gang.provisioned) {
      turn = turnOf(gang, standing.podsWithoutRoom > gang.pods - gang.placeholdersBound);
    }
    return standing;
  }

  // Claims the rest of its room. Returns false if the nodes cannot make it whole.
  bool claim(const Gathering& gang, const Standing& held) {
    if (gang.refused) {
      if (!gang.makesWay) refusedIn_.insert(gang.booking.request.ns);
      return false;
    }
    const Plan plan = board_.book(held.booking, false);
    const bool blind = plan.refusal && plan.refusal->cause == Refusal::Cause::Unknown;
    if (plan.refusal && (!blind || gang.makesWay)) return false;
    std::set<std::string_view> planned;
    for (const Place& place : plan.standing.booking.places) planned.insert(place.node);
    for (const auto& node : nodes_) {
      const std::string& name = node->metadata.key.name;
      if (blind ? !couldUse(gang, *node) : !planned.contains(name)) continue;
      claims_.try_emplace(name, Claim{node.get()}).first->second.blind |= blind;
    }
    return true;
  }

  void release(const Gathering& gang) { board_.release(gang.booking.request); }

 private:
  struct Claim {
    const api::Node* node = nullptr;
    // Fit cannot tell what the claimant needs, so it gets the whole node.
    bool blind = false;
  };

  Turn turnOf(const Gathering& gang, bool lostRoom) const {
    // A ResourceQuota can be shared out in halves just as nodes can.
    if (refusedIn_.contains(gang.booking.request.ns)) {
      return {true, placeholdersThat(gang, [](const api::ClusterPod*) { return true; })};
    }
    Turn turn{.waits = std::ranges::any_of(
                  claims_, [&](const auto& claim) { return couldUse(gang, *claim.second.node); })};
    turn.yielded = placeholdersThat(gang, [&](const api::ClusterPod* pod) {
      const auto claim = claims_.find(pod->nodeName);
      return claim != claims_.end() && (lostRoom || claim->second.blind);
    });
    if (turn.yielded.empty()) return turn;
    // The unbound ones go first, or they would move into the room that the others leave.
    Pods unbound =
        placeholdersThat(gang, [](const api::ClusterPod* pod) { return pod->nodeName.empty(); });
    return {true, unbound.empty() ? std::move(turn.yielded) : std::move(unbound)};
  }

  Shared<api::Node> nodes_;
  Board board_;
  std::map<std::string_view, Claim> claims_;
  // The namespaces in which an earlier gang cannot make its placeholders.
  std::set<std::string_view> refusedIn_;
};

}  // namespace

std::vector<Turn> takeTurns(Inventory inventory, std::span<const Gathering> gangs) {
  std::vector<Turn> turns(gangs.size());
  if (gangs.size() < 2) return turns;
  Referee referee(std::move(inventory));
  std::vector<std::size_t> passed;
  for (std::size_t i = 0; i < gangs.size(); ++i) {
    const Gathering& gang = gangs[i];
    const Standing held = referee.seat(gang, turns[i]);
    if (!gang.lacksRoom() || referee.claim(gang, held) || !gang.makesWay) continue;
    referee.release(gang);
    passed.push_back(i);
  }
  for (const std::size_t i : passed) referee.seat(gangs[i], turns[i]);
  return turns;
}

}  // namespace muster::capacity::placeholders
