#include <gmock/gmock.h>

#include "jobs/gated/moves.h"
#include "jobs/gated/review.h"
#include "jobs/gated/standing.h"
#include "tests/api/objects.h"
#include "tests/jobs/job_builder.h"

namespace muster::test {
namespace {

namespace gated = jobs::gated;
using Do = gated::Move::Kind;
using Moves = std::vector<std::pair<std::string, Do>>;

constexpr const char* kUngated = R"({"spec": {"schedulingGates": null}})";
constexpr gated::Stage kAdmitted{.reserved = true, .admitted = true};
constexpr gated::Stage kEvicted{.reserved = true, .admitted = true, .evicted = true};

api::Config podConfig() {
  api::Config config = api::defaultConfig();
  config.integrations.frameworks = {"pod", "deployment"};
  return config;
}

// A member of a group of two as the webhook leaves it, with merge patches on top.
Json groupPod(const char* name, std::initializer_list<const char*> patches = {}) {
  Json pod = yaml(R"(
metadata:
  labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/pod-group-name: pair}
  annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}
spec: {containers: [{name: c, resources: {requests: {cpu: "1"}}}]})");
  for (const char* field : {"name", "uid"}) ensure(pod, "metadata", field) = name;
  gated::reviewPod(pod, nullptr, {podConfig()});
  for (const char* patch : patches) applyMergePatch(pod, json(patch));
  return pod;
}

// These pods, under the Workload that was made for the pods a and b.
gated::Group pairOf(const std::vector<Json>& pods, gated::Stage stage) {
  const auto groupOf = [](const std::vector<Json>& all) {
    gated::Group group{.id = {gated::Source::Group, {"", "pair"}},
                       .now = *parseTime("2026-01-01T00:00:00Z")};
    for (const Json& pod : all) {
      group.members.push_back(std::make_shared<gated::Member>(gated::readMember(pod)));
    }
    return group;
  };
  const Json sample = groupPod("a");
  const gated::Group first = groupOf({sample, groupPod("b")});
  gated::Group group = groupOf(pods);
  group.workload = std::make_shared<api::Workload>(api::read<api::Workload>(
      gated::newGroupWorkload(first, *blueprintOf(first), {&sample}, {}, podConfig())));
  group.stage = stage;
  return group;
}

Moves movesIn(const gated::Group& group, bool cleared) {
  Moves moves;
  for (const gated::Move& move : gated::movesOf(group, cleared)) {
    moves.emplace_back(move.member->metadata.key.name, move.kind);
  }
  return moves;
}

TEST(GatedPods, NothingIsUngatedThatTheLedgerHasNotCleared) {
  const gated::Group group = pairOf({groupPod("a"), groupPod("b")}, kAdmitted);
  EXPECT_EQ(movesIn(group, false), Moves());
  EXPECT_EQ(movesIn(group, true), (Moves{{"a", Do::Ungate}, {"b", Do::Ungate}}));
}

TEST(GatedPods, AReplacementWaitsUntilThePodBeforeItIsGoneOrPastItsGrace) {
  const auto withGraceUntil = [](const char* time) {
    Json stopping = groupPod("a", {kUngated, R"({"metadata": {"finalizers": null}})"});
    ensure(stopping, "metadata", "deletionTimestamp") = time;
    return movesIn(pairOf({stopping, groupPod("b", {kUngated}), groupPod("c")}, kAdmitted), true);
  };
  EXPECT_EQ(withGraceUntil("2026-01-01T00:00:01Z"), Moves());
  EXPECT_EQ(withGraceUntil("2026-01-01T00:00:00Z"), (Moves{{"c", Do::Ungate}}));
}

TEST(GatedPods, QuotaIsHeldUntilNoUngatingCanStillLand) {
  Json waiting = groupPod("b");
  const gated::Group half = pairOf({groupPod("a", {kUngated}), waiting}, kEvicted);
  EXPECT_EQ(movesIn(half, false), (Moves{{"a", Do::Stop}, {"b", Do::Fence}}));
  EXPECT_FALSE(standingOf(pairOf({waiting}, kEvicted), {}).vacated);
  ensure(waiting, "metadata", "annotations", "kueue.x-k8s.io/stopping") = half.fence();
  EXPECT_TRUE(standingOf(pairOf({waiting}, kEvicted), {}).vacated);
}

TEST(GatedPods, APodThatExitsWellBecauseItWasDeletedHasNotSucceeded) {
  const auto succeededAt = [](const char* time) {
    Json pod = groupPod("a", {kUngated, R"({"status": {"phase": "Succeeded"}, "metadata": {
      "deletionTimestamp": "2026-01-01T00:00:40Z", "deletionGracePeriodSeconds": 30}})"});
    Json& container =
        ensure(pod, "status", "containerStatuses").emplace_array().emplace_back(nullptr);
    ensure(container, "state", "terminated", "finishedAt") = time;
    return gated::readMember(pod).succeeded;
  };
  EXPECT_TRUE(succeededAt("2026-01-01T00:00:09Z"));
  EXPECT_FALSE(succeededAt("2026-01-01T00:00:12Z"));
}

TEST(GatedPods, AGroupEndsEarlyOnlyIfAPodMayNotBeRetried) {
  const char* failed = R"({"status": {"phase": "Failed"}})";
  const char* final =
      R"({"metadata": {"annotations": {"kueue.x-k8s.io/retriable-in-group": "false"}}})";
  const auto ends = [](const std::vector<Json>& pods) {
    return standingOf(pairOf(pods, kAdmitted), {}).ending.has_value();
  };
  EXPECT_FALSE(ends({groupPod("a", {kUngated, failed}), groupPod("b", {kUngated, failed})}));
  EXPECT_FALSE(ends({groupPod("a", {kUngated, failed, final}), groupPod("b", {kUngated})}));
  EXPECT_TRUE(ends({groupPod("a", {kUngated, failed, final}), groupPod("b", {kUngated, failed})}));
}

TEST(GatedPods, APodThatNeverPassedTheWebhookIsNotStopped) {
  const char* unreviewed = R"({"metadata": {"annotations": {"kueue.x-k8s.io/role-hash": null}}})";
  EXPECT_EQ(movesIn(pairOf({groupPod("a", {kUngated, unreviewed})}, {}), false), Moves());
}

TEST(GatedPods, AnElasticJobsGatedPodGoesOnceItIsOrphaned) {
  const char* owned = R"({"metadata": {"ownerReferences": [
    {"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "j", "controller": true}]}})";
  gated::Group group =
      pairOf({groupPod("a"), groupPod("b", {owned}), groupPod("c", {kUngated})}, kAdmitted);
  group.id.source = gated::Source::ElasticJob;
  EXPECT_EQ(movesIn(group, false), (Moves{{"a", Do::Discard}}));
}

TEST(GatedPods, AHandMadePodTakesAStatefulSetsPlaceOnlyAsItsOwnAndAtTheTemplatesCost) {
  api::Config config = podConfig();
  config.integrations.frameworks = {"statefulset"};
  Json set = yaml(R"(
metadata: {name: set, uid: set, labels: {kueue.x-k8s.io/queue-name: main}}
spec: {template: {spec: {containers: [{name: c, resources: {limits: {cpu: "1"}}}]}}})");
  gated::reviewParent(gated::kStatefulSet, set, nullptr, {config});
  gated::Group group{
      .id = {gated::Source::StatefulSet, {"", "set"}},
      .parent = std::make_shared<gated::Parent>(gated::readParent(gated::kStatefulSet, set)),
      .parentQueued = true,
      .stage = kAdmitted};
  group.workload = std::make_shared<api::Workload>(api::read<api::Workload>(
      gated::newGroupWorkload(group, *blueprintOf(group), {&set}, {}, config)));
  const auto ungates = [&](const char* user, const char* containers, const char* owner = "set") {
    Json pod = at(set, "spec", "template");
    applyMergePatch(pod, yaml(R"(
metadata:
  name: set-0
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels: {statefulset.kubernetes.io/pod-name: set-0}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: set, uid: set, controller: true}])"));
    ensure(pod, "spec", "containers") = yaml(containers);
    ensure(ensure(pod, "metadata", "ownerReferences").as_array().front(), "uid") = owner;
    gated::reviewPod(pod, nullptr, {.config = config, .user = user});
    group.members = {std::make_shared<gated::Member>(gated::readMember(pod))};
    group.strangers.clear();
    group.setStrangersAside();
    return movesIn(group, true) == Moves{{"set-0", Do::Ungate}};
  };
  const char* controller = "system:serviceaccount:kube-system:statefulset-controller";
  const char* injected = "[{resources: {limits: {cpu: 1}}}, {resources: {requests: {cpu: 1}}}]";
  EXPECT_TRUE(ungates("ada", "[{resources: {limits: {cpu: 1}, requests: {cpu: 1}}}]"));
  EXPECT_FALSE(ungates("ada", "[{resources: {limits: {cpu: 64}}}]"));
  EXPECT_FALSE(ungates("ada", injected));
  EXPECT_FALSE(ungates("ada", "[{resources: {limits: {cpu: 1}}}]", "another"));
  EXPECT_EQ(movesIn(group, true), (Moves{{"set-0", Do::ReportStranger}}));
  EXPECT_TRUE(ungates(controller, injected));
  EXPECT_FALSE(ungates(controller, "[{resources: {limits: {cpu: 1, nvidia.com/gpu: 1}}}]"));

  // A partition makes the controller build a pod from a costlier revision.
  const Json admitted = set;
  ensure(set, "spec", "template", "spec", "containers") = yaml(injected);
  gated::reviewParent(gated::kStatefulSet, set, &admitted, {config});
  EXPECT_FALSE(ungates(controller, injected));
  set = patched(admitted,
                "spec: {template: {metadata: {annotations: {muster.dev/template-cost: null}}}}");
  EXPECT_FALSE(ungates(controller, injected));
  // One that an earlier muster marked is not rolled out for the sake of the new mark.
  const Json earlier = set;
  gated::reviewParent(gated::kStatefulSet, set, &earlier, {config});
  EXPECT_EQ(set, earlier);
}

TEST(GatedPods, AnEditThatCannotReachAStatefulSetsPodsQueuesItAgain) {
  const Json set = yaml(R"(
metadata: {name: set, uid: set, labels: {kueue.x-k8s.io/queue-name: main}}
spec: {replicas: 8, template: {spec: {containers: [{resources: {limits: {cpu: "1"}}}]}}})");
  const auto groupOf = [](const Json& parent) {
    return gated::Group{
        .id = {gated::Source::StatefulSet, {"", "set"}},
        .parent = std::make_shared<gated::Parent>(gated::readParent(gated::kStatefulSet, parent)),
        .parentQueued = true};
  };
  const Json stored =
      gated::newGroupWorkload(groupOf(set), *blueprintOf(groupOf(set)), {&set}, {}, podConfig());
  const auto requeues = [&](const char* edit, gated::Stage stage, const char* status = "{}") {
    gated::Group group = groupOf(patched(set, edit));
    group.workload =
        std::make_shared<api::Workload>(api::read<api::Workload>(patched(stored, status)));
    group.stage = stage;
    return gated::standingOf(group, blueprintOf(group)).unwanted;
  };
  const char* smaller = "spec: {replicas: 2}";
  const char* elsewhere = "spec: {template: {spec: {nodeSelector: {pool: other}}}}";
  const char* remote = "status: {clusterName: east}";
  EXPECT_FALSE(requeues(smaller, kAdmitted));
  EXPECT_FALSE(requeues(elsewhere, kAdmitted));
  EXPECT_FALSE(requeues("{}", kAdmitted, remote));
  EXPECT_TRUE(requeues(smaller, kAdmitted, remote));
  // Its checks are at work on what it asked for before.
  EXPECT_FALSE(requeues("{}", {.reserved = true}));
  EXPECT_TRUE(requeues(smaller, {.reserved = true}));
  EXPECT_TRUE(requeues(elsewhere, {.reserved = true}));
}

TEST(GatedPods, ThePodThatCleansUpAfterAnElasticRayClusterIsNotGated) {
  const auto isGated = [](const char* nodeType, const char* podSet) {
    Json pod = yaml(R"(
metadata:
  labels: {kueue.x-k8s.io/managed: "true"}
  annotations: {kueue.x-k8s.io/workload-slice-name: first}
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: j, controller: true}])");
    ensure(pod, "metadata", "labels", "ray.io/node-type") = nodeType;
    ensure(pod, "metadata", "labels", "kueue.x-k8s.io/podset") = podSet;
    gated::reviewPod(pod, nullptr, {podConfig()});
    return gated::readMember(pod).gated;
  };
  EXPECT_FALSE(isGated("redis-cleanup", "head"));
  EXPECT_TRUE(isGated("redis-cleanup", "main"));
  EXPECT_TRUE(isGated("head", "head"));
}

TEST(GatedPods, ADeploymentsMarksComeAndGoWithItsQueue) {
  const api::Config config = podConfig();
  const Json plain = yaml(R"(
metadata: {labels: {app: a}}
spec: {template: {metadata: {labels: {app: a}, annotations: {}}, spec: {containers: [{name: c}]}}})");
  Json queued = plain;
  ensure(queued, "metadata", "labels", "kueue.x-k8s.io/queue-name") = "main";
  gated::reviewParent(gated::kDeployment, queued, &plain, {config});
  Json pod = at(queued, "spec", "template");
  gated::reviewPod(pod, nullptr, {config});
  EXPECT_TRUE(gated::readMember(pod).gated);
  EXPECT_THAT(gated::readMember(pod).metadata.finalizers, testing::IsEmpty());

  Json freed = queued;
  ensure(freed, "metadata") = at(plain, "metadata");
  gated::reviewParent(gated::kDeployment, freed, &queued, {config});
  EXPECT_EQ(freed, plain);
  ensure(queued, "status", "readyReplicas") = 1;
  EXPECT_THAT(gated::reviewParent(gated::kDeployment, freed, &queued, {config}).refusals,
              testing::ElementsAre(testing::HasSubstr("cannot change while")));
}

}  // namespace
}  // namespace muster::test
