#include "capacity/autoscale/surplus.h"

#include <algorithm>

#include "capacity/scale_down.h"

namespace muster::capacity::autoscale {
namespace {

constexpr int kMostAtOnce = 10;

struct Unneeded {
  Group* group = nullptr;
  Member* member = nullptr;
  bool unready = false;
  Shared<api::ClusterPod> evict;
};

bool mayBegin(const Member& member) {
  return !member.leaving && !member.mark && !member.removal;
}

bool isIdleNode(const Board& board, const Member& member) {
  return member.node != nullptr && !isPinned(*member.node) &&
         board.isSpare(member.node->metadata.key.name);
}

void returnUnused(Group& group, const Board& board) {
  const Debt& debt = group.purchases.unused;
  int due = std::min(group.removable(), debt.count - group.countLeaving(Motive::Returned) -
                                            group.countLeaving(Motive::Failed));
  // Replicas without a Machine are the first to be spare, and go back once they have one.
  const int unborn = std::max(group.replicas - static_cast<int>(group.members.size()), 0);
  int spare = board.spareUpcoming(group.name);
  due -= std::min(unborn, spare);
  spare -= unborn;
  for (const bool withNode : {false, true}) {
    for (Member& member : group.members) {
      if (due <= 0 || !mayBegin(member) || !debt.covers(*member.machine)) continue;
      const bool coming = member.expected() && member.machine->nodeName.empty();
      if (withNode ? !isIdleNode(board, member) : !coming || spare-- <= 0) continue;
      member.leaving = Motive::Returned;
      --due;
    }
  }
}

// Beside another autoscaler, muster takes back only what it bought, and evicts nothing.
std::vector<Unneeded> ownUnneeded(Round& round, const Board& board) {
  std::vector<Unneeded> found;
  for (Group& group : round.groups) {
    const Debt& debt = group.purchases.used;
    int due = std::min(group.removable(), debt.count - group.countLeaving(Motive::Unneeded));
    for (Member& member : group.members) {
      if (mayBegin(member) && debt.covers(*member.machine) && isIdleNode(board, member) &&
          due-- > 0) {
        found.push_back({&group, &member});
      }
    }
  }
  return found;
}

// Then the fault is more likely the network's than the nodes'.
bool manyAreUnready(const Shared<api::Node>& nodes) {
  const auto unready = std::ranges::count_if(nodes, [](const auto& node) { return !node->ready; });
  return unready > 3 && unready * 100 > 45 * std::ssize(nodes);
}

std::vector<Unneeded> anyUnneeded(Round& round, const Board& board) {
  ScaleDownRules rules{.utilizationThreshold = round.policy.scaleDown.utilizationThreshold,
                       .ignoreDaemonSetsUtilization = round.policy.ignoreDaemonsetsUtilization,
                       .skipNodesWithLocalStorage = round.policy.skipNodesWithLocalStorage,
                       .stuckBefore = std::exchange(round.memory.stuck, {})};
  for (const auto& entry : round.memory.unneededSince) rules.unneededBefore.insert(entry.first);
  std::unordered_map<std::string_view, Unneeded> members;
  for (Group& group : round.groups) {
    for (Member& member : group.members) {
      if (member.node == nullptr || !mayBegin(member)) continue;
      members[member.node->metadata.key.name] = {&group, &member};
    }
  }
  const bool outage = manyAreUnready(round.snapshot.inventory.nodes);
  const auto inGang = [](const auto& pod) { return !pod->request.empty(); };
  std::vector<Unneeded> found;
  for (Verdict& verdict : judgeNodes(board, rules)) {
    if (verdict.blocker == Blocker::NoPlaceForPod) round.memory.stuck.insert(verdict.node);
    const auto member = members.find(verdict.node);
    if (!verdict.unneeded() || member == members.end() || (verdict.unready && outage)) continue;
    // Moving one pod of a gang would stop them all.
    if (!verdict.unready && std::ranges::any_of(verdict.evict, inGang)) continue;
    found.push_back(
        {member->second.group, member->second.member, verdict.unready, std::move(verdict.evict)});
  }
  return found;
}

Duration waitFor(const Round& round, const Group& group, bool unready) {
  const api::GroupOptions& options = group.object->options;
  return unready ? options.unreadyTime.value_or(round.snapshot.settings.unreadyTime)
                 : options.unneededTime.value_or(round.policy.scaleDown.unneededTime);
}

Time pausedUntil(const Round& round) {
  const api::ScaleDownPolicy& policy = round.policy.scaleDown;
  Time until;
  const auto pause = [&until](const std::optional<Time>& from, Duration span) {
    if (from) until = std::max(until, *from + span);
  };
  for (const Group& group : round.groups) pause(group.purchases.boughtAt, policy.delayAfterAdd);
  pause(round.memory.lastRemoval, policy.delayAfterDelete);
  pause(round.memory.lastFailedDrain, policy.delayAfterFailure);
  return until;
}

void removeDue(Round& round, std::vector<Unneeded> unneeded) {
  int leaving = 0;
  bool draining = false;
  for (const Group& group : round.groups) {
    leaving += group.countLeaving(Motive::Unneeded);
    for (const Member& member : group.members) {
      draining |= member.leaving && !round.workOn(member).empty();
    }
  }
  const Time paused = pausedUntil(round);
  auto before = std::exchange(round.memory.unneededSince, {});
  for (Unneeded& each : unneeded) {
    const std::string& name = each.member->node->metadata.key.name;
    const Time since = before.try_emplace(name, round.now).first->second;
    round.memory.unneededSince[name] = since;
    const Time due = std::max(paused, since + waitFor(round, *each.group, each.unready));
    if (!round.reached(due) || leaving >= kMostAtOnce || each.group->removable() == 0) continue;
    if (!each.evict.empty() && std::exchange(draining, true)) continue;
    each.member->leaving = Motive::Unneeded;
    each.member->evict = std::move(each.evict);
    ++leaving;
  }
}

}  // namespace

void chooseSurplus(Round& round, const Board& board) {
  if (!round.snapshot.fresh) return round.memory.unneededSince.clear();
  for (Group& group : round.groups) {
    if (!group.managed) continue;
    if (group.purchases.unused.count > 0) returnUnused(group, board);
    const Duration half = waitFor(round, group, false) / 2;
    round.actions.slack =
        std::min(round.actions.slack, std::max<Duration>(half, std::chrono::seconds(1)));
  }
  if (!round.policy.scaleDown.enabled) return round.memory.unneededSince.clear();
  removeDue(round, round.full() ? anyUnneeded(round, board) : ownUnneeded(round, board));
}

}  // namespace muster::capacity::autoscale
