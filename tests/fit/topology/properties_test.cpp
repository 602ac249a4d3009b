// Random small sites, judged by rules that know nothing of the tree: they read a node's domains
// from its name.

#include <random>

#include "tests/fit/topology/bed.h"

namespace muster::fit::topology {
namespace {

// The node of each rank.
using Ranked = std::vector<std::string>;

std::string domainAt(const std::string& node, std::size_t depth) {
  return node.substr(0, depth * 3);
}

bool shareDomain(std::span<const std::string> nodes, std::size_t depth) {
  return std::ranges::all_of(nodes, [&](const std::string& node) {
    return domainAt(node, depth) == domainAt(nodes.front(), depth);
  });
}

bool keepsConstraints(const Gang& gang, const Ranked& nodes) {
  if (std::ssize(nodes) != gang.count || !shareDomain(nodes, gang.widestDepth())) return false;
  for (const auto& [depth, size] : gang.slicings) {
    for (std::size_t first = 0; first < nodes.size(); first += size) {
      if (!shareDomain(std::span(nodes).subspan(first, size), depth)) return false;
    }
  }
  return true;
}

Ranked rankedOf(const std::vector<api::Domain>& domains) {
  Ranked nodes;
  for (const api::Domain& each : domains) nodes.insert(nodes.end(), each.count, each.values.back());
  return nodes;
}

int gpusOfEach(const Gang& gang) {
  return static_cast<int>(gang.pod.footprint.at(test::kGpus));
}

class RandomSite : public Bed {
 public:
  explicit RandomSite(unsigned seed) : random_(seed) {
    for (int nodes = 2 + pick(6); nodes > 0; --nodes) {
      set(test::nodeInRack(fmt::format("b{}-r{}-n{}", pick(2), pick(2), pick(3)), 1 + pick(6)));
    }
    free = gpus;
    for (auto& [node, left] : free) {
      const int taken = pick(3) == 0 ? 1 + pick(left) : 0;
      if (taken > 0) site.countPod(test::podOnNode(node, taken), +1);
      left -= taken;
      if (pick(10) > 0) continue;
      edit(node,
           [&](api::Node& each) { (pick(2) == 0 ? each.unschedulable : each.sickGpus) = true; });
      left = 0;
    }
  }

  int pick(int choices) { return static_cast<int>(random_() % choices); }

  Gang anyGang(const std::string& name, bool sliced = true) {
    Gang gang{name, test::podWithGpus(1 + pick(2)), 1 + pick(6), test::kRackLevels,
              static_cast<Gang::Mode>(pick(3))};
    if (gang.mode != Gang::Mode::Unconstrained) gang.depth = 1 + pick(3);
    int size = gang.count;
    for (std::size_t depth = std::max<std::size_t>(gang.depth, 1); sliced && depth <= 3; ++depth) {
      const int inner = 1 + pick(size);
      if (pick(2) == 0 && size % inner == 0) gang.slicings.push_back({depth, size = inner});
    }
    return gang;
  }

  // Returns whether they fit.
  bool take(const Gang& gang, const Ranked& nodes, int sign = +1) {
    for (const std::string& node : nodes) free[node] -= sign * gpusOfEach(gang);
    return std::ranges::all_of(free, [](const auto& entry) { return entry.second >= 0; });
  }

  // Tries every number of pods on every node.
  bool anyPlacement(const Gang& gang, const std::function<bool(const Ranked&)>& accept,
                    Ranked nodes = {}, const std::string& after = "") {
    if (std::ssize(nodes) == gang.count) return keepsConstraints(gang, nodes) && accept(nodes);
    for (auto entry = free.lower_bound(after); entry != free.end(); ++entry) {
      if (entry->second < gpusOfEach(gang)) continue;
      nodes.push_back(entry->first);
      entry->second -= gpusOfEach(gang);
      const bool found = anyPlacement(gang, accept, nodes, entry->first);
      entry->second += gpusOfEach(gang);
      nodes.pop_back();
      if (found) return true;
    }
    return false;
  }

  std::map<std::string, int> free;

 private:
  std::mt19937 random_;
};

constexpr unsigned kSites = 1500;

TEST(PlacerProperties, OneGangIsPlacedWheneverExhaustiveSearchPlacesIt) {
  int placements = 0;
  int refusals = 0;
  for (unsigned seed = 0; seed < kSites; ++seed) {
    SCOPED_TRACE(seed);
    RandomSite bed(seed);
    for (const char* name : {"a", "b", "c"}) {
      const Gang gang = bed.anyGang(name);
      const bool possible = bed.anyPlacement(gang, [](const Ranked&) { return true; });
      ASSERT_EQ(Placer(bed.site, {gang}).fits(View::Now), possible);
      ++(possible ? placements : refusals);
      if (!possible) continue;
      const bool couldBeClose = bed.anyPlacement(
          gang, [&](const Ranked& nodes) { return shareDomain(nodes, gang.depth); });
      const Ranked nodes = rankedOf(api::domainsOf(bed.hold(gang).assignment));
      ASSERT_TRUE(keepsConstraints(gang, nodes));
      ASSERT_EQ(shareDomain(nodes, gang.depth), couldBeClose);
      ASSERT_TRUE(bed.take(gang, nodes));
    }
  }
  EXPECT_GT(placements, 1000);
  EXPECT_GT(refusals, 1000);
}

TEST(PlacerProperties, ALeaderAndItsWorkersArePlacedWheneverExhaustiveSearchPlacesThem) {
  int placements = 0;
  for (unsigned seed = 0; seed < kSites; ++seed) {
    SCOPED_TRACE(seed);
    RandomSite bed(seed);
    Gang workers = bed.anyGang("workers", false);
    workers.group = "g";
    Gang leader = workers;
    leader.count = 1;
    leader.pod = test::podWithGpus(1 + bed.pick(4));
    const auto together = [&](Ranked all, const Ranked& more) {
      all.insert(all.end(), more.begin(), more.end());
      return shareDomain(all, workers.widestDepth());
    };
    const bool possible = bed.anyPlacement(leader, [&](const Ranked& head) {
      return bed.anyPlacement(workers, [&](const Ranked& rest) { return together(head, rest); });
    });
    const auto placed = Placer(bed.site, {leader, workers}).place(View::Now);
    ASSERT_EQ(placed.has_value(), possible);
    if (!placed) continue;
    ++placements;
    const Ranked head = rankedOf(api::domainsOf(placed->front()));
    const Ranked rest = rankedOf(api::domainsOf(placed->back()));
    ASSERT_TRUE(keepsConstraints(leader, head) && keepsConstraints(workers, rest));
    ASSERT_TRUE(together(head, rest) && bed.take(leader, head) && bed.take(workers, rest));
  }
  EXPECT_GT(placements, 300);
}

TEST(PlacerProperties, SeveralPodSetsOvercommitNoNode) {
  int placements = 0;
  for (unsigned seed = 0; seed < kSites; ++seed) {
    SCOPED_TRACE(seed);
    RandomSite bed(seed);
    const std::vector<Gang> gangs{bed.anyGang("a"), bed.anyGang("b")};
    const auto placed = Placer(bed.site, gangs).place(View::Now);
    for (std::size_t index = 0; placed && index < gangs.size(); ++index, ++placements) {
      const Ranked nodes = rankedOf(api::domainsOf((*placed)[index]));
      ASSERT_TRUE(keepsConstraints(gangs[index], nodes) && bed.take(gangs[index], nodes));
    }
  }
  EXPECT_GT(placements, 300);
}

TEST(RepairProperties, OnlyTheFailedNodesPodsMoveAndEveryConstraintStillHolds) {
  int repairs = 0;
  for (unsigned seed = 0; seed < 2 * kSites; ++seed) {
    SCOPED_TRACE(seed);
    RandomSite bed(seed);
    const Gang gang = bed.anyGang("a");
    if (!Placer(bed.site, {gang}).fits(View::Now)) continue;
    const Berth berth = bed.hold(gang);
    const Ranked before = rankedOf(api::domainsOf(berth.assignment));
    const std::string& failed = before[bed.pick(gang.count)];
    if (bed.pick(2) == 0) {
      bed.site.removeNode(failed);
    } else {
      bed.edit(failed, [](api::Node& node) { node.ready = false; });
    }
    bed.free[failed] = 0;
    bed.site.settle();
    Site::Trial trial(bed.site);
    const auto mended = repair(bed.site, trial, gang, api::domainsOf(berth.assignment),
                               outagesOf(bed.site, berth).at(0), {});
    if (!mended) continue;
    ++repairs;
    const Ranked after = rankedOf(*mended);
    ASSERT_TRUE(keepsConstraints(gang, after)) << test::textOfDomains(*mended);
    ASSERT_TRUE(bed.take(gang, after));
    for (const std::string& node : before) {
      ASSERT_TRUE(node == failed ||
                  std::ranges::count(after, node) >= std::ranges::count(before, node));
    }
  }
  EXPECT_GT(repairs, 500);
}

}  // namespace
}  // namespace muster::fit::topology
