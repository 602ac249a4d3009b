#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "tests/engine/reference.h"
#include "tests/engine/scenario.h"

namespace muster::engine::test {
namespace {

constexpr int kSteps = 50;

void forSeeds(int quick, const std::function<void(Scenario&)>& check) {
  const int seeds = seedsOr(quick);
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Scenario scenario(seed);
    check(scenario);
  }
}

// Changes come singly and in bunches.
Decisions step(Scenario& scenario) {
  for (int i = scenario.pass() % 5 == 0 ? 4 : 1; i > 0; --i) scenario.disturb();
  return scenario.schedule();
}

std::set<std::string> textsOf(const Decisions& decisions) {
  std::set<std::string> texts;
  for (const Admit& admit : decisions.admissions) {
    texts.insert(admissionText(jobNumber(admit.workload), placementOf(admit.admission)));
  }
  for (const Preempt& each : decisions.preemptions) {
    texts.insert(evictionText(jobNumber(each.victim), jobNumber(each.preemptor), each.reason));
  }
  return texts;
}

TEST(EngineProperties, DecidesAsTheReferenceDoes) {
  std::set<std::string> reasons;
  forSeeds(30, [&](Scenario& scenario) {
    for (int i = 0; i < kSteps; ++i) {
      const Decisions decisions = step(scenario);
      ASSERT_EQ(textsOf(decisions), referencePass(scenario.model, scenario.pass())) << "step " << i;
      for (const Preempt& preempt : decisions.preemptions) reasons.insert(preempt.reason);
    }
  });
  EXPECT_EQ(reasons.size(), 4) << "the scenarios must reach every kind of preemption";
}

TEST(EngineProperties, NoAdmissionPassesALimitAndNoVictimIsEvictedTwice) {
  forSeeds(150, [](Scenario& scenario) {
    const Model& model = scenario.model;
    for (int i = 0; i < kSteps; ++i) {
      const Decisions decisions = step(scenario);
      for (const Preempt& preempt : decisions.preemptions) {
        ASSERT_EQ(model.jobs[jobNumber(preempt.victim)].phase, Phase::Running);
        scenario.follow({.preemptions = {preempt}});
      }
      for (const Admit& admit : decisions.admissions) {
        const ModelJob& job = model.jobs[jobNumber(admit.workload)];
        ASSERT_EQ(job.phase, Phase::Waiting);
        ASSERT_TRUE(model.fits(model.held(), job.queue, placementOf(admit.admission).usage));
        scenario.follow({.admissions = {admit}});
      }
    }
  });
}

// Lets the victims go, and returns what their preemptor is then admitted with.
std::optional<Amounts> usageOnceAdmitted(Scenario scenario, const Key& preemptor) {
  while (scenario.releaseOne()) {
  }
  for (const Admit& admit : scenario.schedule().admissions) {
    if (admit.workload == preemptor) return placementOf(admit.admission).usage;
  }
  return std::nullopt;
}

// Whether the victims' room is all that the job waits for, and nobody else has made a move.
bool isLonePreemption(const Decisions& decisions, const Model& before) {
  const auto& all = decisions.preemptions;
  return !all.empty() && decisions.admissions.empty() &&
         std::ranges::count(before.jobs, Phase::Leaving, &ModelJob::phase) == 0 &&
         std::ranges::count(all, all[0].preemptor, &Preempt::preemptor) == std::ssize(all);
}

TEST(EngineProperties, NoVictimCouldHaveBeenSpared) {
  int victims = 0;
  forSeeds(150, [&](Scenario& scenario) {
    const Model& model = scenario.model;
    for (int i = 0; i < kSteps; ++i) {
      const Decisions decisions = step(scenario);
      const bool lone = isLonePreemption(decisions, model);
      scenario.follow(decisions);
      const auto usage =
          lone ? usageOnceAdmitted(scenario, decisions.preemptions[0].preemptor) : std::nullopt;
      if (!usage) continue;
      const int queue = model.jobs[jobNumber(decisions.preemptions[0].preemptor)].queue;
      const auto borrows = [&](const Book& book) {
        return model.exceeds(plus(book, queue, *usage), queue, *usage);
      };
      // Without fair sharing, some victims may be taken only by a job that does not borrow.
      const bool mayBorrow = !model.strategies.empty() || borrows(model.promised());
      for (const Preempt& preempt : decisions.preemptions) {
        const ModelJob& victim = model.jobs[jobNumber(preempt.victim)];
        const Book spared = plus(model.promised(), victim.queue, victim.placement.usage);
        ASSERT_FALSE(model.fits(spared, queue, *usage) && (mayBorrow || !borrows(spared)))
            << "step " << i;
        ++victims;
      }
    }
  });
  EXPECT_GT(victims, 100);
}

TEST(EngineProperties, WithConstantInputEvictionsStop) {
  forSeeds(150, [](Scenario& scenario) {
    for (int i = 0; i < kSteps; ++i) scenario.follow(step(scenario));
    std::size_t evictions = 0;
    while (scenario.releaseOne()) {
      const Decisions decisions = scenario.schedule();
      scenario.follow(decisions);
      evictions += decisions.preemptions.size();
      ASSERT_LE(evictions, scenario.model.jobs.size());
    }
    EXPECT_FALSE(scenario.engine.hasWork());
  });
}

TEST(EngineProperties, EditsLeaveTheLedgerOfAFreshStart) {
  forSeeds(100, [](Scenario& scenario) {
    for (int i = 0; i < kSteps; ++i) scenario.follow(step(scenario));
    const Engine& engine = scenario.engine;
    const Engine fresh = scenario.freshStart();
    for (const ModelNode& node : scenario.model.nodes) {
      ASSERT_EQ(engine.clusterQueueStatus(node.name), fresh.clusterQueueStatus(node.name));
      ASSERT_EQ(engine.localQueueStatus({"ns", node.name}),
                fresh.localQueueStatus({"ns", node.name}));
      ASSERT_EQ(engine.cohortStatus(node.name), fresh.cohortStatus(node.name));
      ASSERT_EQ(engine.pendingTotals(node.name).resources,
                fresh.pendingTotals(node.name).resources);
    }
  });
}

TEST(EngineProperties, EveryWaitingWorkloadHasAReasonAndEveryChangeIsReported) {
  forSeeds(40, [](Scenario& scenario) {
    std::map<int, WaitingReason> reasons;
    std::map<std::string, api::ClusterQueueStatus> statuses;
    for (int i = 0; i < kSteps; ++i) {
      const Decisions decisions = step(scenario);
      scenario.follow(decisions);
      for (const Admit& admit : decisions.admissions) reasons.erase(jobNumber(admit.workload));
      for (const Wait& wait : decisions.waits) {
        ASSERT_NE(std::exchange(reasons[jobNumber(wait.workload)], *wait.why), *wait.why);
      }
      for (int job = 0; job < std::ssize(scenario.model.jobs); ++job) {
        ASSERT_TRUE(scenario.model.jobs[job].phase != Phase::Waiting || reasons.contains(job));
      }
      for (const std::string& name : scenario.engine.takeChangedQueues().clusterQueues) {
        statuses[name] = scenario.engine.clusterQueueStatus(name);
      }
      for (const ModelNode& node : scenario.model.nodes) {
        ASSERT_EQ(statuses[node.name], scenario.engine.clusterQueueStatus(node.name));
      }
    }
  });
}

}  // namespace
}  // namespace muster::engine::test
