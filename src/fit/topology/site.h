#pragma once

#include <map>
#include <set>

#include "base/key.h"
#include "fit/topology/room.h"

namespace muster::fit::topology {

// A pod that is on a node and has not ended.
struct BoundPod {
  std::string node;
  // The name is empty for a pod of no Workload.
  Key workload;
  std::string podSet;
  std::shared_ptr<const Footprint> footprint;
  // It is being deleted, and can be expected to go.
  bool terminating = false;

  bool operator==(const BoundPod&) const = default;
};

// Where one pod set has been placed.
struct Berth {
  std::string podSet;
  Pod pod;
  api::TopologyAssignment assignment;

  bool operator==(const Berth&) const = default;
};

using Berths = std::shared_ptr<const std::vector<Berth>>;

// The nodes with their pods and placements, for all topologies and flavors at once. It takes
// changes in any order. A copy is independent.
class Site {
 public:
  void setNode(std::shared_ptr<const api::Node> node);
  void removeNode(const std::string& name);
  // A sign of -1 takes back an equal pod.
  void countPod(const BoundPod& pod, int sign);
  // Takes back all the pods of a Workload.
  void dropPods(const Key& workload);

  // It is charged whether or not it fits.
  void place(const Key& workload, Berths berths, Tenure tenure);
  void vacate(const Key& workload);
  // For trying something out on a Workload, which counts as no change.
  void pretend(const Key& workload, Tenure tenure);
  // Whether its nodes all take its pods and, with them, are not overcommitted.
  bool isSound(const Key& workload, View view);
  bool isOverfull(const Key& workload, View view);
  std::vector<Key> placedOn(const std::string& node) const;
  // Each once. They hold until the site next changes.
  std::vector<const Key*> placedOn(std::span<const HostId> hosts) const;
  // One of its hosts, if it is placed on any.
  std::optional<HostId> hostOf(const Key& workload) const;

  struct Changes {
    bool any = false;
    // Room may have come free.
    bool gain = false;
  };
  const Changes& changes() const { return changes_; }
  Changes takeChanges();

  // Finds nodes anew for the placements that the changes so far have unsettled.
  void settle();
  // These hold until a node is next set or removed.
  std::shared_ptr<const Tree> tree(const Levels& levels);
  std::shared_ptr<Room> room(const Levels& levels, const Pod& pod, const Slicings& slicings,
                             View view);
  const Fleet& fleet() const { return fleet_; }

  // Seats that are charged for as long as it lives.
  class Trial {
   public:
    explicit Trial(Site& site) : fleet_(site.fleet_) {}
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    ~Trial();

    void add(const Demand& demand, Seats seats);

   private:
    Fleet& fleet_;
    std::vector<std::pair<Demand, Seats>> added_;
  };

 private:
  struct Tenant {
    Key key;
    Berths berths;
    // By berth.
    std::vector<Seats> seats;
    // Its lasting pods, by pod set and host.
    std::map<std::pair<std::string, HostId>, int> bound;
    int pods = 0;
    // Some domain of it has several nodes, so its seats follow its pods.
    bool loose = false;
  };

  // Rooms change as they are used, so a copy starts with none.
  struct Rooms {
    Rooms() = default;
    Rooms(const Rooms& /*other*/) {}
    Rooms& operator=(const Rooms& /*other*/) {
      byHash.clear();
      return *this;
    }

    std::unordered_multimap<std::size_t, std::shared_ptr<Room>> byHash;
  };

  template <class Change>
  void noting(Change change);
  template <class Test>
  bool anySeat(const Tenant& tenant, Test test);
  void replaceNode(HostId host, std::shared_ptr<const api::Node> node);
  TenantId tenantNamed(const Key& workload);
  void dropIfUnused(TenantId id);
  void seat(TenantId id);
  void seatInDomain(TenantId id, const Berth& berth, const Demand& demand, Spot domain, int count);
  void unseat(TenantId id);

  Fleet fleet_;
  std::unordered_map<Key, TenantId> tenantIds_;
  std::vector<Tenant> tenants_;
  std::set<TenantId> unsettled_;
  // Those that have a domain with no node.
  std::set<TenantId> homeless_;
  std::map<Levels, std::shared_ptr<const Tree>> trees_;
  Rooms rooms_;
  Changes changes_;
};

}  // namespace muster::fit::topology
