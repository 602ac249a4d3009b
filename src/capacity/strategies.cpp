#include "capacity/strategies.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "capacity/node_template.h"
#include "fit/neighbours.h"

namespace muster::capacity {
namespace {

constexpr std::size_t kDomainsTried = 8;

enum Measure : std::uint8_t { LargestShare, SumOfShares, Gpus, Cpu, Memory, Scarcity, AsGiven };
using Sizes = std::array<double, AsGiven + 1>;

double yardstick(const Layout& layout, GroupId preferred, std::size_t resource) {
  fit::Amount largest = 1;
  for (GroupId group = 0; group < layout.models.size(); ++group) {
    const auto& blank = layout.models[group].blank;
    if (blank && (preferred == kNoGroup || preferred == group)) {
      largest = std::max(largest, blank->free(resource));
    }
  }
  return static_cast<double>(largest);
}

Sizes sizesOf(const Layout& layout, const Part& part, GroupId preferred, std::size_t candidates) {
  Sizes sizes{};
  for (const auto& [resource, amount] : part.filter.demand().items) {
    const double share = static_cast<double>(amount) / yardstick(layout, preferred, resource);
    const std::string& name = layout.state.snapshot.catalog().resourceName(resource);
    sizes[LargestShare] = std::max(sizes[LargestShare], share);
    sizes[SumOfShares] += share;
    if (isGpu(name)) sizes[Gpus] += share;
    if (name == "cpu") sizes[Cpu] = share;
    if (name == "memory") sizes[Memory] = share;
  }
  sizes[Scarcity] = -static_cast<double>(candidates);
  return sizes;
}

bool followsAnother(const Gang& gang, const Part& part, const fit::Catalog& catalog) {
  return !isDrawnTo(part, part, catalog) && std::ranges::any_of(gang.parts, [&](const Part& other) {
    return isDrawnTo(part, other, catalog);
  });
}

}  // namespace

std::vector<Order> ordersFor(const Layout& layout, const Gang& gang, GroupId preferred,
                             const std::vector<std::vector<HostId>>& candidates) {
  std::vector<Sizes> sizes;
  sizes.reserve(gang.parts.size());
  for (std::size_t i = 0; i < gang.parts.size(); ++i) {
    sizes.push_back(sizesOf(layout, gang.parts[i], preferred, candidates[i].size()));
  }
  std::vector<Order> orders;
  for (std::size_t measure = 0; measure <= AsGiven; ++measure) {
    Order order(gang.parts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) {
      return std::pair(followsAnother(gang, gang.parts[i], layout.state.snapshot.catalog()),
                       -sizes[i][measure]);
    });
    if (std::ranges::find(orders, order) == orders.end()) orders.push_back(std::move(order));
  }
  return orders;
}

std::vector<GroupId> sharedSizes(const Layout& layout, const Gang& gang) {
  std::vector<GroupId> groups;
  for (GroupId group = 0; group < layout.models.size(); ++group) {
    const auto& blank = layout.models[group].blank;
    if (!blank || layout.inventory.groups[group].backedOff) continue;
    const auto fits = [&](const Part& part) { return part.filter.room(*blank) > 0; };
    const auto sameSize = [&](GroupId other) {
      return layout.models[other].blank->node().allocatable == blank->node().allocatable;
    };
    if (std::ranges::count_if(gang.parts, fits) > 1 && std::ranges::none_of(groups, sameSize)) {
      groups.push_back(group);
    }
  }
  return groups;
}

Confinements::Confinements(const Layout& layout, const State& state, const Gang& gang)
    : firstBought_(state.snapshot.size()), tied_(gang.parts.size()) {
  for (std::size_t i = 0; i < gang.parts.size(); ++i) {
    for (std::size_t j = 0; j < gang.parts.size(); ++j) {
      if (!isDrawnTo(gang.parts[i], gang.parts[j], state.snapshot.catalog())) continue;
      tied_[i] = tied_[j] = true;
      for (const auto& term : gang.parts[i].constraints().affinity)
        keys_.push_back(term.topologyKey);
    }
  }
  if (keys_.empty()) return;
  std::ranges::sort(keys_);
  keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
  addRoomiest(state, gang);
  for (const Model& model : layout.models) {
    if (!model.blank) continue;
    std::string domain = domainOf(*model.blank, firstBought_);
    if (std::ranges::find(domains_, domain) == domains_.end())
      domains_.push_back(std::move(domain));
  }
}

std::string Confinements::domainOf(const fit::Host& host, HostId id) const {
  std::string domain;
  for (const std::string& key : keys_) {
    domain.append(lookup(host.labels(), key)).push_back('/');
    if (host.fresh && key == api::kHostnameLabel)
      domain += std::to_string(std::min(id, firstBought_));
  }
  return domain;
}

void Confinements::addRoomiest(const State& state, const Gang& gang) {
  std::vector<fit::Neighbours> neighbours;
  neighbours.reserve(gang.parts.size());
  for (const Part& part : gang.parts) neighbours.emplace_back(state.snapshot, part.filter.pod());
  // By domain and part, the share of the part's pods that there is room for.
  std::map<std::string, std::vector<double>> shares;
  for (HostId id = 0; id < state.snapshot.size(); ++id) {
    const fit::Host& host = state.snapshot[id];
    const auto labelled = [&](const std::string& key) { return host.labels().contains(key); };
    if (!std::ranges::all_of(keys_, labelled)) continue;
    std::vector<double>& byPart = shares[domainOf(host, id)];
    byPart.resize(gang.parts.size());
    for (std::size_t i = 0; i < gang.parts.size(); ++i) {
      const Part& part = gang.parts[i];
      if (!tied_[i] || part.unbound == 0) {
        byPart[i] = fit::kAnyNumber;
      } else if (!neighbours[i].isRepelledFrom(id) && part.staysClearOn(host)) {
        byPart[i] += static_cast<double>(part.filter.room(host)) / part.unbound;
      }
    }
  }
  std::vector<std::pair<double, std::string>> ranked;
  ranked.reserve(shares.size());
  for (const auto& [domain, byPart] : shares)
    ranked.emplace_back(-std::ranges::min(byPart), domain);
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kDomainsTried));
  for (auto& entry : ranked) domains_.push_back(std::move(entry.second));
}

bool Confinements::admits(const std::string& domain, std::size_t part, const fit::Host& host,
                          HostId id) const {
  return domain.empty() || !tied_[part] || domainOf(host, id) == domain;
}

}  // namespace muster::capacity
