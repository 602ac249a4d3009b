#include "fit/topology/repair.h"

#include <fmt/format.h>

#include <algorithm>

#include "fit/node_filter.h"
#include "fit/topology/shortage.h"

namespace muster::fit::topology {
namespace {

std::optional<HostId> hostCalled(const Tree& byHostname, const std::string& hostname) {
  const std::optional<Spot> spot = byHostname.find({hostname});
  if (!spot) return std::nullopt;
  return byHostname.host(byHostname.below(*spot, byHostname.hostDepth()).begin);
}

// The narrowest domain that the moving pods share with others, which they must not leave.
class Tether {
 public:
  Tether(Site& site, const Gang& gang)
      : tree_(site.tree(gang.levels)), byHostname_(site.tree({api::kHostnameLabel})) {}

  std::optional<Spot> spotOf(const api::Domain& domain) const {
    const std::optional<HostId> host = hostCalled(*byHostname_, domain.values.back());
    return host ? tree_->spotOf(*host) : std::nullopt;
  }

  void tie(const api::Domain& other, std::size_t depth) {
    const std::optional<Spot> host = spotOf(other);
    if (!host) return;
    const Spot shared = tree_->above(*host, depth);
    const std::size_t common = std::min(depth, bound_.depth);
    torn_ |= tree_->above(shared, common) != tree_->above(bound_, common);
    if (depth > bound_.depth) bound_ = shared;
  }

  Spot bound() const { return bound_; }
  // Those that it must stay with are no longer together themselves.
  bool torn() const { return torn_; }

 private:
  std::shared_ptr<const Tree> tree_;
  std::shared_ptr<const Tree> byHostname_;
  Spot bound_;
  bool torn_ = false;
};

void tieToSlices(Tether& tether, const Gang& gang, const std::vector<api::Domain>& domains,
                 std::size_t failed) {
  std::vector<std::int64_t> firstRanks{0};
  firstRanks.reserve(domains.size() + 1);
  for (const api::Domain& each : domains) firstRanks.push_back(firstRanks.back() + each.count);
  for (const auto& [depth, size] : gang.slicings) {
    const std::int64_t begin = firstRanks[failed] / size * size;
    const std::int64_t end = (firstRanks[failed + 1] + size - 1) / size * size;
    for (std::size_t index = 0; index < domains.size(); ++index) {
      if (index != failed && firstRanks[index] < end && firstRanks[index + 1] > begin) {
        tether.tie(domains[index], depth);
      }
    }
  }
}

// From the node's own place or its neighbour's outwards, and then anywhere that the gang may be.
std::optional<Spot> nearestWithRoom(const Room& room, std::optional<Spot> near, Spot bound,
                                    std::size_t widest, std::int64_t count) {
  const Tree& tree = room.tree();
  if (near && tree.above(*near, bound.depth) == bound) {
    for (std::size_t depth = near->depth; depth > std::max(bound.depth, widest); --depth) {
      if (room.in(tree.above(*near, depth)) >= count) return tree.above(*near, depth);
    }
  }
  if (bound.depth < widest) return room.tightest(widest, count);
  return room.in(bound) >= count ? std::optional(bound) : std::nullopt;
}

// With slices the ranks must not shift, so a node that has other ranks already is listed again.
void spliceIn(std::vector<api::Domain>& domains, std::size_t failed,
              std::vector<api::Domain> replacements, bool sliced) {
  auto next = static_cast<std::ptrdiff_t>(failed) + 1;
  for (api::Domain& added : replacements) {
    domains[failed].count -= added.count;
    domains.insert(domains.begin() + next++, std::move(added));
  }
  std::vector<api::Domain> joined;
  std::map<std::string, std::size_t> places;
  for (api::Domain& domain : domains) {
    if (domain.count == 0) continue;
    const auto [place, first] = places.try_emplace(domain.values.back());
    if (!first && (!sliced || place->second + 1 == joined.size())) {
      joined[place->second].count += domain.count;
    } else {
      place->second = joined.size();
      joined.push_back(std::move(domain));
    }
  }
  domains = std::move(joined);
}

const std::string& hostnameOf(const api::Domain& domain) {
  return domain.values.back();
}

// Moves up to `outage.pods` of one entry, and returns how many.
Result<int> moveEntry(Site& site, Site::Trial& trial, const Gang& gang,
                      std::vector<api::Domain>& domains, std::size_t failed, const Outage& outage,
                      std::span<const api::Domain> partner) {
  const api::Domain& entry = domains[failed];
  const int moving = std::min(outage.pods, entry.count);
  Tether tether(site, gang);
  std::optional<Spot> near = tether.spotOf(entry);
  int onNode = 0;
  for (std::size_t index = 0; index < domains.size(); ++index) {
    if (domains[index].values == entry.values) onNode += domains[index].count;
    if (index == failed) continue;
    tether.tie(domains[index], gang.widestDepth());
    if (!near && index + 1 >= failed) near = tether.spotOf(domains[index]);
  }
  for (const api::Domain& other : partner) tether.tie(other, gang.widestDepth());
  tieToSlices(tether, gang, domains, failed);
  // Which ranks stay is not known, so those that move keep to every domain that they are in.
  if (outage.pods < onNode) {
    tether.tie(entry, gang.slicings.empty() ? gang.widestDepth() : gang.slicings.back().depth);
  }

  const Spot bound = tether.bound();
  Slicings inner = gang.slicings;
  std::erase_if(inner, [&](const Slicing& slicing) { return slicing.depth <= bound.depth; });
  const std::shared_ptr<Room> room = site.room(gang.levels, gang.pod, inner, View::Now);
  const std::optional<Spot> target =
      nearestWithRoom(*room, near, bound, gang.widestDepth(), inWholeSlices(moving, inner));
  if (tether.torn() || !target) {
    const std::string where =
        bound.depth == 0
            ? "the cluster"
            : fmt::format("{} {}", nounOf(gang.levels[bound.depth - 1]), room->tree().value(bound));
    return Error{fmt::format("{} has no room for {} more of pod set {}", where, moving, gang.name)};
  }
  Seats seats = room->gather(*target, moving);
  spliceIn(domains, failed, api::domainsOf(room->tree().assignmentOf(seats)),
           !gang.slicings.empty());
  trial.add(room->demand(), std::move(seats));
  return moving;
}

}  // namespace

std::vector<Outage> outagesOf(Site& site, const Berth& berth) {
  std::vector<Outage> outages;
  if (!api::namesNodes(berth.assignment)) return outages;
  const std::shared_ptr<const Tree> byHostname = site.tree({api::kHostnameLabel});
  for (const api::Domain& domain : api::domainsOf(berth.assignment)) {
    const auto add = [&](Outage::Kind kind, std::string why) {
      auto known = std::ranges::find(outages, hostnameOf(domain), &Outage::hostname);
      if (known == outages.end()) {
        known = outages.insert(known, {berth.podSet, hostnameOf(domain), kind, std::move(why)});
      }
      known->pods += domain.count;
    };
    const std::optional<HostId> host = hostCalled(*byHostname, domain.values.back());
    const api::Node* node = host ? site.fleet().node(*host) : nullptr;
    if (node == nullptr) {
      add(Outage::Kind::Gone, "deleted");
    } else if (!node->ready) {
      add(Outage::Kind::NotReady, berth.pod.obstacleOn(*node));
    } else if (!NodeFilter::admits(berth.pod.filter, *node)) {
      add(Outage::Kind::Barred, NodeFilter::obstacle(berth.pod.filter, *node));
    }
  }
  return outages;
}

Result<std::vector<api::Domain>> repair(Site& site, Site::Trial& trial, const Gang& gang,
                                        std::vector<api::Domain> domains, Outage outage,
                                        std::span<const api::Domain> partner) {
  std::erase_if(domains, [](const api::Domain& domain) { return domain.count <= 0; });
  while (outage.pods > 0) {
    const auto entry = std::ranges::find(domains, outage.hostname, hostnameOf);
    if (entry == domains.end()) break;
    const auto index = static_cast<std::size_t>(entry - domains.begin());
    const Result<int> moved = moveEntry(site, trial, gang, domains, index, outage, partner);
    if (!moved) return moved.error();
    outage.pods -= *moved;
  }
  return domains;
}

}  // namespace muster::fit::topology
