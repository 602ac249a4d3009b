#pragma once

#include <gtest/gtest.h>

#include "lifecycle/advance.h"
#include "lifecycle/state.h"

namespace muster::test {

using Action = lifecycle::Step::Action;

// One Workload with a job and its queues, to which a test does things.
struct Life {
  api::Config config = api::defaultConfig();
  api::Workload workload{.metadata = {.finalizers = {"kueue.x-k8s.io/resource-in-use"}}};
  api::LocalQueue localQueue{.metadata = {.key = {"team", "lq"}}};
  api::ClusterQueue clusterQueue{.metadata = {.key = {"", "cq"}}};
  std::optional<lifecycle::JobFacts> job = lifecycle::JobFacts{};
  bool vacated = false;
  std::vector<api::AdmissionCheckState> answers;
  std::vector<lifecycle::Fallback> fallbacks;
  bool paused = false;
  Time now{std::chrono::seconds(1000)};
  lifecycle::Step last;

  // Stores one step's write, as the controller and the server would.
  Action step(lifecycle::Verdicts verdicts = {}) {
    last = lifecycle::advance({workload, config, now, job, vacated, &localQueue, &clusterQueue,
                               std::move(verdicts), answers, fallbacks, paused});
    if (last.action == Action::Decide || last.action == Action::Explain)
      workload.status = last.status;
    if (last.action == Action::Deactivate) workload.spec.active = false;
    if (last.action == Action::RemoveFinalizer) workload.metadata.finalizers.clear();
    return last.action;
  }

  void settle() {
    for (int writes = 0; step() != Action::None; ++writes) ASSERT_LT(writes, 6);
  }

  void reserve(const std::string& flavor = "spot") {
    const api::Admission admission{"cq", {{.flavors = {{"cpu", flavor}}}}};
    vacated = false;
    EXPECT_EQ(step({.admit = &admission}), Action::Decide);
  }

  // The job's pods go, and everything that follows from that happens.
  void vacate() {
    settle();
    vacated = true;
    settle();
  }

  void pass(int seconds) { now += std::chrono::seconds(seconds); }
  api::WorkloadStatus& status() { return workload.status; }
  bool queues() const {
    return lifecycle::isPending(workload) && !lifecycle::isHeld(workload, config, now);
  }

  // Such as "True/Preempted", or "absent".
  std::string operator[](std::string_view type) const {
    const api::Condition* condition = api::findCondition(workload.status.conditions, type);
    return condition == nullptr ? "absent" : condition->status + "/" + condition->reason;
  }
};

}  // namespace muster::test
