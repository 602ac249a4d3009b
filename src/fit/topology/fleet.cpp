#include "fit/topology/fleet.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace muster::fit::topology {
namespace {

// More than any kubelet runs, and few enough that a cluster's sum has 31 bits.
constexpr std::int64_t kMostPodsPerNode = 10'000;

constexpr std::size_t indexOf(View view) {
  return static_cast<std::size_t>(view);
}

std::int64_t narrowed(Amount amount) {
  constexpr Amount kLargest = std::numeric_limits<std::int64_t>::max();
  return static_cast<std::int64_t>(std::clamp(amount, -kLargest, kLargest));
}

}  // namespace

std::optional<HostId> Fleet::find(const std::string& name) const {
  const auto found = hostIds_.find(name);
  return found == hostIds_.end() ? std::nullopt : std::optional(found->second);
}

HostId Fleet::hostNamed(const std::string& name) {
  const auto [entry, added] = hostIds_.try_emplace(name, hosts_.size());
  if (!added) return entry->second;
  if (spareHosts_.empty()) {
    hosts_.emplace_back();
  } else {
    entry->second = spareHosts_.back();
    spareHosts_.pop_back();
  }
  hosts_[entry->second].name = name;
  return entry->second;
}

void Fleet::setNode(HostId id, std::shared_ptr<const api::Node> node) {
  Slot& host = hosts_[id];
  host.node = std::move(node);
  host.balances.clear();
  if (host.node) {
    for (const auto& [name, quantity] : host.node->allocatable) {
      const std::int64_t amount = narrowed(amountOf(name, quantity));
      if (amount > 0) host.balances.push_back({resourceId(name), {amount, amount, amount}});
    }
  }
  rebalance(id);
  for (const View view : {View::Now, View::Soon, View::Idle}) note(view, id);
  ++gains_;
  dropIfUnused(id);
}

std::uint32_t Fleet::resourceId(const std::string& name) {
  const auto [entry, added] =
      resourceIds_.try_emplace(name, static_cast<std::uint32_t>(unlisted_.size()));
  if (added) unlisted_.push_back(isExclusive(name) ? 1 : 0);
  return entry->second;
}

Demand Fleet::demandOf(const Footprint& footprint) {
  Demand demand;
  demand.items.reserve(footprint.size());
  for (const auto& [name, amount] : footprint) {
    if (amount > 0) demand.items.push_back({resourceId(name), narrowed(amount)});
  }
  return demand;
}

std::int64_t Fleet::free(HostId id, std::size_t resource, View view) const {
  for (const Balance& balance : hosts_[id].balances) {
    if (balance.resource == resource) return balance.free[indexOf(view)];
  }
  return unlisted_[resource];
}

int Fleet::copiesOn(HostId id, const Demand& demand, View view) const {
  std::int64_t copies = kMostPodsPerNode;
  for (const auto& [resource, amount] : demand.items) {
    const std::int64_t left = free(id, resource, view);
    if (left < amount) return 0;
    copies = std::min(copies, left / static_cast<std::int64_t>(amount));
  }
  return static_cast<int>(copies);
}

TenantId Fleet::addTenant() {
  if (spareTenants_.empty()) {
    tenants_.emplace_back();
    return static_cast<TenantId>(tenants_.size() - 1);
  }
  const TenantId id = spareTenants_.back();
  spareTenants_.pop_back();
  return id;
}

void Fleet::removeTenant(TenantId id) {
  tenants_[id] = {};
  spareTenants_.push_back(id);
}

void Fleet::setTenure(TenantId id, Tenure tenure) {
  if (std::exchange(tenants_[id].tenure, tenure) == tenure) return;
  for (const HostId host : tenants_[id].hosts) rebalance(host);
}

std::vector<TenantId> Fleet::tenantsOn(std::span<const HostId> hosts) const {
  std::vector<TenantId> tenants;
  tenants.reserve(hosts.size());
  for (const HostId id : hosts) {
    for (const Use& use : hosts_[id].uses) {
      if (use.tenant <= kTrials || (!tenants.empty() && tenants.back() == use.tenant)) continue;
      tenants.push_back(use.tenant);
    }
  }
  std::ranges::sort(tenants);
  tenants.erase(std::ranges::unique(tenants).begin(), tenants.end());
  return tenants;
}

void Fleet::addPods(TenantId tenant, HostId id, const Demand& demand, int count, bool terminating) {
  addUse(tenant, id, demand, {.pods = count, .lastingPods = terminating ? 0 : count});
}

void Fleet::addPlaced(TenantId tenant, HostId id, const Demand& demand, int count) {
  addUse(tenant, id, demand, {.placed = count});
}

void Fleet::dropPods(TenantId tenant) {
  for (const HostId id : std::exchange(tenants_[tenant].hosts, {})) {
    std::vector<Use>& uses = hosts_[id].uses;
    for (Use& use : uses) {
      if (use.tenant == tenant) use.pods = use.lastingPods = 0;
    }
    std::erase_if(uses, [&](const Use& use) { return use.tenant == tenant && use.placed == 0; });
    if (std::ranges::count(uses, tenant, &Use::tenant) > 0) tenants_[tenant].hosts.insert(id);
    ++gains_;
    rebalance(id);
    dropIfUnused(id);
  }
}

void Fleet::addUse(TenantId tenant, HostId id, const Demand& demand, const Use& counts) {
  std::vector<Use>& uses = hosts_[id].uses;
  for (const Demand::Item& item : demand.items) {
    auto use = std::ranges::find_if(uses, [&](const Use& each) {
      return each.tenant == tenant && each.resource == item.resource;
    });
    if (use == uses.end())
      use = uses.insert(use, {tenant, static_cast<std::uint32_t>(item.resource)});
    use->pods += item.amount * counts.pods;
    use->lastingPods += item.amount * counts.lastingPods;
    use->placed += item.amount * counts.placed;
    if (use->pods == 0 && use->lastingPods == 0 && use->placed == 0) uses.erase(use);
  }
  // Room that goes straight to a claim shows in no view, but the claimant waits for it.
  const auto claims = [&](const Use& use) { return tenure(use.tenant) == Tenure::Claiming; };
  if ((counts.pods < 0 || counts.placed < 0) && std::ranges::any_of(uses, claims)) ++gains_;
  // The tenure of the first two never changes, so nobody asks for their hosts.
  if (tenant > kTrials) {
    if (std::ranges::count(uses, tenant, &Use::tenant) > 0) {
      tenants_[tenant].hosts.insert(id);
    } else {
      tenants_[tenant].hosts.erase(id);
    }
  }
  rebalance(id);
  dropIfUnused(id);
}

void Fleet::rebalance(HostId id) {
  Slot& host = hosts_[id];
  for (const Use& use : host.uses) {
    if (std::ranges::find(host.balances, use.resource, &Balance::resource) != host.balances.end()) {
      continue;
    }
    const std::int64_t all = unlisted_[use.resource];
    host.balances.push_back({use.resource, {all, all, all}});
  }
  bool nowChanged = false;
  bool soonChanged = false;
  for (Balance& balance : host.balances) {
    Amount held = 0;
    Amount promised = 0;
    for (const Use& use : host.uses) {
      if (use.resource != balance.resource) continue;
      const Tenure tenure = tenants_[use.tenant].tenure;
      if (tenure == Tenure::Hidden) continue;
      const bool holds = tenure == Tenure::Staying || tenure == Tenure::Leaving;
      held += std::max(use.pods, holds ? use.placed : 0);
      if (tenure == Tenure::Leaving) continue;
      promised += std::max(use.lastingPods, tenure == Tenure::Withdrawn ? 0 : use.placed);
    }
    auto& [now, soon, idle] = balance.free;
    const std::int64_t before = std::exchange(now, narrowed(idle - std::max(held, promised)));
    if (now > before) ++gains_;
    nowChanged |= now != before;
    soonChanged |= std::exchange(soon, narrowed(idle - promised)) != narrowed(idle - promised);
  }
  std::erase_if(host.balances, [&](const Balance& balance) {
    const auto& [now, soon, idle] = balance.free;
    return now == idle && idle == unlisted_[balance.resource];
  });
  if (nowChanged) note(View::Now, id);
  if (soonChanged) note(View::Soon, id);
}

void Fleet::note(View view, HostId id) {
  Journal& journal = journals_[indexOf(view)];
  // By then it is quicker to count every host again.
  if (journal.hosts.size() > 2 * hosts_.size()) {
    const std::size_t older = journal.hosts.size() / 2;
    journal.hosts.erase(journal.hosts.begin(),
                        journal.hosts.begin() + static_cast<std::ptrdiff_t>(older));
    journal.dropped += older;
  }
  journal.hosts.push_back(id);
}

void Fleet::dropIfUnused(HostId id) {
  Slot& host = hosts_[id];
  if (host.node || !host.uses.empty()) return;
  hostIds_.erase(host.name);
  host = {};
  spareHosts_.push_back(id);
}

std::uint64_t Fleet::version(View view) const {
  const Journal& journal = journals_[indexOf(view)];
  return journal.dropped + journal.hosts.size();
}

std::optional<std::span<const HostId>> Fleet::changesSince(View view, std::uint64_t version) const {
  const Journal& journal = journals_[indexOf(view)];
  if (version < journal.dropped) return std::nullopt;
  return std::span(journal.hosts).subspan(version - journal.dropped);
}

}  // namespace muster::fit::topology
