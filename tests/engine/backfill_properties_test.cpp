#include <gmock/gmock.h>

#include <random>

#include "tests/engine/backfilling.h"
#include "tests/engine/racks.h"

namespace muster::engine::test {
namespace {

// Random jobs come to a world, run for at most their limits, and end.
class Traffic {
 public:
  struct Job {
    std::string queue;
    int gpus = 0;
    std::optional<int> limit;
    int length = 0;
    std::optional<Time> since;
  };

  Traffic(World& world, std::uint64_t seed, int arrivals = 40)
      : world_(world), random_(seed), arrivals_(arrivals) {}

  int upTo(int bound) { return static_cast<int>(random_() % bound); }

  // `isPromised` says which bookings nothing may delay.
  void play(const std::function<void(const std::string& name, Job&)>& submit,
            const std::function<bool(const Booking&)>& isPromised,
            const std::function<void()>& check = {}) {
    const bool allLimited = upTo(3) > 0;
    for (int step = 0; !testing::Test::HasFailure() && (step < arrivals_ || !jobs.empty());
         ++step) {
      ASSERT_LT(step, 100 * arrivals_) << "some job never starts";
      if (step < arrivals_ && upTo(4) > 0) {
        const std::string name = fmt::format("{:03}", step);
        Job& job = jobs[name] = {.length = 1 + upTo(upTo(3) == 0 ? 60 : 12)};
        if (allLimited || upTo(6) > 0) job.limit = job.length + (upTo(2) == 0 ? upTo(20) : 0);
        submit(name, job);
        limit(world_, name, job.limit);
      } else {
        world_.now += std::chrono::seconds(1);
      }
      std::erase_if(jobs, [&](const auto& entry) {
        const auto& [name, job] = entry;
        const bool over = job.since && world_.now >= *job.since + std::chrono::seconds(job.length);
        if (over) world_.finish(name);
        return over;
      });
      if (!world_.engine.hasWork()) continue;
      decide();
      keepPromises(isPromised);
      if (check) check();
    }
  }

  std::map<std::string, Job> jobs;
  // Admissions made while a booking had a promise.
  int passes = 0;

 private:
  void decide() {
    do {
      world_.run();
      for (const Admit& admit : world_.last.admissions) {
        jobs.at(admit.workload.name).since = world_.now;
        promised_.erase(admit.workload.name);
        passes += promised_.empty() ? 0 : 1;
      }
      for (const Preempt& preempt : world_.last.preemptions) {
        jobs.at(preempt.victim.name).since.reset();
        world_.release(preempt.victim.name);
      }
    } while (world_.engine.hasWork());
  }

  void keepPromises(const std::function<bool(const Booking&)>& isPromised) {
    std::map<std::string, Time> next;
    for (const Booking& booking : world_.engine.bookings()) {
      if (!isPromised(booking)) continue;
      const std::string& name = booking.workload.name;
      const Time start = booking.start.value_or(Time::max());
      EXPECT_GT(start, world_.now) << name << " is due, and has not started";
      EXPECT_LE(start, promised_.contains(name) ? promised_[name] : start)
          << name << " was delayed";
      next[name] = start;
    }
    // Only a higher priority may take a booking away.
    for (const auto& [name, start] : promised_) {
      const auto outranks = [&, priority = world_.entries.at(name).priority](const auto& entry) {
        return entry.second.priority > priority;
      };
      EXPECT_TRUE(next.contains(name) || std::ranges::any_of(world_.entries, outranks)) << name;
    }
    promised_ = std::move(next);
  }

  World& world_;
  std::mt19937_64 random_;
  int arrivals_;
  std::map<std::string, Time> promised_;
};

void forBackfillSeeds(int quick, const std::function<int(std::uint64_t)>& play) {
  int passes = 0;
  for (int seed = 0; seed < seedsOr(quick) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    passes += play(seed);
  }
  EXPECT_GT(passes, quick) << "hardly any job was backfilled";
}

int drawGpus(Traffic& traffic) {
  return 1 + traffic.upTo(traffic.upTo(4) == 0 ? 16 : 4);
}

bool always(const Booking& /*booking*/) {
  return true;
}

std::function<bool(const Booking&)> isOldestIn(const World& world) {
  return [&world](const Booking& booking) {
    return std::ranges::all_of(world.engine.bookings(), [&](const Booking& other) {
      return booking.workload.name <= other.workload.name;
    });
  };
}

// For one queue of 16 GPUs, in plain numbers.
void expectTextbookBackfill(const World& world, const std::map<std::string, Traffic::Job>& jobs) {
  const auto freeAt = [&](Time time) {
    int free = 16;
    for (const auto& [name, job] : jobs) {
      if (job.since && (!job.limit || *job.since + std::chrono::seconds(*job.limit) > time)) {
        free -= job.gpus;
      }
    }
    return free;
  };
  const auto first =
      std::ranges::find_if(jobs, [](const auto& entry) { return !entry.second.since; });
  ASSERT_EQ(first == jobs.end(), world.engine.bookings().empty());
  if (first == jobs.end()) return;
  const int needed = first->second.gpus;
  Time start = world.now;
  const Time horizon = world.now + std::chrono::seconds(100);
  while (start < horizon && freeAt(start) < needed) start += std::chrono::seconds(1);
  const Booking expected{
      {"ns", first->first}, "q", start < horizon ? std::optional(start) : std::nullopt};
  ASSERT_TRUE(world.engine.bookings() == std::vector{expected}) << bookingsOf(world);
  if (!expected.start) return;
  for (const auto& [name, job] : jobs) {
    if (job.since || job.gpus > freeAt(world.now)) continue;
    EXPECT_TRUE(!job.limit || world.now + std::chrono::seconds(*job.limit) > start) << name;
    EXPECT_GT(job.gpus, freeAt(start) - needed) << name << " could have passed";
  }
}

int playOneQueue(std::uint64_t seed, int arrivals) {
  World world;
  world.queue("q", "", "gpu=16", {}, kBackfilling);
  Traffic traffic(world, seed, arrivals);
  traffic.play(
      [&](const std::string& name, Traffic::Job& job) {
        job.gpus = drawGpus(traffic);
        world.submit(name, "q", fmt::format("gpu={}", job.gpus));
      },
      always, [&] { expectTextbookBackfill(world, traffic.jobs); });
  return traffic.passes;
}

TEST(BackfillProperties, OneQueueReservesTheEarliestStartKeepsItAndFillsEveryHarmlessGap) {
  forBackfillSeeds(20, [](std::uint64_t seed) { return playOneQueue(seed, 40); });
}

TEST(BackfillProperties, NoGapIsMissedInALineThatIsSearchedBlockByBlock) {
  forBackfillSeeds(3, [](std::uint64_t seed) { return playOneQueue(seed, 300); });
}

TEST(BackfillProperties, FlavorsPartialAdmissionAndPreemptionDelayNoReservation) {
  forBackfillSeeds(20, [](std::uint64_t seed) {
    World world;
    world.queue("q", "", "f: cpu=20 gpu=16 | g: cpu=8 gpu=6",
                preempting(api::PreemptionPolicy::LowerPriority, api::PreemptionPolicy::Never),
                kBackfilling);
    Traffic traffic(world, seed);
    traffic.play(
        [&](const std::string& name, Traffic::Job& /*job*/) {
          world.submit(name, "q", fmt::format("cpu={} gpu=1", traffic.upTo(2)), traffic.upTo(2));
          world.edit(name, [&](WorkloadEntry& entry) {
            PodSetDemand& pods = entry.demand.podSets[0];
            pods.count = drawGpus(traffic);
            if (traffic.upTo(5) == 0) pods.minCount = 1 + traffic.upTo(pods.count);
          });
        },
        [&](const Booking& booking) {
          return world.entries.at(booking.workload.name).priority > 0;
        });
    return traffic.passes;
  });
}

TEST(BackfillProperties, BorrowersNeverDelayTheOwnersReservation) {
  forBackfillSeeds(20, [](std::uint64_t seed) {
    World world(seed % 2 == 0 ? api::defaultConfig() : fairConfig());
    world.cohort("inner", "all");
    world.queue("0", "all", "gpu=16", {}, kBackfilling);
    world.queue("1", "inner", "gpu=0", seed % 3 == 0 ? Tweak(strict) : Tweak());
    world.queue("2", "inner", "gpu=0", {}, seed % 4 < 2 ? kBackfilling : StringMap{});
    Traffic traffic(world, seed);
    traffic.play(
        [&](const std::string& name, Traffic::Job& /*job*/) {
          const std::string queue = std::to_string(traffic.upTo(3));
          world.submit(name, queue, fmt::format("gpu={}", drawGpus(traffic)));
        },
        [](const Booking& booking) { return booking.clusterQueue == "0"; });
    return traffic.passes;
  });
}

TEST(BackfillProperties, InASharedPoolTheOldestIsNeverDelayedAndARestartChangesNothing) {
  forBackfillSeeds(12, [](std::uint64_t seed) {
    World world;
    world.cohort("all", "", "gpu=16");
    for (const char* name : {"0", "1", "2"}) world.queue(name, "all", "gpu=0", {}, kBackfilling);
    Traffic traffic(world, seed);
    traffic.play(
        [&](const std::string& name, Traffic::Job& /*job*/) {
          const std::string queue = std::to_string(traffic.upTo(3));
          world.submit(name, queue, fmt::format("gpu={}", drawGpus(traffic)));
        },
        isOldestIn(world),
        [&] {
          if (traffic.upTo(8) > 0) return;
          const std::string before = bookingsOf(world);
          world.restart();
          EXPECT_EQ(world.run(), "");
          EXPECT_EQ(bookingsOf(world), before);
        });
    return traffic.passes;
  });
}

TEST(BackfillProperties, OnRacksThatTwoTreesShareTheOldestGangIsNeverDelayed) {
  forBackfillSeeds(12, [](std::uint64_t seed) {
    Racks world;
    for (const char* name : {"0", "1"}) world.queue(name, "", "gpu=64", {}, kBackfilling);
    Traffic traffic(world, seed);
    traffic.play(
        [&](const std::string& name, Traffic::Job& /*job*/) {
          const int gpus = 1 << traffic.upTo(4);
          const int pods = traffic.upTo(3) == 0 ? 1 + traffic.upTo(16 / gpus) : 1;
          world.gang(name, std::to_string(traffic.upTo(2)), pods, gpus);
        },
        isOldestIn(world));
    return traffic.passes;
  });
}

}  // namespace
}  // namespace muster::engine::test
