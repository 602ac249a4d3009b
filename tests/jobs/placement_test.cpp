#include "jobs/placement.h"

#include <gmock/gmock.h>

#include "tests/jobs/job_builder.h"

namespace muster::test {
namespace {

std::shared_ptr<const api::ResourceFlavor> spotFlavor(const std::string&) {
  return std::make_shared<api::ResourceFlavor>(
      api::ResourceFlavor{.spec = {.nodeLabels = {{"pool", "spot"}},
                                   .tolerations = {{.key = "spot", .op = "Exists"}}}});
}

api::Workload admittedFor(const Json& job, int count) {
  api::Workload workload = workloadFor(job);
  workload.status.admission =
      api::Admission{"cq", {{.flavors = {{"cpu", "spot"}, {"memory", "spot"}}, .count = count}}};
  return workload;
}

Result<std::vector<jobs::Placement>> placed(const Json& job, const api::Workload& workload) {
  return jobs::admittedPlacements(readJob(job), workload, spotFlavor, api::defaultConfig());
}

void startJob(Json& job, const api::Workload& workload) {
  applyMergePatch(job, jobs::batchJob().start(readJob(job), *placed(job, workload)).body);
}

// Returns the subresource of each write.
std::vector<std::string> stopJob(Json& job, const api::Workload* workload) {
  std::vector<std::string> writes;
  do {
    const jobs::Job view = readJob(job);
    const jobs::Patch patch = jobs::batchJob().stop(view, jobs::originalPlacements(view, workload));
    applyMergePatch(job, patch.body);
    writes.push_back(patch.subresource);
  } while (readJob(job).stopping && writes.size() < 5);
  return writes;
}

TEST(Placement, AStartAddsTheFlavorTheChecksAndMustersMarks) {
  Json job = jobJson();
  api::Workload workload = admittedFor(job, 1);
  workload.status.admissionChecks = {
      {.name = "nodes",
       .podSetUpdates = {{.name = "main", .annotations = {{"booked", "r7"}}},
                         {.name = "other", .labels = {{"not", "mine"}}}}}};
  startJob(job, workload);

  const Json& podTemplate = at(job, "spec", "template");
  EXPECT_EQ(at(job, "spec", "suspend"), false);
  EXPECT_EQ(at(podTemplate, "spec", "nodeSelector"), json(R"({"pool": "spot"})"));
  EXPECT_EQ(at(podTemplate, "spec", "tolerations"),
            json(R"([{"key": "spot", "operator": "Exists"}])"));
  EXPECT_EQ(at(podTemplate, "metadata", "labels"), json(R"({
    "job-name": "train", "controller-uid": "u1", "app": "demo", "kueue.x-k8s.io/podset": "main",
    "kueue.x-k8s.io/local-queue-name": "main", "kueue.x-k8s.io/cluster-queue-name": "cq"})"));
  EXPECT_EQ(asStringMap(at(podTemplate, "metadata", "annotations")),
            (StringMap{{"booked", "r7"}, {"kueue.x-k8s.io/workload", workload.metadata.key.name}}));
  EXPECT_FALSE(jobs::hasDrifted(readJob(job), workload));
}

TEST(Placement, TheQueuesAreNotNamedWithoutTheirFeatureGate) {
  const auto config = api::loadConfig(R"(apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
featureGates: {AssignQueueLabelsForPods: false})",
                                      "file", "");
  const Json job = jobJson();
  StringMap expected = placed(job, admittedFor(job, 1))->front().labels;
  for (const char* queue : {"local-queue-name", "cluster-queue-name"}) {
    EXPECT_EQ(expected.erase(std::string("kueue.x-k8s.io/") + queue), 1U);
  }
  const auto placements =
      jobs::admittedPlacements(readJob(job), admittedFor(job, 1), spotFlavor, *config);
  EXPECT_EQ(placements->front().labels, expected);
}

TEST(Placement, AStopRestoresTheJobInThreeWrites) {
  const Json original = jobJson(R"({
    "metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "2",
                                 "kueue.x-k8s.io/job-completions-equal-parallelism": "true"}},
    "spec": {"parallelism": 8, "completions": 8, "template": {
      "metadata": {"annotations": {"mine": "yes"}},
      "spec": {"nodeSelector": {"zone": "a"}, "tolerations": [{"key": "gpu", "operator": "Exists"}]}}}})");
  Json job = original;
  const api::Workload workload = admittedFor(job, 3);
  startJob(job, workload);
  EXPECT_EQ(at(job, "spec", "parallelism"), 3);
  EXPECT_EQ(at(job, "spec", "completions"), 3);
  EXPECT_FALSE(jobs::hasDrifted(readJob(job), workload));

  ensure(job, "status", "startTime") = "2026-01-01T00:00:00Z";
  EXPECT_THAT(stopJob(job, &workload), testing::ElementsAre("", "status", ""));
  job.as_object().erase("status");
  EXPECT_EQ(job, original);
}

TEST(Placement, PodsThatHaveEndedDoNotShrinkTheJob) {
  Json job = jobJson(R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "2"}},
                         "spec": {"parallelism": 8}})");
  api::Workload workload = admittedFor(job, 5);
  workload.status.reclaimablePods = {{"main", 3}};
  startJob(job, workload);
  EXPECT_EQ(at(job, "spec", "parallelism"), 8);
}

TEST(Placement, AJobStartedByHandOverrunsOnlyAPartialAdmission) {
  Json job = jobJson(R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "2"}},
                         "spec": {"parallelism": 8}})");
  const api::Workload part = admittedFor(job, 3);
  const api::Workload whole = admittedFor(job, 8);
  Json byHand = job;
  ensure(byHand, "spec", "suspend") = false;
  EXPECT_TRUE(jobs::overrunsAdmission(readJob(byHand), part));
  EXPECT_FALSE(jobs::overrunsAdmission(readJob(byHand), whole));
  startJob(job, part);
  EXPECT_FALSE(jobs::overrunsAdmission(readJob(job), part));
}

TEST(Placement, WithoutAWorkloadOnlyMustersMarksGo) {
  Json job = jobJson();
  startJob(job, admittedFor(job, 1));
  stopJob(job, nullptr);
  EXPECT_EQ(at(job, "spec", "template", "metadata", "labels"),
            at(jobJson(), "spec", "template", "metadata", "labels"));
}

TEST(Placement, AConflictNamesTheKeyAndBothValues) {
  const Json job =
      jobJson(R"({"spec": {"template": {"spec": {"nodeSelector": {"pool": "fixed"}}}}})");
  EXPECT_EQ(
      placed(job, admittedFor(job, 1)).error().message,
      R"(flavor spot sets the node selector pool of pod set main to "spot", but it is already "fixed")");
}

TEST(Placement, MarksCopiedFromAnotherJobAreReplaced) {
  Json job = jobJson(R"({"spec": {"template": {"metadata": {
    "labels": {"kueue.x-k8s.io/cluster-queue-name": "old"},
    "annotations": {"kueue.x-k8s.io/workload": "job-old-12345"}}}}})");
  const api::Workload workload = admittedFor(job, 1);
  EXPECT_FALSE(jobs::isPlaced(readJob(job), workload.metadata.key.name));
  startJob(job, workload);
  EXPECT_TRUE(jobs::isPlaced(readJob(job), workload.metadata.key.name));
}

TEST(Placement, AStartTimeIsClearedBeforeTheTemplateChanges) {
  const Json job = jobJson(R"({"status": {"startTime": "2026-01-01T00:00:00Z"}})");
  EXPECT_EQ(jobs::batchJob().start(readJob(job), *placed(job, admittedFor(job, 1))).subresource,
            "status");
}

}  // namespace
}  // namespace muster::test
