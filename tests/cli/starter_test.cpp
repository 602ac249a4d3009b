#include "cli/daily/starter.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "api/review.h"
#include "tests/api/objects.h"

namespace muster::cli {
namespace {

api::Node starterNode(std::string_view labels, std::string_view resources,
                      std::string_view taints = "") {
  return api::readNode(test::yaml(fmt::format(
      "{{metadata: {{labels: {{kubernetes.io/hostname: a, {0}}}}}, spec: {{taints: [{2}]}}, "
      "status: {{capacity: {{pods: 110, {1}}}, allocatable: {{pods: 110, {1}}}}}}}",
      labels, resources, taints)));
}

TEST(Starter, GivesEachModelAFlavorAndAllThatTheNodesOffer) {
  const char* h100 =
      "nvidia.com/gpu.product: NVIDIA_H100, example.com/rack: r, example.com/block: b";
  const char* guard = "{key: nvidia.com/gpu, value: present, effect: NoSchedule}";
  const std::vector nodes{
      starterNode(h100, "cpu: 64, nvidia.com/gpu: 8", guard),
      starterNode(h100, "cpu: 64, nvidia.com/gpu: 8", guard),
      starterNode("", "cpu: 1500m, amd.com/gpu: 4", "{key: spot, effect: NoSchedule}"),
      starterNode("", "cpu: 4"),
      starterNode("", "cpu: 99",
                  "{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}")};
  const auto objects = starterObjects(nodes, gpu::Accelerators(), {"main", {"a", "b"}});
  std::map<std::string, Json> specs;
  for (Json object : *objects) {
    specs[fmt::format("{} {}", asText(at(object, "kind")),
                      asText(at(object, "metadata", "name")))] = at(object, "spec");
    api::applyDefaults(object, api::Change::Create, api::defaultConfig());
    for (const auto& error : api::validate(object, Json(), api::Change::Create).errors)
      ADD_FAILURE() << error.text();
  }
  EXPECT_EQ(objects->size(), 7U);
  EXPECT_EQ(specs["Topology network"],
            test::yaml("levels: [{nodeLabel: example.com/block}, {nodeLabel: example.com/rack}, "
                       "{nodeLabel: kubernetes.io/hostname}]"));
  EXPECT_EQ(
      specs["ResourceFlavor nvidia-h100"],
      test::yaml("{nodeLabels: {nvidia.com/gpu.product: NVIDIA_H100}, topologyName: network, "
                 "tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]}"));
  EXPECT_EQ(specs["ResourceFlavor amd-com-gpu"],
            test::yaml("nodeTaints: [{key: spot, value: '', effect: NoSchedule}]"));
  std::string quotas;
  for (const Json& flavor :
       items(at(items(at(specs["ClusterQueue main"], "resourceGroups")).at(0), "flavors"))) {
    quotas += fmt::format("{}:", asText(at(flavor, "name")));
    for (const Json& quota : items(at(flavor, "resources")))
      quotas += fmt::format("{} ", asText(at(quota, "nominalQuota")));
  }
  EXPECT_EQ(quotas, "cpu:0 4 0 amd-com-gpu:4 1500m 0 nvidia-h100:0 128 16 ");
  EXPECT_FALSE(starterObjects({&nodes.back(), 1}, gpu::Accelerators(), {"main"}));
}

}  // namespace
}  // namespace muster::cli
