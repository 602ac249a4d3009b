#include "multikueue/copies.h"

#include <gmock/gmock.h>

#include "api/codec.h"
#include "jobs/batch_job.h"
#include "jobs/naming.h"
#include "jobs/registry.h"
#include "jobs/workload_for_job.h"
#include "multikueue/managed_by.h"
#include "multikueue/mirror.h"
#include "tests/api/objects.h"
#include "tests/jobs/examples.h"

namespace muster::multikueue {
namespace {

using test::yaml;

TEST(Copies, OfAStartedJobOfAnyKindAreTheJobAsItsOwnerWroteIt) {
  const api::Config config = api::defaultConfig();
  const std::string origin = "east";
  for (const jobs::Adapter* adapter : jobs::allAdapters()) {
    const api::Resource& kind = adapter->resource();
    if (managedByPath(kind).empty()) continue;
    SCOPED_TRACE(kind.kind);
    Json object = test::exampleOf(*adapter, R"({"metadata": {"uid": "u"}})");
    const jobs::Job written = adapter->read(object);
    const auto workload = api::read<api::Workload>(
        jobs::newWorkload(written, adapter->templates(object), {}, config));
    delegate(kind, object);
    EXPECT_TRUE(isDelegated(kind, object));
    std::vector<jobs::Placement> placements = test::placementsOf(written);
    for (jobs::Placement& placement : placements) {
      placement.nodeSelector["of"] = "the-manager";
      placement.annotations["kueue.x-k8s.io/workload"] = workload.metadata.key.name;
    }
    test::carryOut(adapter->start(written, placements), object);

    Json copy = copyOfJob(adapter->read(object), object, {workload, origin});
    EXPECT_THAT(serialize(copy), testing::Not(testing::HasSubstr("the-manager")));
    EXPECT_FALSE(isDelegated(kind, copy));
    EXPECT_EQ(readRemote(kind, copy).workload, workload.metadata.key.name);
    EXPECT_TRUE(standsFor(readRemote(kind, copy), written.metadata, workload));
    ensure(copy, jobs::kReferencedSpec) = at(object, jobs::kReferencedSpec);
    const jobs::Job sent = adapter->read(copy);
    EXPECT_TRUE(sent.suspended && !sent.stopping && sent.metadata.uid.empty());
    EXPECT_EQ(test::placementsOf(sent), test::placementsOf(written));
    EXPECT_FALSE(jobs::hasDrifted(sent, workload));
  }
}

TEST(Copies, AskForNoMorePodsThanTheManagerHasAdmitted) {
  const jobs::Adapter& adapter = jobs::batchJob();
  const std::string origin = "east";
  const Json object = test::exampleOf(adapter, R"({"spec": {"parallelism": 4, "completions": 4},
    "metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "2"}}})");
  const jobs::Job job = adapter.read(object);
  const Json stored = jobs::newWorkload(job, adapter.templates(object), {}, api::defaultConfig());
  auto workload = api::read<api::Workload>(stored);
  for (const std::int32_t admitted : {2, 3, 4}) {
    workload.status.admission = api::Admission{"queue", {{.count = admitted}}};
    const Json copy = copyOfJob(job, object, {workload, origin});
    const auto offered = api::read<api::Workload>(copyOfWorkload(stored, {workload, origin}));
    EXPECT_EQ(offered.spec.podSets.front().count, admitted);
    EXPECT_THAT(adapter.validate(copy, nullptr), testing::IsEmpty());
    EXPECT_FALSE(jobs::hasDrifted(adapter.read(copy), offered)) << admitted;
  }
}

TEST(Copies, OfAPodGroupLeaveOutThePodsThatHaveSucceeded) {
  const std::string origin = "east";
  const Json stored = yaml(R"(
metadata: {name: four, annotations: {kueue.x-k8s.io/is-group-workload: "true"}}
spec:
  podSets:
  - {name: driver, count: 1, topologyRequest: {required: rack, podSetGroupName: both}}
  - {name: worker, count: 3, topologyRequest: {required: rack, podSetGroupName: both}}
status:
  reclaimablePods: [{name: driver, count: 1}, {name: worker, count: 1}]
  conditions: [{type: QuotaReserved, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}])");
  const auto workload = api::read<api::Workload>(stored);
  const Json copy = copyOfWorkload(stored, {workload, origin});
  EXPECT_EQ(at(copy, "spec", "podSets"),
            yaml("[{name: worker, count: 2, topologyRequest: {required: rack}}]"));
  EXPECT_EQ(at(copy, "metadata", "annotations", kReservedAt), "2026-01-01T00:00:00Z");
  const auto admitted = api::read<api::Workload>(copy);
  const Json pod = copyOfGated(api::kPods, yaml("spec: {}"), {workload, origin, &admitted});
  EXPECT_EQ(at(pod, "metadata", "annotations", "kueue.x-k8s.io/pod-group-total-count"), "2");
}

TEST(ManagedBy, ReplacesOnlyTheKindsOwnController) {
  Json own = yaml("spec: {managedBy: kubernetes.io/job-controller}");
  Json third = yaml("spec: {managedBy: example.com/other}");
  delegate(api::kJobs, own);
  delegate(api::kJobs, third);
  EXPECT_TRUE(isDelegated(api::kJobs, own));
  EXPECT_FALSE(isDelegated(api::kJobs, third));
}

TEST(Mirror, KeepsAJobsStatusWithinWhatTheServerAllows) {
  const Json local = yaml("{succeeded: 2, failed: 1, startTime: first, active: 1}");
  const auto mirrored = [&](const char* status) {
    return mirroredStatus(local, {.kind = api::kJobs, .status = serialize(yaml(status))});
  };
  EXPECT_EQ(mirrored("{active: 3, failed: 2, startTime: second, conditions: [{type: "
                     "FailureTarget, status: 'True'}]}"),
            yaml("{active: 3, succeeded: 2, failed: 2, startTime: first}"));
  const Json ended = mirrored(
      "conditions: [{type: FailureTarget, status: 'True'}, {type: Failed, status: 'True'}]");
  EXPECT_EQ(items(at(ended, "conditions")).size(), 2U);
  EXPECT_EQ(stoppedStatus(api::kJobs, local), yaml("{succeeded: 2, failed: 1, startTime: first}"));
}

TEST(Mirror, HidesThatAPodIsUnschedulableOrBeingStopped) {
  const Json local =
      yaml("{phase: Pending, conditions: [{type: PodScheduled, reason: SchedulingGated}]}");
  for (const char* status :
       {"{phase: Pending, conditions: [{type: PodScheduled, reason: Unschedulable}]}",
        "{phase: Failed, conditions: [{type: TerminationTarget, status: 'True'}]}"}) {
    EXPECT_EQ(mirroredStatus(local, {.kind = api::kPods, .status = serialize(yaml(status))}),
              local);
  }
}

}  // namespace
}  // namespace muster::multikueue
