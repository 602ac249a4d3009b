#include "fit/topology/site.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <utility>

namespace muster::fit::topology {
namespace {

// Bounds the rooms that are kept, to about 16 MiB.
constexpr std::size_t kMostHostsInRooms = 2'000'000;
constexpr std::size_t kMostRooms = 4096;

std::size_t hashOfRoom(const Pod& pod, View view) {
  auto hash = static_cast<std::size_t>(view);
  for (const auto& [name, amount] : pod.footprint) {
    boost::hash_combine(hash, static_cast<std::int64_t>(amount));
  }
  for (const auto& label : pod.filter.nodeSelector) boost::hash_combine(hash, label.second);
  return hash;
}

}  // namespace

template <class Change>
void Site::noting(Change change) {
  const auto version = [&] { return fleet_.version(View::Now) + fleet_.version(View::Soon); };
  const std::uint64_t gains = fleet_.gains();
  const std::uint64_t before = version();
  change();
  changes_.gain |= fleet_.gains() != gains;
  changes_.any |= changes_.gain || version() != before;
}

Site::Changes Site::takeChanges() {
  settle();
  return std::exchange(changes_, {});
}

void Site::setNode(std::shared_ptr<const api::Node> node) {
  const HostId host = fleet_.hostNamed(node->metadata.key.name);
  const api::Node* known = fleet_.node(host);
  if (known == nullptr || api::differsForScheduling(*known, *node)) {
    replaceNode(host, std::move(node));
  }
}

void Site::removeNode(const std::string& name) {
  if (const auto host = fleet_.find(name); host && fleet_.node(*host) != nullptr) {
    replaceNode(*host, nullptr);
  }
}

void Site::replaceNode(HostId host, std::shared_ptr<const api::Node> node) {
  const api::Node* old = fleet_.node(host);
  const auto outdated = std::erase_if(trees_, [&](const auto& entry) {
    return old == nullptr || !node || std::ranges::any_of(entry.first, [&](const auto& level) {
             return lookup(old->metadata.labels, level) != lookup(node->metadata.labels, level);
           });
  });
  if (outdated > 0) rooms_.byHash.clear();
  const bool moves = old == nullptr || !node || old->metadata.labels != node->metadata.labels;
  if (moves) unsettled_.insert(homeless_.begin(), homeless_.end());
  for (const TenantId id : fleet_.tenantsOn({&host, 1})) {
    if (moves || tenants_[id].loose) unsettled_.insert(id);
  }
  noting([&] { fleet_.setNode(host, std::move(node)); });
}

TenantId Site::tenantNamed(const Key& workload) {
  const auto [entry, added] = tenantIds_.try_emplace(workload);
  if (added) {
    entry->second = fleet_.addTenant();
    if (entry->second >= tenants_.size()) tenants_.resize(entry->second + 1);
    tenants_[entry->second].key = workload;
  }
  return entry->second;
}

void Site::dropIfUnused(TenantId id) {
  if (tenants_[id].berths || tenants_[id].pods > 0) return;
  tenantIds_.erase(tenants_[id].key);
  tenants_[id] = {};
  unsettled_.erase(id);
  fleet_.removeTenant(id);
}

void Site::countPod(const BoundPod& pod, int sign) {
  const TenantId id = pod.workload.name.empty() ? kStrangers : tenantNamed(pod.workload);
  const HostId host = fleet_.hostNamed(pod.node);
  noting([&] { fleet_.addPods(id, host, fleet_.demandOf(*pod.footprint), sign, pod.terminating); });
  if (id == kStrangers) return;
  Tenant& tenant = tenants_[id];
  tenant.pods += sign;
  if (!pod.terminating) {
    const auto entry = tenant.bound.try_emplace({pod.podSet, host}).first;
    entry->second += sign;
    if (entry->second == 0) tenant.bound.erase(entry);
  }
  if (tenant.loose) {
    unsettled_.insert(id);
    changes_.any = true;
  }
  dropIfUnused(id);
}

void Site::dropPods(const Key& workload) {
  const auto found = tenantIds_.find(workload);
  if (found == tenantIds_.end() || tenants_[found->second].pods == 0) return;
  const TenantId id = found->second;
  noting([&] { fleet_.dropPods(id); });
  tenants_[id].pods = 0;
  tenants_[id].bound.clear();
  dropIfUnused(id);
}

void Site::place(const Key& workload, Berths berths, Tenure tenure) {
  const TenantId id = tenantNamed(workload);
  const Berths& known = tenants_[id].berths;
  const bool same = known && (known == berths || *known == *berths);
  noting([&] {
    if (!same) unseat(id);
    tenants_[id].berths = std::move(berths);
    fleet_.setTenure(id, tenure);
    if (!same) seat(id);
  });
}

void Site::vacate(const Key& workload) {
  const auto found = tenantIds_.find(workload);
  if (found == tenantIds_.end()) return;
  const TenantId id = found->second;
  noting([&] {
    unseat(id);
    fleet_.setTenure(id, Tenure::Staying);
  });
  tenants_[id].berths = nullptr;
  dropIfUnused(id);
}

void Site::pretend(const Key& workload, Tenure tenure) {
  const auto found = tenantIds_.find(workload);
  if (found != tenantIds_.end()) fleet_.setTenure(found->second, tenure);
}

void Site::settle() {
  for (const TenantId id : std::exchange(unsettled_, {})) {
    if (!tenants_[id].berths) continue;
    noting([&] {
      unseat(id);
      seat(id);
    });
  }
}

void Site::unseat(TenantId id) {
  Tenant& tenant = tenants_[id];
  for (std::size_t index = 0; index < tenant.seats.size(); ++index) {
    const Demand demand = fleet_.demandOf((*tenant.berths)[index].pod.footprint);
    for (const Seat& each : tenant.seats[index])
      fleet_.addPlaced(id, each.host, demand, -each.pods);
  }
  tenant.seats.clear();
  tenant.loose = false;
  homeless_.erase(id);
}

void Site::seat(TenantId id) {
  for (const Berth& berth : *tenants_[id].berths) {
    tenants_[id].seats.emplace_back();
    const Demand demand = fleet_.demandOf(berth.pod.footprint);
    const std::shared_ptr<const Tree> nodes = tree(berth.assignment.levels);
    for (const api::Domain& domain : api::domainsOf(berth.assignment)) {
      if (const std::optional<Spot> spot = nodes->find(domain.values)) {
        seatInDomain(id, berth, demand, *spot, domain.count);
      } else {
        homeless_.insert(id);
      }
    }
  }
}

// In a domain of several nodes kube-scheduler has the choice, so room is kept where the pods are,
// and for the others where they would fit.
void Site::seatInDomain(TenantId id, const Berth& berth, const Demand& demand, Spot domain,
                        int count) {
  Tenant& tenant = tenants_[id];
  const Tree& nodes = *trees_.at(berth.assignment.levels);
  const auto take = [&](HostId host, int pods) {
    if (pods <= 0) return;
    fleet_.addPlaced(id, host, demand, pods);
    tenant.seats.back().push_back({host, pods});
    count -= pods;
  };
  const Tree::Range range = nodes.below(domain, nodes.hostDepth());
  tenant.loose |= !api::namesNodes(berth.assignment);
  if (range.end - range.begin == 1) return take(nodes.host(range.begin), count);

  tenant.loose = true;
  HostId overflow = nodes.host(range.begin);
  for (std::uint32_t index = range.begin; index < range.end; ++index) {
    const HostId host = nodes.host(index);
    if (berth.pod.mayStartOn(*fleet_.node(host))) overflow = host;
    const auto bound = tenant.bound.find({berth.podSet, host});
    if (bound != tenant.bound.end()) take(host, std::min(bound->second, count));
  }
  if (count == 0) return;
  const View view = fleet_.tenure(id) == Tenure::Claiming ? View::Soon : View::Now;
  const std::shared_ptr<Room> space = room(nodes.levels(), berth.pod, {}, view);
  for (const Seat& each : space->gather(domain, std::min(count, space->in(domain)))) {
    take(each.host, each.pods);
  }
  take(overflow, count);
}

template <class Test>
bool Site::anySeat(const Tenant& tenant, Test test) {
  for (std::size_t index = 0; index < tenant.seats.size(); ++index) {
    const Pod& pod = (*tenant.berths)[index].pod;
    const Demand demand = fleet_.demandOf(pod.footprint);
    for (const Seat& each : tenant.seats[index]) {
      if (test(pod, demand, each.host)) return true;
    }
  }
  return false;
}

bool Site::isSound(const Key& workload, View view) {
  if (isOverfull(workload, view)) return false;
  const TenantId id = tenantIds_.at(workload);
  return !homeless_.contains(id) &&
         !anySeat(tenants_[id], [&](const Pod& pod, const Demand& /*demand*/, HostId host) {
           return !pod.mayStartOn(*fleet_.node(host));
         });
}

bool Site::isOverfull(const Key& workload, View view) {
  settle();
  const TenantId id = tenantIds_.at(workload);
  const Tenure tenure = fleet_.tenure(id);
  fleet_.setTenure(id, Tenure::Staying);
  const bool overfull =
      anySeat(tenants_[id], [&](const Pod& /*pod*/, const Demand& demand, HostId host) {
        return std::ranges::any_of(demand.items, [&](const Demand::Item& item) {
          return fleet_.free(host, item.resource, view) < 0;
        });
      });
  fleet_.setTenure(id, tenure);
  return overfull;
}

std::optional<HostId> Site::hostOf(const Key& workload) const {
  const auto found = tenantIds_.find(workload);
  if (found == tenantIds_.end()) return std::nullopt;
  for (const Seats& seats : tenants_[found->second].seats) {
    if (!seats.empty()) return seats.front().host;
  }
  return std::nullopt;
}

std::vector<Key> Site::placedOn(const std::string& node) const {
  std::vector<Key> keys;
  if (const std::optional<HostId> host = fleet_.find(node)) {
    for (const Key* key : placedOn(std::span(&*host, 1))) keys.push_back(*key);
  }
  return keys;
}

std::vector<const Key*> Site::placedOn(std::span<const HostId> hosts) const {
  std::vector<const Key*> keys;
  keys.reserve(hosts.size());
  for (const TenantId id : fleet_.tenantsOn(hosts)) {
    if (tenants_[id].berths) keys.push_back(&tenants_[id].key);
  }
  return keys;
}

std::shared_ptr<const Tree> Site::tree(const Levels& levels) {
  std::shared_ptr<const Tree>& known = trees_[levels];
  if (!known) known = std::make_shared<const Tree>(fleet_, levels);
  return known;
}

std::shared_ptr<Room> Site::room(const Levels& levels, const Pod& pod, const Slicings& slicings,
                                 View view) {
  std::shared_ptr<const Tree> nodes = tree(levels);
  const std::size_t hash = hashOfRoom(pod, view);
  auto& rooms = rooms_.byHash;
  for (auto [entry, end] = rooms.equal_range(hash); entry != end; ++entry) {
    if (!entry->second->isFor(*nodes, pod, slicings, view)) continue;
    entry->second->catchUp(fleet_);
    return entry->second;
  }
  if (rooms.size() >= kMostRooms || rooms.size() * fleet_.size() > kMostHostsInRooms) {
    rooms.erase(rooms.begin());
  }
  return rooms.emplace(hash, std::make_shared<Room>(fleet_, std::move(nodes), pod, slicings, view))
      ->second;
}

void Site::Trial::add(const Demand& demand, Seats seats) {
  for (const Seat& each : seats) fleet_.addPlaced(kTrials, each.host, demand, each.pods);
  added_.emplace_back(demand, std::move(seats));
}

Site::Trial::~Trial() {
  for (const auto& [demand, seats] : added_) {
    for (const Seat& each : seats) fleet_.addPlaced(kTrials, each.host, demand, -each.pods);
  }
}

}  // namespace muster::fit::topology
