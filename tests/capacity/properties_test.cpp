#include <fmt/format.h>

#include <random>

#include "tests/capacity/fleet.h"

// Seeded properties. Sizes are whole cores and GPUs, so that the checks need no code of fit/.
namespace muster::capacity {
namespace {

struct Size {
  int cpu = 0;
  int gpu = 0;

  std::string text() const { return fmt::format("cpu={},gpu={}", cpu, gpu); }
  int holds(const Size& pod) const {
    return std::min(cpu / pod.cpu, pod.gpu == 0 ? cpu : gpu / pod.gpu);
  }
  void take(const Size& pod) {
    cpu -= pod.cpu;
    gpu -= pod.gpu;
  }
};

Size sizeIn(const ResourceList& resources) {
  return {static_cast<int>(resources.at("cpu").wholeValue()),
          static_cast<int>(resources.at("nvidia.com/gpu").wholeValue())};
}

Size sizeOfPod(const api::PodView& pod) {
  return sizeIn(pod.shape->containers.front().resources.requests);
}

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int roll(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  Size machine() { return {roll(4, 16), roll(0, 2) * 4}; }
  Size pod() { return {roll(1, 4), roll(0, 2)}; }

  Booking gangOf(int podSets, const std::string& name, const std::string& spec = "") {
    std::vector<PodSet> sets;
    sets.reserve(podSets);
    for (int i = 0; i < podSets; ++i)
      sets.push_back({podView(pod().text(), "app=a", spec), roll(1, 9)});
    return gang(std::move(sets), name);
  }

 private:
  std::mt19937 engine_;
};

// The fewest machines of three groups that seat the pods within every limit, or -1.
int fewestByBruteForce(const Fleet& fleet, const Size& pod, int pods) {
  const Limits& limits = fleet.policy.limits;
  int fewest = -1;
  for (int choice = 0; choice < 6 * 6 * 6; ++choice) {
    Size total;
    int machines = 0;
    int seats = 0;
    bool allowed = true;
    int digits = choice;
    for (const NodeGroup& group : fleet.groups) {
      const int count = std::exchange(digits, digits / 6) % 6;
      const Size size = sizeIn(group.templateNode->allocatable);
      allowed &= count <= group.maxSize;
      total = {total.cpu + (count * size.cpu), total.gpu + (count * size.gpu)};
      machines += count;
      seats += count * size.holds(pod);
    }
    allowed &= machines <= *limits.maxNodesTotal && total.cpu <= limits.cores.max &&
               total.gpu <= limits.gpus.front().count.max;
    if (allowed && seats >= pods && (fewest < 0 || machines < fewest)) fewest = machines;
  }
  return fewest;
}

TEST(Property, OnePodSetBuysTheFewestMachinesWithinTheLimitsOrIsRightlyRefused) {
  int refused = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    Dice dice(seed);
    Fleet fleet;
    for (const char* name : {"a", "b", "c"}) {
      const Size size = dice.machine();
      fleet.addGroup(name, size.text(), dice.roll(0, 5), "cluster-api/accelerator=x");
    }
    const Limits limits{
        dice.roll(2, 12), {0, dice.roll(20, 90)}, {}, {{"x", {0, dice.roll(8, 40)}}}};
    fleet.policy.limits = limits;
    const Size pod = dice.pod();
    const int pods = dice.roll(1, 20);
    const Plan plan = fleet.plan(gang(pod.text(), pods));
    ASSERT_EQ(plan.refusal ? -1 : machinesIn(plan.purchase), fewestByBruteForce(fleet, pod, pods))
        << "seed " << seed;
    refused += plan.refusal ? 1 : 0;
    Size total;
    for (const auto& [name, count] : plan.purchase) {
      const Size size = sizeIn(fleet.group(name).templateNode->allocatable);
      total = {total.cpu + (count * size.cpu), total.gpu + (count * size.gpu)};
      ASSERT_LE(count, fleet.group(name).maxSize);
    }
    ASSERT_LE(total.cpu, limits.cores.max);
    ASSERT_LE(total.gpu, limits.gpus.front().count.max);
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(60), testing::Lt(540)));
}

// Pods go by their largest share of a machine. Large if some pod does not fit the machine.
int firstFitDecreasing(const Size& machine, const Booking& booking) {
  std::vector<Size> pods;
  for (const PodSet& set : booking.podSets) pods.insert(pods.end(), set.count, sizeOfPod(*set.pod));
  std::ranges::stable_sort(pods, std::greater<>(), [&](const Size& pod) {
    return std::max(1.0 * pod.cpu / machine.cpu, 1.0 * pod.gpu / std::max(machine.gpu, 1));
  });
  std::vector<Size> bins;
  for (const Size& pod : pods) {
    if (machine.holds(pod) == 0) return 1000;
    const auto bin =
        std::ranges::find_if(bins, [&](const Size& left) { return left.holds(pod) > 0; });
    (bin == bins.end() ? bins.emplace_back(machine) : *bin).take(pod);
  }
  return static_cast<int>(bins.size());
}

TEST(Property, SeveralPodSetsBuyNoMoreThanFirstFitDecreasingWouldFromAnyGroup) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    Fleet fleet;
    const Booking booking = dice.gangOf(dice.roll(2, 5), "gang");
    int bound = 1000;
    for (int i = dice.roll(1, 3); i > 0; --i) {
      const Size machine = i == 1 ? Size{dice.roll(4, 16), dice.roll(2, 8)} : dice.machine();
      fleet.addGroup(std::to_string(i), machine.text(), 100);
      bound = std::min(bound, firstFitDecreasing(machine, booking));
    }
    const Plan plan = fleet.plan(booking);
    ASSERT_FALSE(plan.refusal) << "seed " << seed;
    ASSERT_LE(machinesIn(plan.purchase), bound) << "seed " << seed;
  }
}

// Several gangs arrive, their machines boot, and their pods bind in any order to any node that has
// their label and room. Each step is a new pass from the bookings alone, as after a restart.
class Rush {
 public:
  explicit Rush(unsigned seed) : dice_(seed) {
    for (const char* name : {"a", "b"}) {
      fleet_.addGroup(name, dice_.machine().text(), 12);
      fleet_.grow(name, dice_.roll(0, 3));
    }
  }

  int run() {
    for (int i = 0; i < 4; ++i) {
      admit(dice_.gangOf(dice_.roll(1, 2), fmt::format("g{}", i)));
      for (const NodeGroup& group : fleet_.groups)
        fleet_.boot(group.name, dice_.roll(0, group.upcoming));
      for (int pods = dice_.roll(0, 6); pods > 0; --pods) bindOne();
    }
    for (const NodeGroup& group : fleet_.groups) fleet_.boot(group.name, group.upcoming);
    while (!testing::Test::HasFailure() && bindOne()) continue;
    for (const Standing& standing : standings_) EXPECT_TRUE(standing.consumed());
    return static_cast<int>(standings_.size());
  }

 private:
  Board pass() {
    std::vector<Booking> bookings;
    bookings.reserve(standings_.size());
    for (const Standing& standing : standings_) bookings.push_back(standing.booking);
    Board board(fleet_);
    standings_ = board.hold(std::move(bookings));
    for (const Standing& standing : standings_) EXPECT_EQ(standing.podsWithoutRoom, 0);
    return board;
  }

  void admit(const Booking& booking) {
    const Plan plan = pass().book(booking);
    if (plan.refusal || !plan.caveats.empty()) return;
    fleet_.order(plan.purchase);
    standings_.push_back(plan.standing);
  }

  Size freeOn(const std::string& node) {
    Size left = sizeIn(fleet_.edit(node).allocatable);
    for (const auto& pod : fleet_.pods) {
      if (pod->nodeName == node) left.take(sizeOfPod(*pod->view));
    }
    return left;
  }

  bool bindOne() {
    pass();
    std::vector<std::tuple<const Booking*, std::size_t, std::string>> moves;
    for (const Standing& standing : standings_) {
      const Booking& booking = standing.booking;
      for (std::size_t i = 0; standing.ready() && i < booking.podSets.size(); ++i) {
        if (bound_[{booking.request, i}] == booking.podSets[i].count) continue;
        for (const Place& place : booking.places) {
          if (place.pods[i] > 0 &&
              freeOn(place.node).holds(sizeOfPod(*booking.podSets[i].pod)) > 0) {
            moves.emplace_back(&booking, i, place.node);
          }
        }
      }
    }
    if (moves.empty()) return false;
    const auto& [booking, podSet, node] = moves[dice_.roll(0, static_cast<int>(moves.size()) - 1)];
    fleet_.bind(*booking, podSet, node);
    ++bound_[{booking->request, podSet}];
    return true;
  }

  Dice dice_;
  Fleet fleet_;
  std::vector<Standing> standings_;
  std::map<std::pair<Key, std::size_t>, int> bound_;
};

TEST(Property, GangsNeverCountTheSameRoomHoweverTheirPodsAreSpread) {
  int gangs = 0;
  for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    gangs += Rush(seed).run();
  }
  EXPECT_GT(gangs, 200);
}

TEST(Property, APlanWithAffinityOrSpreadStillHoldsOnceItsMachinesHaveBooted) {
  const std::string specs[] = {spreadOver("zone"), spreadOver(api::kHostnameLabel, 2),
                               podTerm("podAntiAffinity", "a", api::kHostnameLabel),
                               podTerm("podAffinity", "a", "zone")};
  int planned = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    Fleet fleet;
    for (const std::string zone : {"a", "b", "c"}) {
      fleet.addGroup(zone, dice.machine().text(), 12, "zone=" + zone);
      fleet.grow(zone, dice.roll(0, 2));
    }
    const Plan plan = fleet.plan(dice.gangOf(dice.roll(1, 2), "gang", specs[seed % 4]));
    if (plan.refusal) continue;
    ++planned;
    fleet.order(plan.purchase);
    ASSERT_EQ(fleet.standing(plan.standing.booking).podsWithoutRoom, 0) << "seed " << seed;
    for (const auto& [group, machines] : plan.purchase) fleet.boot(group, machines);
    ASSERT_TRUE(fleet.standing(plan.standing.booking).ready()) << "seed " << seed;
  }
  EXPECT_GT(planned, 200);
}

}  // namespace
}  // namespace muster::capacity
