#pragma once

#include <array>
#include <boost/container/flat_set.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "fit/snapshot.h"
#include "fit/topology/pod.h"

namespace muster::fit::topology {

// When a node's room is counted.
enum class View : std::uint8_t {
  // It is free, and promised to nobody.
  Now,
  // Once all that are leaving have gone, and those that wait for them have come.
  Soon,
  // With nothing on the node.
  Idle,
};
inline constexpr std::size_t kViews = 3;

// Whoever has pods or a placement on some nodes.
using TenantId = std::uint32_t;
// Of the pods that belong to no Workload.
inline constexpr TenantId kStrangers = 0;
// Of the placements that are only being tried out.
inline constexpr TenantId kTrials = 1;

enum class Tenure : std::uint8_t {
  Staying,
  // It holds its room now, but will not.
  Leaving,
  // Its placement is kept for it, and may still be in use by those that are leaving.
  Claiming,
  // Its placement does not count.
  Withdrawn,
  // Nor do its pods, which stand in for those that are being placed.
  Hidden,
};

// What is free on each node. A tenant takes the larger of what its pods and its placement take
// there, so a pod counts once, from the moment it is placed until it is gone.
class Fleet {
 public:
  Fleet() : tenants_(kTrials + 1) {}

  // Hosts are numbered from 0. One may lack its Node, or be unused.
  std::size_t size() const { return hosts_.size(); }
  const api::Node* node(HostId id) const { return hosts_[id].node.get(); }
  std::optional<HostId> find(const std::string& name) const;
  // Pods may be known before their node is, and after.
  HostId hostNamed(const std::string& name);
  // Null once it is gone.
  void setNode(HostId id, std::shared_ptr<const api::Node> node);

  Demand demandOf(const Footprint& footprint);
  // Negative where it is overcommitted.
  std::int64_t free(HostId id, std::size_t resource, View view) const;
  int copiesOn(HostId id, const Demand& demand, View view) const;

  TenantId addTenant();
  // It must have nothing left.
  void removeTenant(TenantId id);
  Tenure tenure(TenantId id) const { return tenants_[id].tenure; }
  void setTenure(TenantId id, Tenure tenure);
  // Each once.
  std::vector<TenantId> tenantsOn(std::span<const HostId> hosts) const;

  // A negative count takes back what a positive one added.
  void addPods(TenantId tenant, HostId id, const Demand& demand, int count, bool terminating);
  void addPlaced(TenantId tenant, HostId id, const Demand& demand, int count);
  void dropPods(TenantId tenant);

  // Rises with each change to a view.
  std::uint64_t version(View view) const;
  // The hosts that have changed since, or nothing if that is too long ago.
  std::optional<std::span<const HostId>> changesSince(View view, std::uint64_t version) const;
  // Rises whenever room may have come free.
  std::uint64_t gains() const { return gains_; }

 private:
  struct Use {
    TenantId tenant = 0;
    std::uint32_t resource = 0;
    Amount pods = 0;
    // Without the terminating ones.
    Amount lastingPods = 0;
    Amount placed = 0;
  };
  struct Balance {
    std::uint32_t resource = 0;
    std::array<std::int64_t, kViews> free{};
  };
  struct Slot {
    std::vector<Balance> balances;
    std::shared_ptr<const api::Node> node;
    std::vector<Use> uses;
    std::string name;
  };
  struct Tenant {
    Tenure tenure = Tenure::Staying;
    boost::container::flat_set<HostId> hosts;
  };
  struct Journal {
    std::uint64_t dropped = 0;
    std::vector<HostId> hosts;
  };

  std::uint32_t resourceId(const std::string& name);
  void addUse(TenantId tenant, HostId id, const Demand& demand, const Use& counts);
  void rebalance(HostId id);
  void note(View view, HostId id);
  void dropIfUnused(HostId id);

  std::vector<Slot> hosts_;
  std::unordered_map<std::string, HostId> hostIds_;
  std::vector<HostId> spareHosts_;
  std::vector<Tenant> tenants_;
  std::vector<TenantId> spareTenants_;
  std::unordered_map<std::string, std::uint32_t> resourceIds_;
  // By resource, what a node has that does not list it.
  std::vector<std::int64_t> unlisted_;
  std::array<Journal, kViews> journals_;
  std::uint64_t gains_ = 0;
};

}  // namespace muster::fit::topology
