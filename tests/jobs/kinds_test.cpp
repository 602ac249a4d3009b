#include "jobs/kinds/kinds.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "base/field_path.h"
#include "jobs/admission.h"
#include "jobs/placement.h"
#include "jobs/registry.h"
#include "tests/jobs/examples.h"

namespace muster::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Starts and stops the job, checks both, and returns it as it then is.
Json startAndStop(const jobs::Adapter& adapter, Json object) {
  const std::vector<jobs::Placement> originals = placementsOf(adapter.read(object));
  std::vector<jobs::Placement> placed = originals;
  for (jobs::Placement& placement : placed) {
    placement.labels["added"] = placement.annotations["added"] = placement.nodeSelector["pool"] =
        "a";
    placement.tolerations.push_back({"added", "Exists"});
  }
  carryOut(adapter.start(adapter.read(object), placed), object);
  EXPECT_FALSE(adapter.read(object).suspended);
  EXPECT_TRUE(placementsOf(adapter.read(object)) == placed) << serialize(object);
  for (int write = 0; write < 2; ++write) {
    carryOut(adapter.stop(adapter.read(object), originals), object);
  }
  EXPECT_FALSE(adapter.read(object).stopping);
  EXPECT_TRUE(placementsOf(adapter.read(object)) == originals) << serialize(object);
  return object;
}

void collectValues(Json& json, std::vector<Json*>& all) {
  all.push_back(&json);
  if (json.is_object()) {
    for (auto& member : json.get_object()) collectValues(member.value(), all);
  } else if (json.is_array()) {
    for (Json& item : json.get_array()) collectValues(item, all);
  }
}

TEST(Kinds, StoppingRestoresTheSpecExactly) {
  for (const jobs::Adapter* adapter : jobs::allAdapters()) {
    if (adapter == &jobs::batchJob()) continue;
    SCOPED_TRACE(adapter->framework());
    const Json held = exampleOf(*adapter);
    EXPECT_EQ(adapter->read(held).problem, "");
    EXPECT_EQ(at(startAndStop(*adapter, held), "spec"), at(held, "spec"));
  }
}

TEST(Kinds, AnyDamageIsReadAndWrittenWithoutHarm) {
  std::mt19937 random(7);
  const Json damage = json(R"([null, -1, 1e30, "", "x", [], [7], {}, {"a": []}, true])");
  for (const jobs::Adapter* adapter : jobs::allAdapters()) {
    const Json sound = exampleOf(*adapter);
    for (int round = 0; round < 150; ++round) {
      Json object = sound;
      std::vector<Json*> values;
      collectValues(object, values);
      *values[1 + (random() % (values.size() - 1))] =
          items(damage)[random() % items(damage).size()];
      adapter->validate(object, nullptr);
      const jobs::Job job = adapter->read(object);
      EXPECT_EQ(adapter->templates(object).size(), job.podSets.size());
      carryOut(adapter->start(job, placementsOf(job)), object);
      carryOut(adapter->stop(adapter->read(object), placementsOf(job)), object);
      EXPECT_TRUE(adapter->read(object).suspended) << serialize(object);
    }
  }
}

TEST(Kinds, RayChargesWhatKubeRayAdds) {
  const jobs::Job job = jobs::rayJob().read(exampleOf(jobs::rayJob(), R"({"spec": {
    "submissionMode": "SidecarMode",
    "rayClusterSpec": {"gcsFaultToleranceOptions": {}, "workerGroupSpecs": [
      {"groupName": "TPU", "replicas": 1, "minReplicas": 2, "numOfHosts": 4,
       "template": {"spec": {"containers": [{"name": "c"}]}}}]}}})"));
  ASSERT_EQ(job.podSets.size(), 2);
  const auto& head = job.podSets[0].podTemplate.shape->containers;
  ASSERT_EQ(head.size(), 2);
  EXPECT_EQ(head[0].resources.requests.at("cpu").text(), "1");
  EXPECT_EQ(head[0].resources.requests.at("memory").text(), "256Mi");
  EXPECT_EQ(head[1].resources.requests.at("cpu").text(), "500m");
  EXPECT_EQ(std::pair(job.podSets[1].name, job.podSets[1].count), std::pair(Symbol("tpu"), 8));

  const char* autoscaling = R"({"spec": {"enableInTreeAutoscaling": true}})";
  Json cluster = exampleOf(jobs::rayCluster(), autoscaling);
  EXPECT_THAT(jobs::rayCluster().validate(cluster, nullptr),
              ElementsAre(HasSubstr("spec.enableInTreeAutoscaling: ")));
  ensure(cluster, "metadata", "annotations", "kueue.x-k8s.io/elastic-job") = "true";
  EXPECT_THAT(jobs::rayCluster().validate(cluster, nullptr), ElementsAre());
  EXPECT_EQ(jobs::rayCluster().read(cluster).podSets[0].podTemplate.shape->containers.size(), 2);
}

TEST(Kinds, ReplacingAListOfARunningJobKeepsWhatItsStartAdded) {
  const jobs::Adapter& ray = jobs::rayCluster();
  const Json held = exampleOf(ray);
  std::vector<jobs::Placement> placed = placementsOf(ray.read(held));
  for (jobs::Placement& placement : placed) {
    placement.annotations["kueue.x-k8s.io/workload"] = "w";
    placement.labels["kueue.x-k8s.io/managed"] = "true";
    placement.nodeSelector["pool"] = "a";
  }
  Json running = held;
  carryOut(ray.start(ray.read(held), placed), running);
  Json applied = running;
  ensure(applied, "spec", "workerGroupSpecs") = at(held, "spec", "workerGroupSpecs");
  const api::Config config = api::defaultConfig();
  jobs::review(ray, applied, &running, {config});
  EXPECT_EQ(applied, running);
}

TEST(Kinds, SparkReadsJavaSizesAndMovesItsNodeSelectorIntoTheRoles) {
  const jobs::Adapter& spark = jobs::sparkApplication();
  const Json held = exampleOf(spark, R"({"spec": {"nodeSelector": {"zone": "a"},
    "executor": {"coreRequest": null, "cores": 3, "tolerations": [{"key": "own"}]}}})");
  const jobs::Job job = spark.read(held);
  const auto requestsOf = [&](std::size_t role) {
    return job.podSets[role].podTemplate.shape->containers[0].resources.requests;
  };
  EXPECT_EQ(requestsOf(0).at("memory").text(), "512Mi");
  EXPECT_EQ(requestsOf(1).at("memory").text(), "2Gi");
  EXPECT_EQ(requestsOf(1).at("cpu").text(), "3");
  const Json stopped = startAndStop(spark, held);
  EXPECT_TRUE(at(stopped, "spec", "nodeSelector").is_null());
  EXPECT_EQ(at(stopped, "spec", "driver", "nodeSelector"), json(R"({"zone": "a"})"));
}

TEST(Kinds, SparkChargesWhatOnlyItsConfNames) {
  const jobs::Adapter& spark = jobs::sparkApplication();
  Json object = exampleOf(spark, R"({"spec": {
    "executor": {"instances": null, "coreRequest": null, "cores": null, "memory": null},
    "sparkConf": {
      "spark.executor.instances": "7", "spark.executor.cores": "4", "spark.executor.memory": "3g",
      "spark.driver.memory": "9g",
      "spark.executor.resource.gpu.amount": "2", "spark.executor.resource.gpu.vendor": "nvidia.com",
      "spark.driver.resource.gpu.amount": "1", "spark.driver.resource.gpu.vendor": "amd.com"}}})");
  const jobs::Job job = spark.read(object);
  const auto& driver = job.podSets[0].podTemplate.shape->containers[0].resources;
  const auto& executor = job.podSets[1].podTemplate.shape->containers[0].resources;
  EXPECT_EQ(job.podSets[1].count, 7);
  EXPECT_EQ(executor.requests.at("cpu").text(), "4");
  EXPECT_EQ(executor.requests.at("memory").text(), "3Gi");
  EXPECT_EQ(executor.limits.at("nvidia.com/gpu").text(), "2");
  EXPECT_EQ(driver.limits.at("amd.com/gpu").text(), "1");
  EXPECT_EQ(driver.requests.at("memory").text(), "512Mi");

  for (const char* key :
       {"spark.executor.resource.gpu.amount", "spark.executor.instances",
        "spark.dynamicAllocation.enabled", "spark.kubernetes.executor.podTemplateFile"}) {
    Json bad = object;
    ensure(bad, "spec", "sparkConf", key) = "TRUE";
    EXPECT_THAT(spark.validate(bad, nullptr),
                ElementsAre(HasSubstr(fmt::format("spec.sparkConf[{}]: ", key))));
  }
  ensure(object, "spec", "sparkConf").get_object().erase("spark.driver.resource.gpu.vendor");
  EXPECT_THAT(spark.validate(object, nullptr),
              ElementsAre(HasSubstr("[spark.driver.resource.gpu.vendor]: is required")));
}

TEST(Kinds, ATrainJobKeepsOtherPatchesAndCanBeStoppedWithoutItsRuntime) {
  const jobs::Adapter& trainJob = jobs::trainJob();
  Json object = exampleOf(trainJob, R"({"spec": {"runtimePatches": [
    {"manager": "example.com/team", "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [
      {"name": "node",
       "template": {"spec": {"template": {"spec": {"tolerations": [{"key": "own"}]}}}}}]}}}}]}})");
  const Json held = at(object, "spec");
  EXPECT_EQ(at(startAndStop(trainJob, object), "spec"), held);

  std::vector<jobs::Placement> placed = placementsOf(trainJob.read(object));
  placed[0].annotations["kueue.x-k8s.io/workload"] = "w";
  carryOut(trainJob.start(trainJob.read(object), placed), object);
  object.get_object().erase(jobs::kReferencedSpec);
  const jobs::Job running = trainJob.read(object);
  EXPECT_TRUE(jobs::isPlaced(running, "w"));
  EXPECT_FALSE(jobs::hasDrifted(running, {}));
  for (int write = 0; write < 2; ++write)
    carryOut(trainJob.stop(trainJob.read(object), placed), object);
  EXPECT_EQ(at(object, "spec"), held);
}

TEST(Kinds, ATrainJobsVariablesAndInitializersReachItsTemplates) {
  Json object = exampleOf(jobs::trainJob(), R"({"spec": {
    "trainer": {"env": [{"name": "A", "value": "own"}]},
    "initializer": {"model": {"storageUri": "s3://m", "secretRef": {"name": "key"}}}}})");
  ensure(object, jobs::kReferencedSpec, "template", "spec", "replicatedJobs") = yaml(R"(
- name: fetch
  template:
    metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: model-initializer}}
    spec: {template: {spec: {containers: [{name: model-initializer}]}}}
- name: node
  template:
    metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
    spec: {template: {spec: {containers: [{name: node, env: [{name: A}, {name: B}]}]}}})");
  const JsonArray templates = jobs::trainJob().templates(object);
  EXPECT_EQ(atPath(templates.at(0), "spec.containers[0]"), yaml(R"(
name: model-initializer
env: [{name: STORAGE_URI, value: "s3://m"}]
envFrom: [{secretRef: {name: key}}])"));
  EXPECT_EQ(atPath(templates.at(1), "spec.containers[0].env"),
            yaml("[{name: A, value: own}, {name: B}]"));
}

TEST(Kinds, AnAppWrappersContainersAreOutlinedButKeepWhatTakesRoom) {
  const auto outline = [](const std::string& container) {
    Json object = exampleOf(jobs::appWrapper());
    *ensurePath(object, "spec.components[1].template.spec.template.spec.containers[0]") =
        yaml(container);
    return Json(atPath(jobs::appWrapper().templates(object).at(0), "spec.containers[0]"));
  };
  EXPECT_EQ(outline("{name: c, image: 'a:1', env: [{name: A}], ports: [{containerPort: 80}]}"),
            yaml(R"({name: c, image: 'a:1', imagePullPolicy: IfNotPresent,
                     terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File})"));
  EXPECT_EQ(at(outline("{ports: [{hostPort: 80}]}"), "ports"), yaml("[{hostPort: 80}]"));
  for (const auto& [image, policy] : {std::pair("a", "Always"),
                                      {"host:5000/a", "Always"},
                                      {"a:latest@sha256:0", "Always"},
                                      {"a@sha256:0", "IfNotPresent"}}) {
    EXPECT_EQ(at(outline(fmt::format("image: '{}'", image)), "imagePullPolicy"), policy) << image;
  }
}

TEST(Kinds, AnMpiLauncherThatTrainsIsOneOfTheNodes) {
  Json object = exampleOf(jobs::trainJob(), R"({"spec": {"trainer": {"numNodes": 4}},
    "muster.dev/referenced-spec": {"mlPolicy": {"mpi": {"runLauncherAsNode": true}}}})");
  JsonArray& replicated =
      ensure(object, jobs::kReferencedSpec, "template", "spec", "replicatedJobs").get_array();
  Json node = replicated.front();
  ensure(node, "template", "metadata") = nullptr;
  ensure(replicated.front(), "name") = "launcher";
  replicated.push_back(node);
  const jobs::Job job = jobs::trainJob().read(object);
  EXPECT_EQ(std::pair(job.podSets[0].count, job.podSets[1].count), std::pair(1, 3));
  EXPECT_EQ(job.podSets[1].podTemplate.shape->containers[0].resources.limits.size(), 1);
}

TEST(Kinds, ASettingThatCannotWorkIsRefusedWithItsPath) {
  const auto config = api::loadConfig(R"(apiVersion: muster.dev/v1alpha1
kind: Settings
jobKinds:
- {group: example.com, version: v1, kind: Render, suspend: "spec.a[",
   podSets: [{name: Main, template: template}]})",
                                      "file", "");
  ASSERT_FALSE(config);
  for (const char* path : {"suspend", "podSets[0].name", "podSets[0].template"}) {
    EXPECT_THAT(config.error().message, HasSubstr(fmt::format("jobKinds[0].{}: ", path)));
  }
}

TEST(FieldPath, FollowsMembersAndItems) {
  Json object = json(R"({"a": [{"b": 1}, [2]]})");
  EXPECT_EQ(atPath(object, "a[0].b"), 1);
  EXPECT_EQ(atPath(object, "a[1][0]"), 2);
  EXPECT_EQ(ensurePath(object, "a[2].b"), nullptr);
  for (const char* bad : {"", ".a", "a.", "a..b", "a[", "a[-1]", "a[0]b", "a]", "[0]"}) {
    EXPECT_FALSE(isFieldPath(bad)) << bad;
    EXPECT_TRUE(atPath(object, bad).is_null()) << bad;
  }
}

}  // namespace
}  // namespace muster::test
