#include <fmt/format.h>
#include <gmock/gmock.h>

#include "jobs/naming.h"
#include "tests/jobs/job_builder.h"

namespace muster::test {
namespace {

TEST(BatchJob, CountsReadinessAndSparePodsFollowTheStatus) {
  const struct {
    const char* name;
    const char* patch;
    int count;
    bool ready;
    int spare;
  } rows[] = {
      {"completions cap the count", R"({"spec": {"parallelism": 5, "completions": 3}})", 3, false,
       0},
      {"a suspended job is never ready", R"({"status": {"ready": 1}})", 1, false, 0},
      {"uncounted successes are ready",
       R"({"spec": {"suspend": false, "parallelism": 2},
           "status": {"ready": 1, "uncountedTerminatedPods": {"succeeded": ["p"]}}})",
       2, true, 0},
      {"work remains for every pod",
       R"({"spec": {"parallelism": 2, "completions": 6}, "status": {"succeeded": 4}})", 2, false,
       0},
      {"the last completion needs one pod",
       R"({"spec": {"parallelism": 3, "completions": 6}, "status": {"succeeded": 5}})", 3, false,
       2},
      {"pods that still run are not spare",
       R"({"spec": {"parallelism": 5, "completions": 3}, "status": {"succeeded": 1}})", 3, false,
       1},
      {"failed indexes are done",
       R"({"spec": {"parallelism": 6, "completions": 6}, "status": {"failedIndexes": "0,2-4"}})", 6,
       false, 4},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.name);
    const jobs::Job job = readJob(jobJson(row.patch));
    EXPECT_EQ(job.podSets.at(0).count, row.count);
    EXPECT_EQ(job.podsReady, row.ready);
    EXPECT_EQ(job.reclaimablePods.empty() ? 0 : job.reclaimablePods[0].count, row.spare);
  }
}

TEST(BatchJob, OnlyATrueTerminalConditionEndsIt) {
  const auto ending = [](std::string_view type, std::string_view status) {
    return readJob(jobJson(fmt::format(
                       R"({{"status": {{"conditions": [{{"type": "{}", "status": "{}"}}]}}}})",
                       type, status)))
        .ending;
  };
  EXPECT_TRUE(ending("Complete", "True")->succeeded);
  EXPECT_FALSE(ending("Failed", "True")->succeeded);
  EXPECT_FALSE(ending("Failed", "False"));
  EXPECT_FALSE(ending("FailureTarget", "True"));
}

TEST(WorkloadForJob, TheNameIsKindJobAndFiveDigitsOfItsIdentity) {
  // printf 'Job\nbatch\ntrain\nu1' | sha1sum
  EXPECT_EQ(jobs::generatedWorkloadName(readJob(jobJson())), "job-train-e4af4");
  Json job = jobJson();
  ensure(job, "metadata", "name") = std::string(253, 'a');
  EXPECT_EQ(jobs::generatedWorkloadName(readJob(job)).size(), 253U);
}

TEST(WorkloadForJob, CarriesWhatTheJobSaysAndNothingOfItsIdentityLabels) {
  const Json job = jobJson(R"({
    "metadata": {"labels": {"team": "a", "other": "b", "kueue.x-k8s.io/max-exec-time-seconds": "60"},
                 "annotations": {"provreq.kueue.x-k8s.io/zone": "z", "note": "n"}},
    "spec": {"template": {"spec": {"containers": [{"name": "c", "env": [
      {"name": "A", "value": "1"}, {"name": "B", "value": "2"}, {"name": "A", "value": "3"}]}]}}}})");
  api::Config config = api::defaultConfig();
  config.integrations.labelKeysToCopy = {"team", "absent"};
  const Json workload = jobs::newWorkload(readJob(job), jobs::batchJob().templates(job),
                                          {api::PriorityClassRef::forWorkloads("high"), 7}, config);

  EXPECT_EQ(at(workload, "metadata", "labels"),
            json(R"({"kueue.x-k8s.io/job-uid": "u1", "team": "a"})"));
  EXPECT_EQ(at(workload, "metadata", "annotations"),
            json(R"({"provreq.kueue.x-k8s.io/zone": "z"})"));
  EXPECT_EQ(at(workload, "spec", "priority"), 7);
  EXPECT_EQ(at(workload, "spec", "priorityClassRef", "name"), "high");
  EXPECT_EQ(at(workload, "spec", "maximumExecutionTimeSeconds"), 60);
  EXPECT_EQ(at(items(at(workload, "spec", "podSets")).at(0), "template"), json(R"({
    "metadata": {"labels": {"app": "demo"}},
    "spec": {"containers": [{"name": "c", "env": [
      {"name": "A", "value": "3"}, {"name": "B", "value": "2"}]}]}})"));
}

TEST(WorkloadForJob, DriftsWhenTheJobNeedsSomethingElse) {
  const struct {
    const char* name;
    const char* edit;
    bool drifted;
  } rows[] = {
      {"nothing", "{}", false},
      {"status", R"({"status": {"active": 1}})", false},
      {"the job's own labels", R"({"metadata": {"labels": {"x": "y"}}})", false},
      {"parallelism", R"({"spec": {"parallelism": 2}})", true},
      {"parallelism while it runs", R"({"spec": {"suspend": false, "parallelism": 2}})", true},
      {"queue", R"({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "other"}}})", true},
      {"time limit", R"({"metadata": {"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "5"}}})",
       true},
      {"node selector", R"({"spec": {"template": {"spec": {"nodeSelector": {"a": "b"}}}}})", true},
      {"node selector from a start",
       R"({"spec": {"suspend": false, "template": {"spec": {"nodeSelector": {"a": "b"}}}}})",
       false},
      {"requests",
       R"({"spec": {"template": {"spec": {"containers": [
         {"name": "c", "image": "busybox", "resources": {"requests": {"cpu": "2"}}}]}}}})",
       true},
      {"the spelling of a request",
       R"({"spec": {"template": {"spec": {"containers": [
         {"name": "c", "image": "busybox", "resources": {"requests": {"cpu": "1000m"}}}]}}}})",
       false},
  };
  const api::Workload workload = workloadFor(jobJson());
  for (const auto& row : rows) {
    EXPECT_EQ(jobs::hasDrifted(readJob(jobJson(row.edit)), workload), row.drifted) << row.name;
  }
}

}  // namespace
}  // namespace muster::test
