// What becomes of each edit by which a tenant could run more than is charged.

#include <gmock/gmock.h>

#include "api/well_known.h"
#include "base/field_path.h"
#include "jobs/gated/review.h"
#include "jobs/kinds/kinds.h"
#include "jobs/parts.h"
#include "jobs/registry.h"
#include "jobs/slices.h"
#include "tests/api/objects.h"
#include "tests/jobs/examples.h"

namespace muster::test {
namespace {

api::Config strictConfig() {
  api::Config config = api::defaultConfig();
  config.manageJobsWithoutQueueName = true;
  config.integrations.frameworks = {"pod"};
  for (const jobs::Adapter* adapter : jobs::allAdapters()) {
    config.integrations.frameworks.emplace_back(adapter->framework());
  }
  return config;
}

// As muster starts it on a flavor with the node label pool=a.
Json startedJob(const jobs::Adapter& adapter, Json object) {
  const jobs::Job job = adapter.read(object);
  std::vector<jobs::Placement> placements = placementsOf(job);
  for (jobs::Placement& placement : placements) {
    placement.nodeSelector["pool"] = "a";
    placement.annotations[api::annotations::kWorkload] = "w";
    placement.labels[api::labels::kPodSet] = "set";
    if (!jobs::asksToBeElastic(job.metadata)) continue;
    placement.annotations[jobs::kSliceName] = "w";
    placement.labels[jobs::gated::kManaged] = "true";
  }
  carryOut(adapter.start(job, placements), object);
  return object;
}

std::string fateOf(const jobs::Adapter& adapter, Json edited, const Json& old) {
  const jobs::Verdict verdict = jobs::review(adapter, edited, &old, {strictConfig()});
  if (!verdict.refusals.empty()) return "refused";
  return adapter.read(edited).suspended ? "held" : "runs";
}

TEST(Tenants, NoEditOfARunningJobMakesAPodThatIsNotCharged) {
  const char* plain = R"({"spec": {"parallelism": 2}})";
  const char* elastic = R"({"spec": {"parallelism": 2},
    "metadata": {"annotations": {"kueue.x-k8s.io/elastic-job": "true"}}})";
  const char* partial = R"({"spec": {"parallelism": 2},
    "metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "1"}}})";
  const struct {
    const char* job;
    const char* edit;
    const char* fate;
  } rows[] = {
      {plain, "spec: {parallelism: 3}", "held"},
      {plain, "spec: {parallelism: 1}", "runs"},
      {R"({"spec": {"completions": 1}})", "spec: {parallelism: 3}", "runs"},
      {R"({"spec": {"completions": 1}})", "spec: {parallelism: 3, completions: 3}", "held"},
      {plain, "spec: {activeDeadlineSeconds: 9, backoffLimit: 9}", "runs"},
      {plain, "metadata: {labels: {team: a}, finalizers: [example.com/keep]}", "runs"},
      {plain, "metadata: {labels: {kueue.x-k8s.io/queue-name: null}}", "refused"},
      {plain, "metadata: {labels: {kueue.x-k8s.io/queue-name: other}}", "refused"},
      {plain, "metadata: {labels: {kueue.x-k8s.io/prebuilt-workload-name: other}}", "refused"},
      {plain, "metadata: {annotations: {kueue.x-k8s.io/elastic-job: 'true'}}", "refused"},
      {plain, "metadata: {annotations: {kueue.x-k8s.io/job-min-parallelism: '1'}}", "refused"},
      {plain, "{metadata: {annotations: {muster.dev/adopted: 'true'}}, spec: {parallelism: 3}}",
       "held"},
      {partial, "spec: {parallelism: 3}", "refused"},
      {elastic, "spec: {parallelism: 3}", "runs"},
      {elastic, "metadata: {annotations: null}", "refused"},
  };
  for (const auto& row : rows) {
    const Json old = startedJob(jobs::batchJob(), jobJson(row.job));
    EXPECT_EQ(fateOf(jobs::batchJob(), patched(old, row.edit), old), row.fate) << row.edit;
  }
}

TEST(Tenants, NoEditOfARunningCustomResourceMakesAPodThatIsNotCharged) {
  const char* elastic = R"({"metadata": {"annotations": {"kueue.x-k8s.io/elastic-job": "true"}}})";
  const std::string workers = "spec.workerGroupSpecs[0].";
  const jobs::Adapter& ray = jobs::rayCluster();
  const struct {
    const jobs::Adapter& kind;
    const char* job;
    std::string path;
    const char* patch;
    const char* fate;
  } rows[] = {
      {ray, "{}", workers + "replicas", "3", "held"},
      {ray, "{}", workers + "replicas", "1", "runs"},
      {ray, "{}", workers + "minReplicas", "3", "held"},
      {ray, "{}", workers + "numOfHosts", "2", "held"},
      {ray, "{}", workers + "groupName", "other", "held"},
      {ray, "{}", workers + "template.spec.containers[0]",
       "resources: {limits: {nvidia.com/gpu: 8}}", "held"},
      {ray, "{}", workers + "template.spec", "resourceClaims: [{resourceClaimTemplateName: a}]",
       "held"},
      {ray, "{}", workers + "template.spec", "nodeSelector: {pool: b}", "held"},
      {ray, "{}", workers + "template.spec", "nodeSelector: {zone: b}", "runs"},
      {ray, "{}", workers + "template.metadata", "annotations: {kueue.x-k8s.io/workload: other}",
       "held"},
      // The webhook puts these back.
      {ray, "{}", workers + "template", "{metadata: null, spec: {nodeSelector: null}}", "runs"},
      {ray, elastic, workers + "replicas", "3", "runs"},
      {ray, elastic, workers + "template.metadata", "labels: {kueue.x-k8s.io/managed: null}",
       "held"},
      {ray, elastic, workers + "template.metadata",
       "annotations: {kueue.x-k8s.io/workload-slice-name: null}", "held"},
      {ray, "{}", workers + "template.spec.containers[0]", "resources: {requests: null}", "runs"},
      {jobs::rayService(), "{}", "spec.rayClusterConfig.workerGroupSpecs[0].replicas", "99",
       "held"},
      {jobs::jobSet(), "{}", "spec.replicatedJobs[0].replicas", "99", "held"},
      {*jobs::kubeflowJobs().front(), "{}", "spec.pytorchReplicaSpecs.Worker.replicas", "99",
       "held"},
      {jobs::sparkApplication(), "{}", "spec.executor.instances", "99", "held"},
      {jobs::sparkApplication(), "{}", "spec.sparkConf",
       "{spark.driver.resource.gpu.amount: '8', spark.driver.resource.gpu.vendor: a.io}", "held"},
  };
  for (const auto& row : rows) {
    const Json old = startedJob(row.kind, exampleOf(row.kind, row.job));
    Json edited = old;
    applyMergePatch(*ensurePath(edited, row.path), yaml(row.patch));
    EXPECT_EQ(fateOf(row.kind, edited, old), row.fate) << row.path << " " << row.patch;
  }
}

TEST(Tenants, ApplyingARunningJobsManifestAgainLeavesItRunning) {
  for (const jobs::Adapter* kind : jobs::allAdapters()) {
    const Json old = startedJob(*kind, exampleOf(*kind));
    Json again = exampleOf(*kind);
    const std::vector<jobs::Placement> own = placementsOf(kind->read(again));
    carryOut(kind->start(kind->read(again), own), again);
    // A batch Job's template cannot be replaced while it runs.
    EXPECT_EQ(fateOf(*kind, kind == &jobs::batchJob() ? old : again, old), "runs")
        << kind->framework();
  }
}

TEST(Tenants, ARayJobThatStopsUsingAnotherClusterIsHeld) {
  const Json running = patched(exampleOf(jobs::rayJob()), "spec: {suspend: false}");
  EXPECT_EQ(fateOf(jobs::rayJob(), running, patched(running, "spec: {clusterSelector: {a: b}}")),
            "held");
}

TEST(Tenants, AWaitingJobThatAsksForOtherDevicesNoLongerMatchesItsWorkload) {
  const Json claiming =
      patched(jobJson(),
              "spec: {template: {spec: {resourceClaims: [{resourceClaimTemplateName: eight}]}}}");
  EXPECT_TRUE(jobs::hasDrifted(readJob(claiming), workloadFor(jobJson())));
}

constexpr const char* kOfAJobSet = R"(metadata: {ownerReferences: [
  {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: set, uid: set, controller: true}]})";
constexpr const char* kOfAJob = R"(metadata: {ownerReferences: [
  {apiVersion: batch/v1, kind: Job, name: job, uid: job, controller: true}]})";

// The path that the refusal names, or empty.
std::string refusedPath(const jobs::Verdict& verdict) {
  return verdict.refusals.empty() ? ""
                                  : verdict.refusals[0].substr(0, verdict.refusals[0].find(": "));
}

TEST(Tenants, NothingPassesForAPartOfAJobWhereItWouldOtherwiseBeQueued) {
  const api::Config strict = strictConfig();
  api::Config lax = strict;
  lax.manageJobsWithoutQueueName = false;
  const Json labelled = patched(jobJson(), kOfAJobSet);
  const Json unlabelled = patched(labelled, "metadata: {labels: null}");
  const struct {
    const Json& job;
    jobs::ReviewContext context;
    bool refused;
  } rows[] = {
      {unlabelled, {.config = strict, .covered = true}, true},
      {unlabelled, {.config = lax, .namespaceHasDefaultQueue = true, .covered = true}, true},
      {labelled, {.config = lax, .covered = true}, true},
      // It is queued itself, since its owner is not.
      {labelled, {.config = lax}, false},
      {unlabelled, {.config = lax, .covered = true}, false},
  };
  for (const auto& row : rows) {
    const Json unowned = patched(row.job, "metadata: {ownerReferences: null}");
    for (const Json* old : {static_cast<const Json*>(nullptr), &unowned}) {
      EXPECT_EQ(refusedPath(jobs::reviewPart(api::kJobs, row.job, old, row.context)),
                row.refused ? "metadata.ownerReferences" : "")
          << &row - rows;
    }
  }
}

TEST(Tenants, APartOfAJobIsStartedStoppedAndEnlargedOnlyThroughThatJob) {
  const Json waiting = patched(patched(jobJson(), kOfAJobSet), "metadata: {labels: null}");
  const Json running = startedJob(jobs::batchJob(), waiting);
  const Json elastic =
      startedJob(jobs::batchJob(),
                 patched(waiting, "metadata: {annotations: {kueue.x-k8s.io/elastic-job: 'true'}}"));
  const struct {
    const Json& old;
    const char* edit;
    const char* path;
  } rows[] = {
      {running, "spec: {parallelism: 2}", "spec"},
      {running, "spec: {suspend: true}", "spec"},
      {running, "metadata: {ownerReferences: null}", "metadata.ownerReferences"},
      {running, kOfAJob, "metadata.ownerReferences"},
      {running, "{metadata: {labels: {a: b}}, spec: {backoffLimit: 1}}", ""},
      {waiting, "spec: {suspend: false}", "spec"},
      {waiting, "spec: {parallelism: 2}", "spec"},
      // As Ray's autoscaler does, with the tenant's rights.
      {elastic, "spec: {parallelism: 2}", ""},
  };
  api::Config config = strictConfig();
  config.manageJobsWithoutQueueName = false;
  for (const auto& row : rows) {
    const Json edited = patched(row.old, row.edit);
    const jobs::ReviewContext context{.config = config,
                                      .namespaceHasDefaultQueue = true,
                                      .covered = api::readMetadata(edited).controller() != nullptr};
    EXPECT_EQ(refusedPath(jobs::reviewPart(api::kJobs, edited, &row.old, context)), row.path)
        << row.edit;
  }
}

TEST(Tenants, AJobsPodCannotBeHiddenFromItsJobOrItsWorkload) {
  const Json old =
      patched(at(startedJob(jobs::batchJob(), jobJson()), "spec", "template"), kOfAJob);
  const api::Config config = strictConfig();
  for (const auto& [edit, path] : std::vector<std::pair<const char*, const char*>>{
           {"metadata: {ownerReferences: null}", "metadata.ownerReferences"},
           {"metadata: {labels: {controller-uid: null}}", "metadata.labels"},
           {"metadata: {labels: {app: other}}", "metadata.labels"},
           {"metadata: {annotations: null}", "metadata.annotations[kueue.x-k8s.io/workload]"},
           {"metadata: {labels: {debug: 'true'}, annotations: {note: a}}", ""},
       }) {
    EXPECT_EQ(refusedPath(jobs::reviewPart(api::kPods, patched(old, edit), &old,
                                           {.config = config, .covered = true})),
              path)
        << edit;
  }
}

TEST(Tenants, AQueuedPodKeepsItsGateAndWhatItIsCountedBy) {
  const api::Config config = strictConfig();
  Json old =
      yaml("{metadata: {labels: {kueue.x-k8s.io/queue-name: main}}, spec: {containers: [{}]}}");
  jobs::gated::reviewPod(old, nullptr, {config});
  for (const char* edit : {
           "spec: {schedulingGates: null}",
           "metadata: {labels: {kueue.x-k8s.io/managed: null}}",
           "metadata: {labels: {kueue.x-k8s.io/queue-name: null}}",
           "metadata: {labels: {kueue.x-k8s.io/pod-group-name: admitted}}",
           "metadata: {labels: {statefulset.kubernetes.io/pod-name: admitted-0}}",
           "metadata: {annotations: {kueue.x-k8s.io/role-hash: null}}",
           "metadata: {annotations: {kueue.x-k8s.io/workload-slice-name: admitted}}",
           "metadata: {annotations: {muster.dev/template-cost: cheap}}",
       }) {
    Json edited = patched(old, edit);
    EXPECT_THAT(jobs::gated::reviewPod(edited, &old, {config}).refusals, testing::SizeIs(1))
        << edit;
  }
}

TEST(Tenants, APodThatOnlyLooksLikeAnElasticJobsIsQueuedByItself) {
  Json pod = yaml(R"(
metadata:
  labels: {kueue.x-k8s.io/managed: "true", kueue.x-k8s.io/podset: head, ray.io/node-type: redis-cleanup}
  annotations: {kueue.x-k8s.io/workload-slice-name: admitted}
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: any, uid: any, controller: true}])");
  jobs::gated::reviewPod(pod, nullptr, {strictConfig()});
  EXPECT_EQ(at(pod, "spec", "schedulingGates"), yaml("[{name: kueue.x-k8s.io/admission}]"));
  EXPECT_TRUE(at(pod, "metadata", "annotations", jobs::kSliceName).is_null());
}

}  // namespace
}  // namespace muster::test
