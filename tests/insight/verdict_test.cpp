#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/insight/scene.h"

namespace muster::insight {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string deletedUntil(Duration fromNow) {
  return fmt::format("metadata: {{deletionTimestamp: '{}'}}", formatTime(kSceneTime + fromNow));
}

TEST(Placeholders, CountAsProvisioningWhileTheirWorkloadHoldsQuota) {
  Scene scene;
  scene.workload("gang").reserved("1h");
  scene.workload("waiting");
  for (const char* name : {"gang", "waiting"}) {
    scene.pod(name)
        .ownedBy("ProvisioningRequest", name)
        .with(fmt::format("metadata: {{labels: {{muster.dev/placeholder: x}}, annotations: "
                          "{{muster.dev/placeholder-for: {}}}}}",
                          name));
  }
  EXPECT_EQ(scene.state("gang"), "Provisioning");
  EXPECT_THAT(scene.verdict("gang").evidence, HasSubstr("placeholder pods: 1"));
  EXPECT_THAT(scene.verdict("gang").running.value(), IsEmpty());
  EXPECT_THAT(scene.unqueued(), ElementsAre(HasSubstr("waiting")));
}

TEST(Strays, EveryKindOfOwnerGetsAVerdictByUid) {
  const std::vector<std::vector<std::string>> chains = {{"Job"},
                                                        {"JobSet", "Job"},
                                                        {"RayJob", "RayCluster"},
                                                        {"TrainJob", "JobSet", "Job"},
                                                        {"LeaderWorkerSet", "StatefulSet"},
                                                        {"Unheard", "Deployment", "ReplicaSet"}};
  for (const auto& chain : chains) {
    Scene scene;
    for (const char* name : {"alive", "empty"}) {
      scene.workload(name).ownedBy(chain.front(), name).admitted();
      for (std::size_t i = 0; i < chain.size(); ++i) {
        Prop& link = scene.object(chain[i], name);
        if (i > 0) link.ownedBy(chain[i - 1], name);
      }
    }
    scene.pod("worker").ownedBy(chain.back(), "alive");
    EXPECT_EQ(scene.state("alive"), "Running") << chain.front();
    EXPECT_EQ(scene.state("empty"), "Stray") << chain.front();
    EXPECT_EQ(scene.verdict("empty").owner, OwnerState::Present);
    EXPECT_THAT(scene.unqueued(), IsEmpty());
  }
}

TEST(Strays, AGroupIsJudgedByAllItsPods) {
  Scene scene;
  scene.workload("first-done", 2)
      .ownedBy("Pod", "a-0")
      .ownedBy("Pod", "a-1")
      .admitted()
      .with("status: {reclaimablePods: [{name: main, count: 1}]}");
  scene.pod("a-0").ended("Succeeded", "1h");
  scene.pod("a-1");
  scene.workload("one-left", 8).ownedBy("Pod", "b-0").admitted();
  scene.pod("b-0").with("metadata: {labels: {kueue.x-k8s.io/pod-group-name: one-left}}");
  for (int i = 1; i < 8; ++i) {
    scene.pod(fmt::format("b-{}", i))
        .ended("Failed", "1h")
        .with("metadata: {annotations: {kueue.x-k8s.io/pod-group-name: one-left}}");
  }
  EXPECT_EQ(scene.state("first-done"), "Running");
  EXPECT_EQ(scene.state("one-left"), "Partial");
  EXPECT_EQ(scene.verdict("one-left").evidence, "7 pods Failed, 1 pod Running");
}

TEST(Strays, NamesDoNotPassForUids) {
  Scene scene;
  scene.workload("train").ownedBy("StatefulSet", "train").admitted();
  scene.workload("train-2").ownedBy("StatefulSet", "train-2").admitted();
  scene.pod("train-2-0").ownedBy("StatefulSet", "train-2");
  scene.workload("old").ownedBy("Job", "again", "the-first").admitted();
  scene.object("Job", "again");
  scene.pod("again-0").ownedBy("Job", "again").under("old");
  EXPECT_EQ(scene.state("train"), "Stray");
  EXPECT_EQ(scene.state("train-2"), "Running");
  EXPECT_EQ(scene.verdict("old").evidence, "no pods; its owner is gone");
  EXPECT_THAT(scene.unqueued(), ElementsAre("again-0"));
}

TEST(Strays, GroupsOfOneOwnerAndSlicesOfOneJobKeepTheirOwnPods) {
  Scene scene;
  for (const char* name : {"group-0", "group-1"})
    scene.workload(name).ownedBy("LeaderWorkerSet", "llm").admitted();
  scene.pod("llm-1")
      .ownedBy("StatefulSet", "llm")
      .with("metadata: {labels: {kueue.x-k8s.io/prebuilt-workload-name: group-1}}");
  scene.workload("slice-1")
      .ownedBy("Job", "elastic")
      .admitted()
      .condition("Finished", true, "1h", "WorkloadSliceReplaced");
  scene.workload("slice-2").ownedBy("Job", "elastic").admitted();
  scene.pod("elastic-0").ownedBy("Job", "elastic").under("slice-1");
  EXPECT_EQ(scene.state("group-0"), "Stray");
  EXPECT_EQ(scene.state("group-1"), "Running");
  EXPECT_EQ(scene.state("slice-2"), "Running");
  EXPECT_EQ(scene.verdict("slice-1").held, gpus(0));
}

TEST(Strays, AnElasticJobKeepsItsPodsWhileItsNextSliceIsProvisioned) {
  const char* slice = "metadata: {annotations: {kueue.x-k8s.io/workload-slice-name: first}}";
  Scene scene;
  scene.workload("first").ownedBy("Job", "elastic").with(slice).admitted();
  Prop& next = scene.workload("next", 2).ownedBy("Job", "elastic").with(slice).reserved("30m");
  scene.pod("elastic-0").ownedBy("Job", "elastic").with(slice).under("first");
  EXPECT_EQ(scene.state("first"), "Running");
  EXPECT_EQ(scene.state("next"), "Provisioning");
  EXPECT_EQ(scene.verdict("next").held, gpus(1));
  EXPECT_EQ(scene.audit().totals.at(kGpu).held, 2);
  EXPECT_EQ(scene.audit().queues.at({"team", "queue"}).lines.at({"a100", kGpu}).held, 2);

  next.condition("Admitted", true, "1s");
  EXPECT_EQ(scene.state("first"), "Running");
  EXPECT_EQ(scene.state("next"), "Starting");
}

TEST(Waiting, TheNextSliceWaitsOnlyForWhatItAdds) {
  const char* slice = "metadata: {annotations: {kueue.x-k8s.io/workload-slice-name: first}}";
  Scene scene;
  scene.workload("first", 2).ownedBy("Job", "elastic").with(slice).admitted();
  scene.workload("next", 5).ownedBy("Job", "elastic").with(slice);
  EXPECT_EQ(scene.audit().totals.at(kGpu).waiting, 3);
}

TEST(Strays, AReplacedSliceGetsNoPodsBackWhenItsJobIsStopped) {
  Scene scene;
  scene.workload("first")
      .ownedBy("Job", "elastic")
      .admitted()
      .condition("Finished", true, "1h", "WorkloadSliceReplaced");
  scene.workload("next", 2)
      .ownedBy("Job", "elastic")
      .admitted()
      .with("spec: {active: false}")
      .condition("Evicted", true, "1m", "Deactivated");
  for (const char* name : {"elastic-0", "elastic-1"})
    scene.pod(name).ownedBy("Job", "elastic").under("first");
  EXPECT_EQ(scene.verdict("first").held, gpus(0));
  EXPECT_EQ(scene.verdict("next").pods.size(), 2U);
}

TEST(Strays, AWorkloadWithNoOwnerGetsTimeAndItsPodsAreLookedFor) {
  Scene scene;
  scene.workload("prebuilt").admitted("4m");
  scene.workload("driven").admitted();
  scene.pod("by-hand").under("driven");
  scene.workload("forgotten").admitted("5m");
  EXPECT_EQ(scene.state("prebuilt"), "Starting");
  EXPECT_EQ(scene.state("driven"), "Running");
  EXPECT_EQ(scene.state("forgotten"), "Stray");
}

TEST(Strays, StartingProvisioningAndRemoteHaveTheirOwnStateAndAge) {
  Scene scene;
  scene.admittedJob("starting", 1, "1m");
  scene.pod("starting-0").ownedBy("Job", "starting").pending("1m");
  scene.admittedJob("unplaced");
  scene.pod("unplaced-0").ownedBy("Job", "unplaced").pending("1h");
  scene.workload("booting").reserved("2h").with(
      "status: {admissionChecks: [{name: nodes, state: Pending, message: 8 of 10}]}");
  scene.workload("away").admitted().with("status: {clusterName: west}");
  scene.workload("away-of-old")
      .reserved("1h")
      .with(
          R"(status: {admissionChecks: [{name: mk, state: Pending, message: 'The workload got reservation on "east"'}]})");
  EXPECT_EQ(scene.state("starting"), "Starting");
  EXPECT_EQ(scene.state("unplaced"), "Stray");
  EXPECT_EQ(scene.verdict("unplaced").evidence, "1 pod Unschedulable");
  EXPECT_EQ(scene.state("booting"), "Provisioning");
  EXPECT_EQ(scene.verdict("booting").since, kSceneTime - 2h);
  EXPECT_EQ(scene.state("away"), "Remote");
  EXPECT_EQ(scene.verdict("away-of-old").evidence, "Its pods are in the cluster east");
}

TEST(Strays, AJobBetweenRetriesIsNoneEvenWithNoGrace) {
  Scene scene;
  scene.tolerances.grace = 0s;
  scene.admittedJob("flaky");
  // After seven failures the Job controller waits ten minutes.
  for (int i = 0; i < 7; ++i)
    scene.pod(fmt::format("flaky-{}", i)).ownedBy("Job", "flaky").ended("Failed", "9m");
  scene.workload("drained").ownedBy("Job", "drained").admitted();
  scene.object("Job", "drained")
      .with(fmt::format("{{status: {{failed: 3}}, metadata: {{managedFields: [{{subresource: "
                        "status, time: '{}'}}]}}}}",
                        ago("30s")));
  EXPECT_EQ(scene.state("flaky"), "Starting");
  EXPECT_EQ(scene.state("drained"), "Starting");
  scene.now += 61s;
  EXPECT_EQ(scene.state("flaky"), "Stray");
  EXPECT_EQ(scene.state("drained"), "Stray");
}

TEST(Strays, TheGraceCountsFromTheLastSignOfLife) {
  Scene scene;
  scene.admittedJob("replaced");
  scene.pod("replaced-1").ownedBy("Job", "replaced").pending("10s");
  scene.admittedJob("just-lost").condition("PodsReady", false, "10s");
  scene.admittedJob("just-done");
  scene.pod("just-done-0").ownedBy("Job", "just-done").ended("Succeeded", "1s");
  for (const char* name : {"replaced", "just-lost", "just-done"})
    EXPECT_EQ(scene.state(name), "Starting") << name;
}

TEST(Strays, ThePhaseRunningIsNotEnough) {
  Scene scene;
  for (const char* name : {"terminating", "crashing", "sidecar-left", "lost"})
    scene.workload(name).admitted();
  scene.pod("a").under("terminating").with(deletedUntil(-1h));
  scene.pod("b")
      .under("crashing")
      .with(fmt::format(R"(
    status:
      containerStatuses:
      - name: main
        state: {{waiting: {{reason: CrashLoopBackOff, message: back-off 5m0s restarting failed container}}}}
        lastState: {{terminated: {{finishedAt: '{}'}}}})",
                        ago("10s")));
  scene.pod("c")
      .under("sidecar-left")
      .with(
          "status: {containerStatuses: [{name: main, state: {terminated: {reason: Completed}}}, "
          "{name: proxy, state: {running: {}}}]}");
  scene.pod("d").under("lost").with("spec: {nodeName: node-2}");
  scene.node("node-1", true);
  scene.node("node-2", false);
  std::vector<std::string> found;
  for (const Verdict& verdict : scene.audit().workloads) {
    EXPECT_EQ(verdict.state, State::Stray) << verdict.evidence;
    found.push_back(verdict.evidence.substr(0, verdict.evidence.find(';')));
  }
  EXPECT_THAT(found,
              testing::UnorderedElementsAre("1 pod Terminating", "1 pod CrashLoopBackOff",
                                            "1 pod Completed", "1 pod on the dead node node-2"));
}

TEST(Strays, AnInitContainerThatWorksOnGpusRuns) {
  Scene scene;
  scene.workload("warm-up").admitted();
  Prop& pod = scene.pod("a").under("warm-up");
  pod.with("status: {phase: Pending, containerStatuses: null}");
  pod.with("status: {initContainerStatuses: [{name: init, state: {running: {}}}]}");
  pod.with("spec: {initContainers: [{name: init}]}");
  EXPECT_EQ(scene.state("warm-up"), "Stray");
  pod.with("spec: {initContainers: [{name: init, resources: {limits: {nvidia.com/gpu: 1}}}]}");
  EXPECT_EQ(scene.state("warm-up"), "Running");
}

TEST(Strays, AHeadWithoutItsWorkersIsPartial) {
  Scene scene;
  scene.workload("ray", 2).admitted();
  scene.pod("head", 0).under("ray");
  EXPECT_EQ(scene.state("ray"), "Partial");
  EXPECT_EQ(scene.verdict("ray").running, gpus(0));
}

TEST(Strays, ThereIsNoVerdictOnPartialData) {
  Scene scene;
  scene.workload("set").ownedBy("JobSet", "set").admitted();
  scene.pod("set-0").ownedBy("Job", "unread");
  scene.workload("ray").ownedBy("RayJob", "ray").admitted();
  scene.workload("next");
  EXPECT_EQ(scene.state("set"), "Unknown");
  EXPECT_THAT(scene.unqueued(), IsEmpty());
  EXPECT_EQ(scene.state("ray"), "Stray") << "no RayJob runs its GPUs in a Job";
  EXPECT_EQ(scene.verdict("ray").owner, OwnerState::Unchecked);
  EXPECT_EQ(unreadOwnerKinds(scene.evidence).size(), 3U);

  scene.admittedJob("damaged").with("spec: {priority: high}");
  EXPECT_EQ(scene.state("damaged"), "Unknown");

  scene.podsRead = false;
  EXPECT_EQ(scene.state("ray"), "Unknown");
  EXPECT_EQ(scene.verdict("ray").held, gpus(1));
  EXPECT_EQ(scene.state("next"), "Waiting");
  EXPECT_FALSE(scene.audit().totals.at(kGpu).running);
}

TEST(Strays, ACycleOfOwnersEnds) {
  Scene scene;
  scene.object("Job", "a").ownedBy("Job", "b");
  scene.object("Job", "b").ownedBy("Job", "a");
  scene.pod("loose").ownedBy("Job", "a");
  scene.pod("done").ended("Succeeded", "1h");
  scene.pod("no-gpu", 0);
  EXPECT_THAT(scene.unqueued(), ElementsAre("loose"));
}

TEST(Waiting, IsFoundByStateWhateverTheReason) {
  for (const char* reason : {"Pending", "Inadmissible", "Waiting", "AdmissionGated", "OnHold",
                             "WaitingForQuota", "ExceedsMaxQuota"}) {
    Scene scene;
    scene.workload("next").condition("QuotaReserved", false, "1m", reason, "why");
    const Verdict& verdict = scene.verdict("next");
    EXPECT_EQ(verdict.state, State::Waiting);
    EXPECT_EQ(verdict.workload->reason, reason);
    EXPECT_EQ(verdict.since, kSceneTime - 720h);
  }
  Scene scene;
  scene.workload("new");
  scene.workload("paused")
      .with("spec: {active: false}")
      .condition("QuotaReserved", false, "1m", "Pending");
  EXPECT_EQ(scene.verdict("new").workload->reason, "Unevaluated");
  EXPECT_EQ(scene.state("paused"), "Inactive");
}

TEST(Evicted, IsReportedOnlyWhileQuotaIsHeldPastThePodsGrace) {
  Scene scene;
  scene.workload("requeued")
      .condition("Evicted", true, "1h", "Preempted")
      .condition("QuotaReserved", false, "1h", "Pending")
      .condition("Requeued", true, "50m");
  scene.admittedJob("paused")
      .with("spec: {active: false}")
      .condition("Evicted", true, "1h", "Deactivated");
  scene.admittedJob("fresh").condition("Evicted", true, "1m", "Preempted");
  scene.admittedJob("saving").condition("Evicted", true, "1h", "Preempted");
  scene.pod("saving-0").ownedBy("Job", "saving").with(deletedUntil(1h));
  scene.admittedJob("deaf")
      .condition("Evicted", true, "1h", "Preempted", "To make room")
      .condition("Preempted", true, "1h", "InClusterQueue", "Other words");
  scene.pod("deaf-0").ownedBy("Job", "deaf");

  EXPECT_EQ(scene.state("requeued"), "Waiting");
  EXPECT_EQ(scene.verdict("requeued").since, kSceneTime - 50min);
  EXPECT_EQ(scene.state("paused"), "Inactive");
  EXPECT_EQ(scene.verdict("paused").held, gpus(0));
  EXPECT_EQ(scene.state("fresh"), "Evicting");
  EXPECT_EQ(scene.state("saving"), "Evicting");
  EXPECT_EQ(scene.state("deaf"), "EvictedHolding");
  EXPECT_EQ(scene.verdict("deaf").evidence, "To make room; 1 pod Running");
  EXPECT_EQ(scene.audit().workloads.size(), 5U);
}

// kubernetes-sigs/kueue#13413
TEST(PublicReports, InvalidRayJobsHoldGpusForWeeks) {
  Scene scene;
  scene.object("RayJob", "invalid");
  scene.workload("invalid", 18).ownedBy("RayJob", "invalid").admitted("624h");
  EXPECT_EQ(scene.verdict("invalid").since, kSceneTime - 624h);
  EXPECT_EQ(scene.audit().tally.stray, gpus(18));
}

// kubernetes-sigs/kueue#14811
TEST(PublicReports, AnEvictedJobSetClaimsAnActiveChild) {
  Scene scene;
  scene.object("JobSet", "set")
      .with("{spec: {suspend: true}, status: {replicatedJobsStatus: [{active: 1}]}}");
  scene.workload("set", 8)
      .ownedBy("JobSet", "set")
      .admitted("9h")
      .condition("Evicted", true, "5h", "Preempted");
  EXPECT_EQ(scene.state("set"), "EvictedHolding");
  EXPECT_EQ(scene.verdict("set").evidence, "no pods");
}

// kubernetes-sigs/kueue#12232 and #16043
TEST(PublicReports, AStatefulSetIsScaledToZero) {
  Scene scene;
  scene.workload("kept").ownedBy("StatefulSet", "kept").admitted();
  scene.workload("released")
      .ownedBy("StatefulSet", "released")
      .condition("QuotaReserved", false, "1h", "OnHold");
  scene.pod("released-0").ownedBy("StatefulSet", "released");
  EXPECT_EQ(scene.state("kept"), "Stray");
  EXPECT_EQ(scene.verdict("released").held, gpus(0));
  EXPECT_THAT(scene.unqueued(), ElementsAre("released-0"));
}

// kubernetes-sigs/kueue#1789 and #12820
TEST(PublicReports, AJobIsDeletedAndItsPodsAreOrphaned) {
  Scene scene;
  Prop& workload = scene.workload("orphan").admitted().with(
      "metadata: {labels: {kueue.x-k8s.io/job-uid: gone}}");
  scene.pod("survivor").with("metadata: {labels: {batch.kubernetes.io/controller-uid: gone}}");
  EXPECT_EQ(scene.state("orphan"), "Running");
  EXPECT_EQ(scene.verdict("orphan").owner, OwnerState::Gone);

  workload.condition("Finished", true, "1m", "OwnerNotFound");
  EXPECT_EQ(scene.verdict("orphan").held, gpus(1)) << "muster keeps the finalizer, and the charge";
  EXPECT_THAT(scene.verdict("orphan").evidence, HasSubstr("1 pod Running"));

  workload.with("metadata: {finalizers: null}");
  EXPECT_EQ(scene.verdict("orphan").held, gpus(0));
  EXPECT_EQ(scene.audit().unqueuedPods.at(0).evidence, "its Workload orphan is Finished");
}

// kubernetes-sigs/kueue#6757
TEST(PublicReports, PodsOnADeadNodeStayTerminating) {
  Scene scene;
  scene.node("node-1", false);
  scene.admittedJob("train").condition("Evicted", true, "1h", "Preempted");
  scene.pod("train-0").ownedBy("Job", "train").with(deletedUntil(-50min));
  EXPECT_EQ(scene.state("train"), "EvictedHolding");
  EXPECT_THAT(scene.verdict("train").evidence,
              HasSubstr("pod train-0 is stuck on the dead node node-1"));
}

// kubeflow/kubeflow#6920
TEST(PublicReports, AnUnusedNotebookIsIdleOnlyIfEverySignalAgrees) {
  const GpuPeaks quiet{.name = "GPU 0", .watts = 60, .watched = true};
  const auto changed = [&](const auto& change) {
    GpuPeaks gpu = quiet;
    change(gpu);
    return std::vector{quiet, gpu};
  };
  const std::vector<std::pair<std::vector<GpuPeaks>, std::string>> cases = {
      {{quiet, quiet}, "every GPU stayed below 1% for 30m"},
      {changed([](GpuPeaks& gpu) { gpu.watts.reset(); }), "every GPU stayed below"},
      {changed([](GpuPeaks& gpu) { gpu.activity = 3; }), ""},
      {changed([](GpuPeaks& gpu) { gpu.watts = 380; }),
       "use unknown: GPU 0 shows no activity but drew 380 W"},
      {changed([](GpuPeaks& gpu) { gpu.watts = 0; }), "use unknown: GPU 0 reads 0 W"},
      {changed([](GpuPeaks& gpu) { gpu.watched = false; }), "use unknown: GPU 0 has gaps"},
      {changed([](GpuPeaks& gpu) { gpu = {.slice = true, .watched = true}; }),
       "use unknown:  has no power"},
      {changed([](GpuPeaks& gpu) { gpu = {.activity = 50, .shared = true}; }),
       "use unknown:  is active, perhaps"},
      {{quiet}, "use unknown: 1 of the GPUs of pod notebook-0 have no metrics"}};
  for (const auto& [peaks, evidence] : cases) {
    Scene scene;
    scene.workload("notebook", 1, 2).ownedBy("StatefulSet", "notebook").admitted();
    scene.pod("notebook-0", 2).ownedBy("StatefulSet", "notebook");
    scene.activity = std::make_shared<Activity>(Activity{30min, {{{"team", "notebook-0"}, peaks}}});
    EXPECT_EQ(scene.state("notebook"), evidence.starts_with("every") ? "Idle" : "Running")
        << evidence;
    EXPECT_THAT(scene.verdict("notebook").evidence, testing::StartsWith(evidence));
    EXPECT_EQ(scene.audit().totals.at(kGpu).busy, evidence.empty() ? 1 : 0);
  }
}

TEST(Idle, SparesYoungPodsAndThoseWithoutMetricsOrUnderDoubt) {
  Scene scene;
  scene.activity = std::make_shared<Activity>(Activity{30min});
  for (const std::string name : {"young", "silent", "quiet"}) {
    scene.workload(name).admitted();
    scene.pod(name).under(name).with(
        fmt::format("metadata: {{creationTimestamp: '{}'}}", ago(name == "young" ? "29m" : "31m")));
    if (name != "silent") scene.activity->byPod[{"team", name}] = {{.watts = 60, .watched = true}};
  }
  EXPECT_EQ(scene.state("young"), "Running");
  EXPECT_EQ(scene.verdict("silent").evidence, "use unknown: pod silent has no GPU metrics");
  EXPECT_EQ(scene.state("quiet"), "Idle");
  scene.activity->doubt = "the exporter fails";
  EXPECT_EQ(scene.state("quiet"), "Running");
}

}  // namespace
}  // namespace muster::insight
