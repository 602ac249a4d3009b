#include "api/pod_view.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "api/disruption_budget.h"
#include "tests/support/room.h"

namespace muster::api {
namespace {

ClusterPod podWith(std::string_view more) {
  Json pod = test::podJson("cpu=1", "app=a", "");
  ensure(pod, "metadata", "name") = "p";
  return readClusterPod(test::merged(std::move(pod), more));
}

TEST(PodView, PodsOfOneKindShareOneView) {
  const auto daemon = [](const char* node) {
    return podWith(fmt::format(
        "metadata: {{name: {0}, ownerReferences: [{{kind: DaemonSet, controller: true}}]}}, "
        "spec: {{nodeName: {0}, affinity: {{nodeAffinity: "
        "{{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{{matchFields: "
        "[{{key: metadata.name, operator: In, values: [{0}]}}]}}]}}}}}}}}",
        node));
  };
  const ClusterPod first = podWith("spec: {nodeName: n1}");
  EXPECT_EQ(first.view, podWith("metadata: {name: q}, spec: {nodeName: n2}").view);
  EXPECT_EQ(daemon("n1").view, daemon("n2").view);
  const ClusterPod indexed = podWith("metadata: {labels: {index: '1'}}");
  EXPECT_NE(indexed.view, first.view);
  EXPECT_EQ(indexed.view->shape, first.view->shape);
  EXPECT_EQ(indexed.view->constraints, first.view->constraints);
}

TEST(PodView, WhatCannotBeEvaluatedIsNamed) {
  const std::pair<const char*, const char*> rows[] = {
      {"schedulerName: default-scheduler, volumes: [{name: v, emptyDir: {}}]", ""},
      {"schedulerName: volcano", "uses the scheduler volcano"},
      {"resourceClaims: [{name: gpu}]", "uses resource claims"},
      {"nodeName: n1", "sets nodeName"},
      {"volumes: [{name: v, ephemeral: {}}]",
       "has the ephemeral volume v, whose claims do not exist yet"},
      {"volumes: [{name: v, rbd: {}}]", "has the inline rbd volume v"},
      {"tolerations: 3", "cannot be read: spec.tolerations: must be a list"},
  };
  for (const auto& [spec, unknown] : rows) {
    EXPECT_EQ(test::podView("cpu=1", "", spec)->constraints->unknown, unknown) << spec;
  }
}

TEST(PodView, HostPortsAreThoseThatStayOpen) {
  const auto view = test::podView(
      "", "",
      "hostNetwork: true, containers: [{ports: [{containerPort: 80, hostIP: 0.0.0.0}]}], "
      "initContainers: [{ports: [{containerPort: 1}]}, "
      "{restartPolicy: Always, ports: [{hostPort: 53, protocol: UDP, hostIP: 10.0.0.1}]}]");
  EXPECT_THAT(view->constraints->hostPorts,
              testing::ElementsAre(HostPort{"10.0.0.1", "UDP", 53}, HostPort{"", "TCP", 80}));
}

TEST(PodView, AContainerThatIsBeingShrunkKeepsWhatItHas) {
  const auto cpuWhileItHas = [](const char* has) {
    const ClusterPod pod = podWith(fmt::format(
        "status: {{containerStatuses: [{{resources: {{requests: {{cpu: '{}'}}}}}}]}}", has));
    return pod.view->shape->containers.at(0).resources.requests.at("cpu").text();
  };
  EXPECT_EQ(cpuWhileItHas("3"), "3");
  EXPECT_EQ(cpuWhileItHas("500m"), "1");
}

TEST(PodView, APodNamesItsRequestAndItsClaims) {
  for (const char* prefix : {"autoscaling.x-k8s.io", "cluster-autoscaler.kubernetes.io"}) {
    const auto more =
        "metadata: {annotations: {" + std::string(prefix) + "/consume-provisioning-request: r}}";
    EXPECT_EQ(podWith(more).request, "r");
  }
  const ClusterPod pod = podWith(
      "spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, "
      "{name: b, ephemeral: {}}]}");
  EXPECT_THAT(pod.view->claims, testing::ElementsAre("data", "p-b"));
}

TEST(PodView, OnlyChangesThatMatterDiffer) {
  const ClusterPod pending = podWith("");
  EXPECT_FALSE(differsForScheduling(pending, podWith("status: {phase: Running}")));
  EXPECT_TRUE(differsForScheduling(pending, podWith("spec: {nodeName: n1}")));
  const auto node = test::readyNode("n1", "cpu=1");
  EXPECT_FALSE(differsForScheduling(
      *node, *test::readyNode("n1", "cpu=1", "", "metadata: {resourceVersion: '9'}")));
  EXPECT_TRUE(differsForScheduling(*node, *test::readyNode("n1", "cpu=1,gpu=1")));
}

TEST(DisruptionBudget, AStaleStatusAllowsNothing) {
  const auto allowed = [](int observed) {
    return readPodDisruptionBudget(
               test::flow(fmt::format("metadata: {{generation: 2}}, status: "
                                      "{{observedGeneration: {}, disruptionsAllowed: 3}}",
                                      observed)))
        .disruptionsAllowed;
  };
  EXPECT_EQ(allowed(2), 3);
  EXPECT_EQ(allowed(1), 0);
}

}  // namespace
}  // namespace muster::api
