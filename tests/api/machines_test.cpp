#include "api/machines.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "api/config.h"
#include "base/yaml.h"

namespace muster::api {
namespace {

Json machineYaml(std::string_view text) {
  return parseYaml(text)->front().value;
}

std::string amountsOf(const ResourceList& capacity) {
  std::string text;
  for (const auto& [name, amount] : capacity) text += name + "=" + amount.text() + " ";
  return text;
}

TEST(MachineGroups, OfOpenShiftPreferTheSharedAnnotationsToTheirOwn) {
  const MachineGroup group = readMachineGroup(machineYaml(R"(
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  annotations:
    machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "12"
    machine.openshift.io/vCPU: "4"
    machine.openshift.io/memoryMb: "16384"
    machine.openshift.io/GPU: "1"
    machine.openshift.io/autoscaling-options-maxnodeprovisiontime: 20m
    capacity.cluster-autoscaler.kubernetes.io/cpu: "8"
    capacity.cluster-autoscaler.kubernetes.io/labels: a=new,kubernetes.io/arch=arm64
    capacity.cluster-autoscaler.kubernetes.io/taints: gpu=new:NoSchedule
spec:
  replicas: 2
  template:
    spec:
      metadata: {labels: {a: old, b: c}}
      taints: [{key: gpu, value: old, effect: NoSchedule}]
)"));
  EXPECT_EQ(group.problem, "");
  EXPECT_EQ(std::tuple(group.replicas, group.minSize, group.maxSize), std::tuple(2, 0, 12));
  EXPECT_EQ(amountsOf(group.capacity), "cpu=8 memory=16Gi nvidia.com/gpu=1 ");
  EXPECT_EQ(group.nodeLabels,
            (StringMap{{"a", "new"}, {"b", "c"}, {"kubernetes.io/arch", "arm64"}}));
  EXPECT_THAT(group.nodeTaints, testing::ElementsAre(Taint{"gpu", "new", "NoSchedule"}));
  EXPECT_EQ(group.options.maxNodeProvisionTime, std::chrono::minutes(20));
}

TEST(MachineGroups, OfClusterApiReadAlikeInBothVersions) {
  for (const char* reference :
       {"apiVersion: infra.example.com/v1beta1", "apiGroup: infra.example.com"}) {
    const MachineGroup group = readMachineGroup(machineYaml(fmt::format(R"(
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {{namespace: fleet}}
spec:
  replicas: 0
  template:
    metadata: {{labels: {{node-role.kubernetes.io/gpu: "", evilnode.cluster.x-k8s.io/a: b, c: d}}}}
    spec:
      infrastructureRef: {{kind: AWSMachineTemplate, name: p5, {}}}
)",
                                                                        reference)));
    EXPECT_EQ(group.nodeLabels, (StringMap{{"node-role.kubernetes.io/gpu", ""}}));
    ASSERT_TRUE(group.infrastructure);
    EXPECT_EQ(group.infrastructure->resource.plural + "." + group.infrastructure->resource.group,
              "awsmachinetemplates.infra.example.com");
    EXPECT_EQ(group.infrastructure->key, (Key{"fleet", "p5"}));
  }
}

TEST(MachineGroups, SayWhatKeepsThemFromScaling) {
  const auto read = [](const std::string& fields) {
    return readMachineGroup(machineYaml(
        "{apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, " + fields + "}"));
  };
  const auto problemOf = [&](const std::string& annotation) {
    return read("spec: {replicas: 1}, metadata: {annotations: {" + annotation + "}}").problem;
  };
  for (const char* annotation :
       {"cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '-1'",
        "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '99999999999'",
        "cluster.x-k8s.io/autoscaling-options-scaledownutilizationthreshold: 'nan'",
        "cluster.x-k8s.io/autoscaling-options-scaledownunneededtime: soon",
        "capacity.cluster-autoscaler.kubernetes.io/memory: lots",
        "capacity.cluster-autoscaler.kubernetes.io/gpu-count: '8'",
        "capacity.cluster-autoscaler.kubernetes.io/labels: 'a b'",
        "capacity.cluster-autoscaler.kubernetes.io/taints: a=b"}) {
    EXPECT_THAT(problemOf(annotation), testing::StartsWith("the annotation")) << annotation;
  }
  EXPECT_THAT(read("spec: {}").problem, testing::HasSubstr("spec.replicas"));
  EXPECT_TRUE(read("metadata: {annotations: {cluster.x-k8s.io/paused: ''}}").excluded);
  EXPECT_TRUE(read("spec: {authoritativeAPI: ClusterAPI}").excluded);
  EXPECT_TRUE(read("status: {authoritativeAPI: Migrating}").excluded);
  EXPECT_TRUE(read("status: {replicas: 3, updatedReplicas: 1}").rollingOut);
  EXPECT_TRUE(read("status: {conditions: [{type: RollingOut, status: 'True'}]}").rollingOut);
  EXPECT_FALSE(read("status: {replicas: 3, updatedReplicas: 3}").rollingOut);
}

TEST(Machines, ShowAFailureWhereverTheirVersionKeepsIt) {
  for (const std::string status :
       {"{phase: Failed, errorMessage: quota}", "{failureMessage: quota}",
        "{deprecated: {v1beta1: {failureMessage: quota}}}"}) {
    EXPECT_EQ(readMachine(machineYaml("status: " + status)).failure, "quota");
  }
  EXPECT_FALSE(readMachine(machineYaml("status: {phase: Provisioning}")).failure);
}

Result<Config> autoscalerConfig(const std::string& fields) {
  return loadConfig("apiVersion: muster.dev/v1alpha1\nkind: Settings\nautoscaler: " + fields, "f",
                    "");
}

TEST(AutoscalerSettings, YieldFieldByFieldToTheClusterAutoscaler) {
  const auto config = autoscalerConfig(
      "{mode: Full, policy: {resourceLimits: {maxNodesTotal: 9}, scaleDown: {unneededTime: 1m}}}");
  ASSERT_TRUE(config) << config.error().message;
  EXPECT_THAT(config->unsupported, testing::IsEmpty());
  ScalingPolicy policy = config->settings.autoscaler.policy;
  const FieldErrors errors = overlay(policy, readClusterAutoscaler(machineYaml(R"(
spec:
  logVerbosity: 4
  scaleDown: {enabled: true, unneededTime: 5m, utilizationThreshold: "0.4", delayAfterAdd: never}
)")));
  EXPECT_EQ(policy.resourceLimits.maxNodesTotal, 9);
  EXPECT_EQ(policy.scaleDown.unneededTime, std::chrono::minutes(5));
  EXPECT_EQ(policy.scaleDown.delayAfterAdd, std::chrono::minutes(10));
  EXPECT_DOUBLE_EQ(policy.scaleDown.utilizationThreshold, 0.4);
  EXPECT_THAT(errors, testing::ElementsAre(
                          testing::Field(&FieldError::path, "spec.scaleDown.delayAfterAdd"),
                          testing::Field(&FieldError::path, "spec.logVerbosity")));
}

TEST(AutoscalerSettings, ThatAreWrongNameTheField) {
  for (const auto& [fields, path] : std::vector<std::pair<std::string, std::string>>{
           {"{refusalTime: -1s}", "refusalTime"},
           {"{bookingTime: 0s}", "bookingTime"},
           {"{policy: {resourceLimits: {cores: {min: 9, max: 8}}}}", "policy.resourceLimits.cores"},
           {"{policy: {scaleDown: {utilizationThreshold: 2}}}",
            "policy.scaleDown.utilizationThreshold"},
           {"{otherAutoscalerLease: a/b/c}", "otherAutoscalerLease"},
           {"{clusterApi: {kubeconfig: /a}}", "clusterApi.clusterName"},
       }) {
    const auto config = autoscalerConfig(fields);
    ASSERT_FALSE(config) << fields;
    EXPECT_THAT(config.error().message, testing::StartsWith("f, line 3: autoscaler." + path + ":"));
  }
}

TEST(GroupPriorities, TakeTheHighestMatchAndReportWhatTheyCannotRead) {
  const auto read = [](const char* text) {
    Json configMap;
    ensure(configMap, "data", "priorities") = text;
    return readGroupPriorities(configMap);
  };
  const GroupPriorities priorities = read("50: [spot]\r\n-10:\r\n- .*gpu.*\r\n");
  EXPECT_EQ(priorities.of("MachineSet/a/gpu-spot"), 50);
  EXPECT_EQ(priorities.of("MachineSet/a/gpu"), -10);
  EXPECT_EQ(priorities.of("MachineSet/a/cpu"), std::nullopt);
  for (const char* text : {"", "high: [a]", "1: a", "1: ['(']"}) EXPECT_NE(read(text).problem, "");
}

}  // namespace
}  // namespace muster::api
