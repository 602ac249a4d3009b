#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "api/checks.h"
#include "api/config.h"
#include "api/queues.h"
#include "base/compact_set.h"
#include "engine/booked.h"
#include "engine/ledger.h"
#include "engine/line.h"
#include "engine/need.h"
#include "engine/siting.h"
#include "engine/types.h"

// Everything that the engine knows. Records name each other by id, and whatever a pointer leads to
// is immutable and shared, so a plain copy is a second engine.
namespace muster::engine {

using LocalId = std::uint32_t;
using ShapeId = std::uint32_t;
using BucketId = std::uint32_t;
using HoldingId = std::uint32_t;
using LayoutId = std::uint32_t;
using ArenaId = std::uint32_t;

struct Options {
  // Fair sharing is off if there is none.
  std::vector<api::PreemptionStrategy> strategies;
  std::optional<api::AdmissionFairSharingConfig> history;
  NeedRules needs;
  bool blockAdmission = false;
  bool fungibility = true;
  bool cohortObjects = true;
  bool reclaimablePods = true;
  bool headsByPriority = true;
  bool nonBorrowersFirst = true;
  bool reclaimWithinNominal = true;

  bool fairSharing() const { return !strategies.empty(); }
};

// A demand that equal Workloads share.
struct Shape {
  std::shared_ptr<const Demand> demand;
  std::size_t hash = 0;
  std::size_t users = 0;
  // As the last queue to ask saw it, for further buckets of that queue.
  std::shared_ptr<const Need> need;
};

// Quota that a Workload holds.
struct Holding {
  NodeId queue = kNone;
  Usage usage;
  Time reservedAt;
  std::optional<Time> admittedAt;
  bool podsReady = false;
  bool leaving = false;
  Uid preemptor;
  // It weighs on its LocalQueue's usage as a pending penalty.
  bool penalty = false;
  // The call of `schedule` that made it, if any did.
  std::uint64_t pass = 0;
  Berths berths;
  // When its limit ends it. Known only in an arena.
  Time endsBy = kNever;
};

// Quota that is kept for a waiting Workload until those that are leaving have gone.
struct Claim {
  NodeId queue = kNone;
  std::shared_ptr<const Need> need;
  Assignment assignment;
  std::uint64_t serial = 0;
  Berths berths;
};

// The kind of the last waiting reason, for those kinds that lapse while the Workload still waits.
enum class Cause : std::uint8_t { Lasting, Behind, Blocked, Booked };

struct Workload {
  struct Identity {
    Key key;
    Uid uid;
  };

  Identity identity;
  Place place;
  // Rises with each Workload or claim that is added.
  std::uint64_t serial = 0;
  LocalId local = kNone;
  ShapeId shape = kNone;
  // A waiting Workload has no holding. It is then in a bucket, has a claim, or is out of line.
  HoldingId holding = kNone;
  BucketId bucket = kNone;
  std::optional<std::int32_t> maximumExecutionTimeSeconds;
  std::int32_t pastExecutionTimeSeconds = 0;
  bool held = false;
  Cause cause = Cause::Lasting;
  Symbol priorityClass;
  std::shared_ptr<const WaitingReason> why;
  // The serials of its victims. It takes none of them twice unless something from outside has
  // intervened, which bounds the evictions of any fixed set of Workloads.
  std::vector<std::uint64_t> evicted;
  // The state's serial at its last preemption.
  std::uint64_t evictedAt = 0;
  // It has started with more pods than it preempted for. That may make it a borrower whom its own
  // victim can evict, so after an eviction it may preempt afresh, once, and no longer grows.
  bool grew = false;
  bool mayGrow = true;
};

// Waiting Workloads that would all get the same answer, so that only the first is asked.
struct Bucket {
  struct Key {
    NodeId queue = kNone;
    // Set under admission fair sharing.
    LocalId line = kNone;
    ShapeId shape = kNone;
    std::int32_t priority = 0;
    // Set for a Workload that remembers victims.
    WorkloadId alone = kNone;
    // Set in an arena: the seconds for which they may run.
    std::int32_t limit = 0;

    bool operator==(const Key&) const = default;
    friend std::size_t hash_value(const Key& key) {
      return boost::hash_value(
          std::tie(key.queue, key.line, key.shape, key.priority, key.alone, key.limit));
    }
  };

  Key key;
  std::shared_ptr<const Need> need;
  CompactSet<Place> members;
  // Why they do not fit, as of the call `explainedIn`. Null if they do.
  std::shared_ptr<const WaitingReason> shortage;
  std::uint64_t explainedIn = 0;
};

// A running Workload's place among victims: lowest priority first, then the last to get quota, to
// be queued, and by name. All of it is stored, unlike arrival. The order can decide whether victims
// are found at all, so a new leader with another would evict what the last one left alone.
struct Seat {
  std::int32_t priority = 0;
  WorkloadId workload = kNone;
  Time reservedAt;
  Time queuedAt;
  // Every copy of the engine shares these texts.
  const std::string* ns = nullptr;
  const std::string* name = nullptr;

  bool operator<(const Seat& other) const {
    return std::tie(priority, other.reservedAt, other.queuedAt, *other.name, *other.ns) <
           std::tie(other.priority, reservedAt, queuedAt, *name, *ns);
  }
};

inline Seat seatOf(const Workload& workload, const Holding& holding) {
  const Place& place = workload.place;
  const Key& key = workload.identity.key;
  return {place.priority, place.workload, holding.reservedAt,
          place.time,     &key.ns.str(),  &key.name.str()};
}

// The reason and message of an Active condition.
struct Activity {
  std::string reason;
  std::string message;

  bool active() const { return reason == "Ready"; }
  bool operator==(const Activity&) const = default;
};

struct Counts {
  std::int32_t reserving = 0;
  std::int32_t admitted = 0;
  boost::container::flat_map<PairId, Amount> admittedUsage;
};

struct QueueObject {
  api::ClusterQueueSpec spec;
  api::QueueRules rules;
  bool terminating = false;
  std::string problem;

  bool operator==(const QueueObject&) const = default;
};

// A cell of a ClusterQueue, and the lane of its resource.
struct LaneCell {
  std::uint32_t lane = 0;
  CellId cell = kNone;
  PairId pair = kNone;
};

// A ClusterQueue. There is also a record for one that is only named.
struct Queue {
  std::shared_ptr<const QueueObject> object;
  // Null unless it is active.
  std::shared_ptr<const Groups> groups;
  // Copies of what each turn asks of those two, which spare it their memory.
  bool strict = false;
  // Set if it neither preempts nor keeps quota from its cohort, and so gets only what is free
  // there. Queues with one layout have the same pairs in the same lanes.
  LayoutId layout = kNone;
  // Also set for a cohort that is a root.
  ArenaId arena = kNone;
  api::Preemption preemption;
  boost::container::small_vector<LaneCell, 4> laneCells;
  // No Workload that has joined a line since the last edit asks for more.
  Lanes most{};
  // One for each LocalQueue under admission fair sharing, else one in all. None is empty.
  boost::container::flat_map<LocalId, Line> lines;
  std::set<WorkloadId> claimants;
  // Those that hold quota and are not leaving, in order, and their usage by priority and cell.
  std::vector<Seat> seats;
  boost::container::flat_map<std::pair<std::int32_t, CellId>, Amount> seatedUsage;
  std::set<WorkloadId> leavers;
  std::set<LocalId> locals;
  Activity activity;
  Counts counts;
  // For a root of either kind, the last call of `schedule` that admitted in its tree.
  std::uint64_t lastAdmission = 0;

  const api::ClusterQueueSpec& spec() const { return object->spec; }
  bool backfills() const { return groups && object && object->rules.backfill; }
};

// The most that a queue's line can hope for. It is small and lies apart from the queue, so that a
// round can pass over a hundred queues without reading their records.
struct Prospect {
  bool known = false;
  // It has a line. The rest is set only then.
  bool waits = false;
  NodeId cohort = kNone;
  LayoutId layout = kNone;
  Lanes least{};
  // No nominee of the queue stands better.
  Standing best;
};

struct Cohort {
  NodeId node = kNone;
  // Absent for a cohort that is only named.
  std::optional<api::CohortSpec> spec;
  std::string problem;
};

// What admission fair sharing remembers of a LocalQueue.
struct History {
  // In cores, bytes and so on.
  boost::container::flat_map<std::string, double> consumed;
  std::optional<Time> lastUpdate;
  boost::container::flat_map<PairId, Amount> penalized;
  // The weighted sum by which LocalQueues are ordered.
  double score = 0;
};

// A LocalQueue. There is also a record for one that is only named.
struct Local {
  Key key;
  std::optional<api::LocalQueueSpec> spec;
  std::string problem;
  Hold hold;
  NodeId queue = kNone;
  CompactSet<Place> waiting;
  // Those of the waiting that are in a bucket.
  std::int32_t inLine = 0;
  boost::container::flat_map<std::string, Amount> requested;
  Counts counts;
  boost::container::flat_map<PairId, Amount> reservedUsage;
  History history;
  // Shared with the next Workload that is refused in the same words.
  std::shared_ptr<const WaitingReason> refusal;
};

struct Check {
  std::string controller;
  bool active = false;

  bool operator==(const Check&) const = default;
};

struct State {
  Options options;
  Ledger ledger;

  std::map<std::string, std::shared_ptr<const api::ResourceFlavor>> flavors;
  std::map<std::string, Check> checks;
  std::map<std::string, std::shared_ptr<const fit::topology::Levels>> topologies;
  std::map<std::string, StringMap> namespaces;
  std::map<std::string, Cohort> cohorts;
  std::map<std::string, NodeId> queueIds;
  // By node. A cohort's entry is blank.
  std::vector<Queue> queues;
  std::vector<Prospect> prospects;
  std::map<std::vector<std::pair<std::uint32_t, PairId>>, LayoutId> layouts;
  std::map<Key, LocalId> localIds;
  Pool<Local> locals;

  Pool<Workload> workloads;
  boost::unordered_flat_map<Key, WorkloadId, std::hash<Key>> workloadIds;
  boost::unordered_flat_map<Uid, WorkloadId, std::hash<Uid>> idsByUid;
  Pool<Shape> shapes;
  std::multimap<std::size_t, ShapeId> shapeIds;
  Pool<Bucket> buckets;
  boost::unordered_flat_map<Bucket::Key, BucketId> bucketIds;
  Pool<Holding> holdings;
  std::map<WorkloadId, Claim> claims;
  // For each preemptor, how many of its victims are still leaving.
  std::map<Uid, Amount> victimsLeaving;
  // Holdings whose pods are not ready.
  std::int64_t unready = 0;
  std::uint64_t serial = 0;
  std::uint64_t pass = 0;
  // Of the last call of `schedule`.
  Time now;
  // Nobody reads its waiting reasons or the status of its queues.
  bool quiet = false;
  std::vector<Arena> arenas;

  // Work for `catchUp`.
  bool objectsChanged = false;
  std::set<NodeId> editedNodes;
  // Work for `schedule`. A node stands for its whole tree.
  std::set<NodeId> reshaped;
  std::set<NodeId> woken;
  std::set<WorkloadId> unfiled;
  std::set<WorkloadId> unexplained;
  // Trees and Workloads that blockAdmission has held up.
  std::set<NodeId> parked;
  std::set<WorkloadId> toldBlocked;
  // Those whose waiting reason speaks of a booking.
  std::set<WorkloadId> toldOfBookings;
  // When a Workload that a queue wanted as a victim loses its protection.
  std::map<NodeId, Time> alarms;
  std::optional<Time> nextSample;
  bool historyUnstarted = false;
  // Work for `takeChangedQueues`.
  std::set<NodeId> changedNodes;
  std::set<LocalId> changedLocals;

  fit::topology::Site site;
  // The active queues that have a flavor with a topology.
  std::set<NodeId> placingQueues;
  // The same, by the root of their tree.
  std::map<NodeId, std::vector<NodeId>> placingTrees;
  // Room on nodes has changed since their waiting reasons were worked out.
  bool reasonsStale = false;
  Time reasonsDue;

  bool blocked() const { return options.blockAdmission && unready > 0; }
  // Whether admission fair sharing orders the queue.
  bool ordersByUsage(NodeId id) const {
    return options.history && id != kNone && queues[id].object &&
           queues[id].spec().admissionScope.admissionMode ==
               api::AdmissionMode::UsageBasedAdmissionFairSharing;
  }
};

}  // namespace muster::engine
