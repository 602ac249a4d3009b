#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "jobs/gated/member.h"
#include "jobs/gated/parent.h"

namespace muster::jobs::gated {

// Where a Workload is in its life.
struct Stage {
  bool reserved = false;
  bool admitted = false;
  bool evicted = false;
  // It has finished or is being deleted.
  bool over = false;

  bool mayRun() const { return reserved && admitted && !evicted && !over; }
};

// The pods that share a Workload, at one moment.
struct Group {
  GroupId id;
  Time now;
  // Oldest first.
  std::vector<MemberPtr> members;
  // Pods that would be members, if they or their parent went through a queue.
  std::vector<MemberPtr> unqueued;
  // Gated pods that claim a place under the parent, and are not its own.
  std::vector<MemberPtr> strangers;
  // Null for a source that has none, and while it is not cached.
  std::shared_ptr<const Parent> parent;
  bool parentQueued = false;
  // Null if there is none. One that was made for an earlier pod or parent of the name is not it.
  std::shared_ptr<const api::Workload> workload;
  Stage stage;

  // Takes the strangers out of the members, once the parent is set.
  void setStrangersAside();
  // Empty while the pod or parent that it follows from is not known.
  std::string workloadName() const;
  // The UIDs of the Workload's owners.
  std::unordered_set<Uid> owners() const;
  // Differs each time that the Workload loses an admission.
  std::string fence() const;
};

// The members that fill one of the Workload's pod sets.
struct Seating {
  const api::PodSet* podSet = nullptr;
  // Those that run, then those that wait, and no more than the pod set has room for.
  std::vector<const Member*> seated;
  std::int32_t succeeded = 0;
  // Also those that are stopping, and those that are too many.
  std::int32_t live = 0;
  // How many may be live under the quota that it holds.
  std::int32_t allowed = 0;

  bool isFull() const { return std::ssize(seated) + succeeded >= podSet->count; }
};

struct Census {
  std::vector<Seating> seatings;
  // Active members for which there is no room, and gated ones that ask for something else.
  std::vector<const Member*> surplus;
  std::vector<const Member*> misfits;

  // Null if the Workload has no pod set for its role.
  const Seating* seatingOf(const Member& member) const;
};

// The group must have a Workload.
Census censusOf(const Group& group);

// The Workload that the group asks for.
struct Blueprint {
  // The metadata is the parent's or the oldest pod's. `problem` says why no Workload can be made.
  Job job;
  // Without a parent: the pod whose spec stands for each pod set, and all that wait.
  std::vector<MemberPtr> samples;
  std::vector<MemberPtr> waiting;
};

// Nothing while pods are missing, or none waits.
std::optional<Blueprint> blueprintOf(const Group& group);
// Whether pods of these shapes cost the same.
bool sameRequests(const api::PodShape& one, const api::PodShape& other);

}  // namespace muster::jobs::gated
