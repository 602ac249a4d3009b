#include <gmock/gmock.h>

#include "cli/explain/explain.h"
#include "tests/support/json_literal.h"

namespace muster::cli {
namespace {

TEST(ExplanationText, IsOnePageWithNoControlCharacters) {
  const Json explanation = test::json(R"({
    "metadata": {"namespace": "vision"}, "subject": {"kind": "Job", "name": "train"},
    "asOf": "2030-01-01T12:00:00Z", "since": "2030-01-01T11:55:00Z", "workload": "job-train-1a2b3",
    "state": "Waiting", "reason": "Quota", "message": "It needs\u001b[2J 16 GPUs",
    "localQueue": "gpus", "clusterQueue": "research", "priority": 0, "requests": {"gpu": "16"},
    "position": 12, "waiting": 30, "estimatedStart": "2030-01-01T12:20:00Z", "basis": "Limits",
    "restsOn": "the jobs before it run until their time limits, no new job gets ahead of it, and its checks pass",
    "holders": [
      {"namespace": "vision", "name": "w", "owner": {"kind": "Job", "name": "tune"},
       "clusterQueue": "research", "holds": {"gpu": "4"}, "estimatedEnd": "2030-01-01T12:01:00Z"},
      {"hidden": true, "clusterQueue": null, "holds": {"gpu": "8"}}],
    "moreHolders": 2,
    "eviction": {"time": "2030-01-01T11:55:00Z", "message": "Another Workload needed its room",
                 "for": {"hidden": true, "clusterQueue": "speech"}, "count": 2},
    "changes": [{"who": "User", "message": "Ask for less"},
                {"who": "Administrator", "message": "Raise the quota"}]})");
  EXPECT_EQ(formatExplanation(explanation),
            R"(Job vision/train has waited 5m, and is 12th of 30 in ClusterQueue research.

  Why        It needs [2J 16 GPUs.
  Starts     in 20m, at 2030-01-01T12:20:00Z
             if the jobs before it run until their time limits, no new job gets ahead of it, and its
             checks pass.
  Evicted    5m ago, at 2030-01-01T11:55:00Z, for a job of another namespace in ClusterQueue speech
             (its 2nd eviction)
             Another Workload needed its room.
  Asks for   16 gpu
  Queue      gpus, at priority 0
  Workload   job-train-1a2b3

These hold what it needs:
  JOB                          CLUSTERQUEUE   HOLDS   ENDS
  Job vision/tune              research       4 gpu   in 60s
  a job of another namespace   another        8 gpu   unknown
  and 2 more

Any one of these would let it in:
  - Ask for less.
  - Raise the quota (administrator).
)");
}

}  // namespace
}  // namespace muster::cli
