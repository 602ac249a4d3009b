#include "capacity/autoscale/accounts.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/plural.h"

namespace muster::capacity::autoscale {
namespace {

// Purchases that may go wrong in a row before a group is backed off.
constexpr int kTries = 3;
constexpr int kLongestPause = 6;
constexpr int kForgivenAfter = 12;

Duration pauseAfter(int setbacks, Duration first) {
  return first * std::min(1 << std::clamp(setbacks - kTries, 0, 3), kLongestPause);
}

// `ordered` is when the machine at fault was asked for. Faults of one purchase count once.
void noteSetback(Round& round, Group& group, Time ordered) {
  Purchases& record = group.purchases;
  const Duration first = round.snapshot.settings.groupBackoff;
  if (record.setbackAt && *record.setbackAt + kForgivenAfter * first <= round.now) {
    record.setbacks = 0;
  } else if (record.setbackAt &&
             (record.boughtAt < record.setbackAt || ordered < wholeSeconds(*record.setbackAt))) {
    return;
  }
  record.setbackAt = round.now;
  if (++record.setbacks < kTries) return;
  group.events.push_back(
      {"BackedOff",
       fmt::format("{} purchases in a row went wrong, so it does not grow for {}", record.setbacks,
                   formatDuration(pauseAfter(record.setbacks, first))),
       true});
}

// A later purchase that has arrived whole ends a run of setbacks.
void noteDelivery(Group& group) {
  Purchases& record = group.purchases;
  if (!record.setbackAt || record.boughtAt < record.setbackAt || group.members.empty()) return;
  const Time newest = group.members.front().machine->metadata.creationTimestamp;
  if (newest < wholeSeconds(*record.setbackAt) || std::ssize(group.members) != group.replicas ||
      !std::ranges::all_of(group.members, &Member::started)) {
    return;
  }
  record.setbacks = 0;
  record.setbackAt.reset();
}

void noticeSecondWriter(Round& round, Group& group) {
  Purchases& record = group.purchases;
  const int found = group.object->replicas;
  if (record.owed() == 0 || record.replicas == found) return;
  group.events.push_back(
      {"ReplicasChanged", fmt::format("someone else changed replicas from {} to {} while muster "
                                      "had bought {} here",
                                      record.replicas, found, counted(record.owed(), "machine"))});
  const int lowered = record.replicas - found;
  if (lowered <= 0) return;
  if (record.unused.count > 0) noteSetback(round, group, round.now);
  record.unused.take(record.used.take(lowered));
}

void followDepartures(Round& round, Group& group) {
  // A raise can cancel a cut before the group's controller has seen either.
  std::int64_t surplus = std::ssize(group.members) - group.replicas;
  std::set<std::string, std::less<>> stillThere;
  for (const Member& member : group.departing) {
    surplus += member.machine->metadata.deletionTimestamp ? 0 : 1;
  }
  for (const Member& member : group.departing) {
    const api::Machine& machine = *member.machine;
    if (machine.metadata.deletionTimestamp) continue;
    if (!member.mark) {
      // Without its mark, another machine could go in its place.
      if (surplus-- > 0) ++group.replicas;
      continue;
    }
    stillThere.insert(member.name());
    if (surplus > 0) continue;
    round.actions.writes.push_back(
        {{machine.apiGroup, "Machine", &machine.metadata}, Write::Verb::Delete});
  }
  group.purchases.removing = std::move(stillThere);
}

// Empty for a member that may yet be of use, or that has been.
std::string defectOf(const Round& round, const Group& group, const Member& member) {
  const bool registered = member.node != nullptr || !member.machine->nodeName.empty();
  if (member.started || (registered && member.node == nullptr)) return {};
  if (registered && (!group.purchases.unused.covers(*member.machine) ||
                     !round.workOn(member).empty() || isPinned(*member.node))) {
    return {};
  }
  if (member.machine->failure) return "it failed: " + *member.machine->failure;
  if (!member.overdue) return {};
  return fmt::format("it is not a usable node after {}", formatDuration(group.provisionTime));
}

void doomDefective(Round& round, Group& group) {
  int allowed = group.removable();
  if (!round.full()) {
    allowed = std::min(allowed, group.purchases.unused.count - group.countLeaving());
  }
  for (Member& member : group.members) {
    const api::Machine& machine = *member.machine;
    const std::string defect = defectOf(round, group, member);
    if (defect.empty() || (!round.full() && !group.purchases.unused.covers(machine))) continue;
    if (!member.leaving && allowed-- > 0) member.leaving = Motive::Failed;
    const std::string message = fmt::format("machine {} is of no use: {}", member.name(), defect);
    if (member.leaving == Motive::Failed) {
      group.events.push_back({"MachineFailed", message, true});
      noteSetback(round, group, machine.metadata.creationTimestamp);
    } else if (!member.leaving) {
      round.warn(group.subject(), "MachineFailed", message);
    }
  }
}

void cancelMissing(Round& round, Group& group) {
  std::optional<Time>& since = round.memory.groups[group.object->metadata.uid].shortSince;
  const int lacking = group.replicas - static_cast<int>(group.members.size());
  if (lacking <= 0) return since.reset();
  since = std::max(since.value_or(round.now), group.purchases.boughtAt.value_or(Time()));
  if (!round.reached(*since + group.provisionTime)) return;
  const int cancelled =
      std::min({lacking, group.removable(), round.full() ? lacking : group.purchases.unused.count});
  group.missing = lacking - cancelled;
  if (cancelled == 0) return;
  group.events.push_back({"MachineFailed",
                          fmt::format("{} did not appear within {}", counted(cancelled, "Machine"),
                                      formatDuration(group.provisionTime)),
                          true});
  noteSetback(round, group, *since);
  group.replicas -= cancelled;
  group.purchases.unused.take(cancelled);
}

void settleDebts(const Round& round, Group& group) {
  Purchases& record = group.purchases;
  int idle = std::max(group.replicas - static_cast<int>(group.members.size()), 0);
  for (const Member& member : group.members) {
    const bool lost = member.overdue && member.node == nullptr && !member.machine->nodeName.empty();
    const bool pinned = member.node != nullptr && isPinned(*member.node);
    if (record.unused.covers(*member.machine) && round.workOn(member).empty() && !lost && !pinned) {
      ++idle;
    }
  }
  const int busy = record.unused.count - idle;
  record.used.add(busy, record.unused.since);
  record.unused.take(busy);
  record.unused.take(record.used.take(record.owed() - std::max(group.replicas - group.minSize, 0)));
}

// Later than every Machine that exists, by the server's clock, unless one is of this very second.
Time watermarkOf(const Round& round, const Group& group) {
  if (group.members.empty()) return {};
  const Time newest = group.members.front().machine->metadata.creationTimestamp;
  return std::min<Time>(newest + std::chrono::seconds(1), wholeSeconds(round.now));
}

}  // namespace

void audit(Round& round, Group& group) {
  followDepartures(round, group);
  if (!group.managed) return;
  noticeSecondWriter(round, group);
  if (!round.snapshot.fresh) return;
  settleDebts(round, group);
  doomDefective(round, group);
  cancelMissing(round, group);
  noteDelivery(group);
}

Trust trustIn(Round& round, const Group& group) {
  const Purchases& record = group.purchases;
  const Duration pause = pauseAfter(record.setbacks, round.snapshot.settings.groupBackoff);
  if (!record.setbackAt || round.reached(*record.setbackAt + pause)) return Trust::Full;
  return record.setbacks < kTries ? Trust::LastResort : Trust::BackedOff;
}

void buy(Round& round, const Purchase& purchase, Buyer buyer, std::string_view purpose) {
  for (const auto& [name, count] : purchase) {
    Group* group = round.group(name);
    if (group == nullptr || count <= 0) continue;
    group->replicas += count;
    group->purchases.boughtAt = round.now;
    if (buyer == Buyer::Gang) group->purchases.unused.add(count, watermarkOf(round, *group));
    group->events.push_back(
        {"ScaledUp", fmt::format("bought {} for {}", counted(count, "machine"), purpose)});
  }
}

void drop(Round& round, Group& group, Member& member) {
  Purchases& record = group.purchases;
  member.dropped = true;
  --group.replicas;
  record.removing.insert(member.name());
  const bool unused = member.leaving != Motive::Unneeded && record.unused.covers(*member.machine);
  if (unused || member.leaving == Motive::Unneeded) (unused ? record.unused : record.used).take(1);
  if (member.leaving == Motive::Unneeded) round.memory.lastRemoval = round.now;
  if (member.leaving == Motive::Failed) return;
  group.events.push_back(
      {"ScaledDown", fmt::format("removed machine {}, which {}", member.name(),
                                 unused ? "was bought and never used" : "is no longer needed")});
}

void writeGroup(Round& round, Group& group) {
  // A failure is recorded once, in the write that gives its machine up.
  if (group.countLeaving(Motive::Failed) > 0) return;
  Purchases stored = readPurchases(*group.object);
  if (stored.owed() == 0 || !group.managed) stored.replicas = group.replicas;
  group.purchases.replicas = group.replicas;
  const std::string record = textOf(group.purchases);
  if (group.replicas == group.object->replicas && record == textOf(stored)) return;
  Write write{.subject = group.subject(), .events = std::move(group.events)};
  ensure(write.body, "metadata", "annotations", kPurchasesAnnotation) = record;
  if (group.replicas != group.object->replicas) {
    ensure(write.body, "spec", "replicas") = group.replicas;
  }
  round.actions.writes.push_back(std::move(write));
}

}  // namespace muster::capacity::autoscale
