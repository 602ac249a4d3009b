#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>
#include <sstream>

#include "tests/simulation/simulation.h"

namespace muster::simulation {
namespace {

constexpr std::uint64_t kQuickShare = 200;
constexpr std::uint64_t kQuickShareWithRacks = 100;
constexpr std::uint64_t kQuickShareWithBackfill = 100;
constexpr int kMostFailuresShown = 20;

std::optional<std::uint64_t> numberFromEnvironment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  char* end = nullptr;
  const std::uint64_t number = std::strtoull(text, &end, 10);
  EXPECT_TRUE(number > 0 && *end == '\0') << name << " must be a whole number above 0";
  return number;
}

Tally runSeeds(std::uint64_t first, std::uint64_t count) {
  Tally total;
  int failures = 0;
  for (std::uint64_t done = 0; done < count && failures < kMostFailuresShown;) {
    const std::uint64_t seed = first + done++;
    const Report report = simulate({.seed = seed});
    for (const auto& [what, times] : report.tally) total[what] += times;
    if (report.finding) {
      ++failures;
      ADD_FAILURE() << "MUSTER_SEED=" << seed << " violates " << report.finding->text();
    }
    if (done % 500 == 0) std::cerr << fmt::format("{} of {} seeds\n", done, count);
  }
  return total;
}

TEST(Seeds, HoldEveryInvariant) {
  const auto seed = numberFromEnvironment("MUSTER_SEED");
  const auto count = numberFromEnvironment("MUSTER_SEEDS");
  if (seed && !count) {
    const Finding finding = simulate({.seed = *seed, .trace = &std::cout}).finding;
    EXPECT_FALSE(finding) << finding->text();
    return;
  }
  Tally tally = runSeeds(seed.value_or(1), count.value_or(kQuickShare));
  if (count) {
    for (const auto& [what, times] : tally) std::cout << fmt::format("{:>10} {}\n", times, what);
    return;
  }
  // The seeds prove nothing about a path that none of them takes.
  for (const char* path :
       {"Evicted: AdmissionCheck", "Evicted: ClusterQueueStopped", "Evicted: Deactivated",
        "Evicted: PodsReadyTimeout", "Finished: Failed", "Finished: OwnerNotFound",
        "Preempted: InClusterQueue", "Preempted: InCohortReclamation"}) {
    EXPECT_GT(tally[path], 0U) << path;
  }
}

TEST(RackSeeds, HoldEveryInvariant) {
  Tally tally = runSeeds(kFirstSeedWithRacks, kQuickShareWithRacks);
  for (const char* path : {"relocations", "stranded pods", "Evicted: NodeFailures",
                           "Preempted: InClusterQueue", "Preempted: InCohortReclamation"}) {
    EXPECT_GT(tally[path], 0U) << path;
  }
}

TEST(BackfillSeeds, HoldEveryInvariant) {
  Tally tally = runSeeds(kFirstSeedWithBackfill, kQuickShareWithBackfill);
  for (const char* path : {"reserved starts", "Preempted: InClusterQueue",
                           "Evicted: DeactivatedDueToMaximumExecutionTimeExceeded"}) {
    EXPECT_GT(tally[path], 0U) << path;
  }
}

TEST(Seeds, ReplayExactlyWithOrWithoutATrace) {
  std::ostringstream first;
  std::ostringstream second;
  const Report traced = simulate({.seed = 7, .trace = &first});
  simulate({.seed = 7, .trace = &second});
  EXPECT_THAT(first.str(), testing::HasSubstr("Admitted:True"));
  EXPECT_TRUE(first.str() == second.str());
  EXPECT_EQ(simulate({.seed = 7}).tally, traced.tally);
}

}  // namespace
}  // namespace muster::simulation
