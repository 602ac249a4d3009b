#include "capacity/placeholders/pod.h"

#include <gmock/gmock.h>

#include "tests/support/json_literal.h"

namespace muster::capacity::placeholders {
namespace {

// For the first of the templates.
Json placeholderFor(const std::vector<const char*>& templates) {
  std::vector<api::PodViewPtr> pods;
  pods.reserve(templates.size());
  for (const char* each : templates) pods.push_back(api::readPodView(test::json(each), "team"));
  const api::ProvisioningRequest request{.metadata = {{"team", "train"}, {"u1"}}};
  return makePod(request, 0, schedulingFields(at(test::json(templates.front()), "spec")), pods, {});
}

TEST(PlaceholderPod, NeedsTheSameRoomAndHasNothingElseOfTheJob) {
  const Json pod = placeholderFor({R"({
    "metadata": {"labels": {"app": "train"}, "annotations": {"secret": "x"}},
    "spec": {
      "serviceAccountName": "secret", "priorityClassName": "secret", "hostNetwork": true,
      "nodeSelector": {"pool": "a"}, "tolerations": [{"operator": "Exists"}],
      "schedulingGates": [{"name": "secret"}],
      "volumes": [{"name": "secret", "hostPath": {"path": "/"}},
                  {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
      "initContainers": [{"image": "secret", "resources": {"requests": {"cpu": "5"}}}],
      "containers": [
        {"image": "secret", "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}},
        {"image": "secret", "ports": [{"containerPort": 80}],
         "resources": {"limits": {"nvidia.com/gpu": 8, "memory": "1Gi"}}}]}})"});
  EXPECT_THAT(serialize(pod), testing::Not(testing::HasSubstr("secret")));
  const Json& spec = at(pod, "spec");
  ASSERT_EQ(items(at(spec, "containers")).size(), 1U);
  const Json& pause = items(at(spec, "containers")).front();
  const Json room = test::json(R"({"cpu": "5", "memory": "2Gi", "nvidia.com/gpu": "8"})");
  EXPECT_EQ(at(pause, "resources", "requests"), room);
  EXPECT_EQ(at(pause, "resources", "limits"), room);
  EXPECT_EQ(at(items(at(pause, "ports")).at(0), "hostPort"), 80);
  EXPECT_EQ(at(spec, "nodeSelector", "pool"), "a");
  EXPECT_EQ(items(at(spec, "tolerations")).size(), 1U);
  EXPECT_EQ(items(at(spec, "volumes")).size(), 1U);
  EXPECT_EQ(at(spec, "hostNetwork"), nullptr);
  EXPECT_EQ(at(pod, "metadata", "labels", "app"), nullptr);
  const api::ClusterPod read = api::readClusterPod(pod);
  ASSERT_NE(requestOf(read), nullptr);
  EXPECT_EQ(requestOf(read)->text, "u1");
}

TEST(PlaceholderPod, TurnsRulesAboutTheGangIntoRulesAboutItsPlaceholders) {
  const Json pod = placeholderFor({R"({
    "metadata": {"labels": {"role": "worker"}},
    "spec": {"containers": [{}],
      "affinity": {
        "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
          {"topologyKey": "zone", "labelSelector": {"matchLabels": {"role": "head"}}},
          {"topologyKey": "zone", "labelSelector": {"matchLabels": {"role": "cache"}}}]},
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
          {"topologyKey": "host", "labelSelector": {"matchLabels": {"role": "worker"}}}]}},
      "topologySpreadConstraints": [
        {"topologyKey": "soft", "whenUnsatisfiable": "ScheduleAnyway"},
        {"topologyKey": "rack", "labelSelector": {"matchLabels": {"job-name": "train"}}}]}})",
                                   R"({"metadata": {"labels": {"role": "head"}}})"});
  const auto ofSet = [](const char* set) {
    return LabelSelector{{{"muster.dev/placeholder", "u1"}},
                         {{"muster.dev/placeholder-set", "In", {set}}}};
  };
  const auto ofRole = [](const char* role) { return LabelSelector{{{"role", role}}}; };
  const auto selectorsIn = [](const auto& rules) {
    std::vector<LabelSelector> selectors;
    selectors.reserve(rules.size());
    for (const auto& rule : rules) selectors.push_back(rule.labelSelector.value());
    return selectors;
  };
  const auto rules = api::readClusterPod(pod).view->constraints;
  EXPECT_THAT(selectorsIn(rules->affinity), testing::ElementsAre(ofSet("1"), ofRole("cache")));
  EXPECT_THAT(selectorsIn(rules->antiAffinity), testing::ElementsAre(ofRole("worker"), ofSet("0")));
  EXPECT_THAT(selectorsIn(rules->spread), testing::ElementsAre(ofSet("0")));
}

}  // namespace
}  // namespace muster::capacity::placeholders
