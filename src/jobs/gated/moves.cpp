#include "jobs/gated/moves.h"

#include <algorithm>

#include "api/well_known.h"
#include "jobs/gated/standing.h"
#include "jobs/template_json.h"

namespace muster::jobs::gated {
namespace {

using Do = Move::Kind;

// The finalizer keeps an ended pod until its Workload has taken note of how it ended.
class Finalizers {
 public:
  Finalizers(const Group& group, const Census& census)
      : group_(group),
        census_(census),
        owners_(group.stage.evicted ? group.owners() : std::unordered_set<Uid>()),
        anyActive_(std::ranges::any_of(group.members,
                                       [](const MemberPtr& member) { return member->active(); })) {}

  bool mayGo(const Member& member) const {
    if (member.active()) return false;
    if (!group_.workload || group_.stage.over || group_.id.parentKind() != nullptr) return true;
    if (group_.id.source != Source::Group) return member.deleting();
    if (member.deleting() && owners_.contains(member.metadata.uid)) return false;
    if (member.traits->serving) return true;
    if (member.succeeded) return member.deleting() && !anyActive_;
    const Seating* seating = census_.seatingOf(member);
    return member.deleting() || seating == nullptr || seating->isFull();
  }

 private:
  const Group& group_;
  const Census& census_;
  std::unordered_set<Uid> owners_;
  bool anyActive_;
};

void addStops(const Group& group, std::vector<Move>& moves) {
  const bool ownPods = group.id.source == Source::Pod || group.id.source == Source::Group;
  const std::unordered_set<Uid> doomed =
      ownPods && group.stage.over ? group.owners() : std::unordered_set<Uid>();
  const std::string fence = group.stage.admitted ? group.fence() : "";
  for (const MemberPtr& member : group.members) {
    if (!member->active()) continue;
    if (!member->gated) {
      if (member->traits->reviewed) moves.push_back({Do::Stop, member.get()});
    } else if (doomed.contains(member->metadata.uid)) {
      moves.push_back({Do::Discard, member.get()});
    } else if (group.stage.admitted && member->fence != fence) {
      moves.push_back({Do::Fence, member.get()});
    }
  }
}

void addUngatings(const Census& census, std::vector<Move>& moves) {
  for (const Seating& seating : census.seatings) {
    std::int32_t room = seating.allowed - seating.live;
    for (const Member* member : seating.seated) {
      if (member->gated && room-- > 0) moves.push_back({Do::Ungate, member, seating.podSet});
    }
  }
}

void addWeeding(const Group& group, const Census& census, std::vector<Move>& moves) {
  const bool plain = group.id.source == Source::Group;
  for (const Member* member : census.surplus) {
    if (plain && (member->gated || group.stage.mayRun()))
      moves.push_back({Do::DeleteExcess, member});
  }
  for (const Member* member : census.misfits) {
    // A StatefulSet replaces no pod that is not ready, so one of an older template would stay. The
    // age keeps muster from deleting it again and again under a partition.
    const bool stale = group.parent && member->metadata.creationTimestamp <=
                                           group.workload->metadata.creationTimestamp;
    const bool full = std::ranges::all_of(census.seatings, &Seating::isFull);
    moves.push_back({stale || (plain && full) ? Do::DeleteExcess : Do::Report, member});
  }
}

// Nobody else would ungate or delete them.
void discardGatedOrphans(const Group& group, std::vector<Move>& moves) {
  for (const MemberPtr& member : group.members) {
    if (member->gated && member->active() && member->traits->controller.empty()) {
      moves.push_back({Do::Discard, member.get()});
    }
  }
}

Json withoutOwnGates(const Member& member) {
  JsonArray others;
  for (const std::string& gate : member.gates) {
    if (!isOwnGate(gate)) others.push_back(JsonObject{{"name", gate}});
  }
  return others;
}

}  // namespace

std::vector<Move> movesOf(const Group& group, bool cleared) {
  std::vector<Move> moves;
  for (const MemberPtr& pod : group.unqueued) {
    if (pod->gated || pod->metadata.hasFinalizer(kManaged))
      moves.push_back({Do::Release, pod.get()});
  }
  for (const MemberPtr& pod : group.strangers) {
    if (pod->active()) moves.push_back({Do::ReportStranger, pod.get()});
  }
  const Census census = group.workload ? censusOf(group) : Census();
  const Finalizers finalizers(group, census);
  for (const MemberPtr& member : group.members) {
    if (member->metadata.hasFinalizer(kManaged) && finalizers.mayGo(*member)) {
      moves.push_back({Do::LiftFinalizer, member.get()});
    }
  }
  // An elastic job's own controller stops its pods.
  if (group.id.source == Source::ElasticJob) {
    if (cleared) {
      addUngatings(census, moves);
    } else {
      discardGatedOrphans(group, moves);
    }
    return moves;
  }
  if (group.id.parentKind() != nullptr && !group.parent) {
    discardGatedOrphans(group, moves);
    return moves;
  }
  if (!group.stage.mayRun()) addStops(group, moves);
  if (!group.workload || group.stage.over || (group.stage.evicted && group.stage.reserved)) {
    return moves;
  }
  const Standing standing = standingOf(group, blueprintOf(group));
  if (standing.outdated || standing.unwanted) return moves;
  addWeeding(group, census, moves);
  if (cleared) addUngatings(census, moves);
  return moves;
}

Json ungatePatch(const Member& member, const Placement& placement) {
  Json patch = templatePatch({.shape = member.traits->shape}, placement);
  ensure(patch, "spec", "schedulingGates") = withoutOwnGates(member);
  if (!member.fence.empty()) {
    ensure(patch, "metadata", "annotations", api::annotations::kStopping) = nullptr;
  }
  return patch;
}

Json liftFinalizerPatch(const Member& member) {
  Json patch;
  JsonArray& others = ensure(patch, "metadata", "finalizers").emplace_array();
  for (const std::string& name : member.metadata.finalizers) {
    if (name != kManaged) others.emplace_back(name);
  }
  return patch;
}

Json releasePatch(const Member& member) {
  Json patch = liftFinalizerPatch(member);
  ensure(patch, "spec", "schedulingGates") = withoutOwnGates(member);
  return patch;
}

}  // namespace muster::jobs::gated
