#include "sandbox/pod_life.h"

#include <gtest/gtest.h>

#include "base/patch.h"
#include "sandbox/pod_script.h"
#include "tests/support/json_literal.h"

namespace muster::sandbox {
namespace {

using namespace std::chrono_literals;

class PodLife : public testing::Test {
 protected:
  // Steps the pod at a moment after its start, and checks that a second step would write nothing.
  PodStep stepAt(Duration elapsed) {
    PodStep step = stepPod(pod, start, start + elapsed);
    if (!step.status.is_null()) applyMergePatch(ensure(pod, "status"), step.status);
    EXPECT_TRUE(stepPod(pod, start, start + elapsed).status.is_null());
    return step;
  }
  void annotate(const char* name, const char* value) {
    ensure(pod, "metadata", "annotations", name) = value;
  }
  void deleteAt(Duration elapsed, std::chrono::seconds grace) {
    ensure(pod, "metadata", "deletionTimestamp") = formatTime(start + elapsed + grace);
    ensure(pod, "metadata", "deletionGracePeriodSeconds") = grace.count();
  }
  std::string_view phase() const { return asText(at(pod, "status", "phase")); }
  const Json& container() const { return items(at(pod, "status", "containerStatuses")).at(0); }

  Time start{1000h};
  Json pod = test::json(R"({"spec":{"restartPolicy":"Never",
      "containers":[{"name":"main","command":["sleep","60"]}]},
      "status":{"phase":"Pending","conditions":[{"type":"DisruptionTarget","status":"True"}]}})");
};

TEST_F(PodLife, RunsReadyThenSucceedsAndKeepsOthersConditions) {
  EXPECT_EQ(stepAt(0s).lookAgain, start + 60s);
  EXPECT_EQ(phase(), "Running");
  EXPECT_TRUE(isTrue(at(container(), "ready")));
  EXPECT_FALSE(stepAt(60s).lookAgain);
  EXPECT_EQ(phase(), "Succeeded");
  EXPECT_EQ(asText(at(items(at(pod, "status", "conditions")).at(0), "type")), "DisruptionTarget");
  EXPECT_FALSE(stepAt(61s).remove);
}

TEST_F(PodLife, AFailedContainerRestartsOnlyIfThePolicySaysSo) {
  annotate(annotations::kExitCode, "3");
  ensure(pod, "spec", "restartPolicy") = "OnFailure";
  EXPECT_EQ(stepAt(60s).lookAgain, start + 70s);
  EXPECT_EQ(asText(at(container(), "state", "waiting", "reason")), "CrashLoopBackOff");
  stepAt(70s);
  EXPECT_EQ(asInteger(at(container(), "restartCount")), 1);
  ensure(pod, "spec", "restartPolicy") = "Never";
  stepAt(70s);
  EXPECT_EQ(phase(), "Failed");
  EXPECT_EQ(asInteger(at(container(), "state", "terminated", "exitCode")), 3);
}

TEST_F(PodLife, ADeletedPodEndsBeforeItIsRemoved) {
  stepAt(0s);
  deleteAt(5s, 30s);
  EXPECT_FALSE(stepAt(5s).remove);
  EXPECT_EQ(phase(), "Failed");
  EXPECT_TRUE(stepAt(5s).remove);
  deleteAt(5s, 0s);
  EXPECT_FALSE(stepAt(5s).remove) << "only finalizers hold it now";
}

TEST_F(PodLife, SlowTerminationEndsWithTheGracePeriod) {
  annotate(annotations::kTerminationTime, "1h");
  deleteAt(5s, 30s);
  EXPECT_EQ(stepAt(5s).lookAgain, start + 35s);
  EXPECT_EQ(phase(), "Running");
  stepAt(35s);
  EXPECT_EQ(asInteger(at(container(), "state", "terminated", "exitCode")), 137);
}

TEST_F(PodLife, ABadAnnotationKeepsThePodPendingUntilItIsMended) {
  annotate(annotations::kReady, "perhaps");
  stepAt(0s);
  EXPECT_EQ(phase(), "Pending");
  annotate(annotations::kReady, "false");
  stepAt(1s);
  EXPECT_EQ(phase(), "Running");
  EXPECT_FALSE(isTrue(at(container(), "ready")));
}

}  // namespace
}  // namespace muster::sandbox
