#include "api/config.h"

#include <gmock/gmock.h>

namespace muster::api {
namespace {

using std::chrono::minutes;

std::string configurationOf(std::string_view fields, const char* version = "v1beta2") {
  return std::string("apiVersion: config.kueue.x-k8s.io/") + version + "\nkind: Configuration\n" +
         std::string(fields) + "\n";
}

Config loaded(const std::string& text) {
  auto config = loadConfig(text, "f.yaml", "own");
  if (config) return *config;
  ADD_FAILURE() << config.error().message;
  return {};
}

bool manages(const Config& config, const char* ns) {
  return config.managedJobsNamespaceSelector.matches({{"kubernetes.io/metadata.name", ns}});
}

TEST(Config, AnEmptyFileGivesTheDefaults) {
  for (const std::string& text :
       {std::string(), std::string("---\n# none\n"), configurationOf("")}) {
    const Config config = loaded(text);
    EXPECT_EQ(config.leaderElection.resourceNamespace, "own");
    EXPECT_TRUE(manages(config, "team") && !manages(config, "own") &&
                !manages(config, "kube-system"));
    EXPECT_EQ(config.waitForPodsReady.value().recoveryTimeout, minutes(30));
    EXPECT_FALSE(config.fairSharing || config.admissionFairSharing || config.clientConnection);
    EXPECT_THAT(config.unsupported, testing::IsEmpty());
  }
}

TEST(Config, DefaultsFollowTheFieldsTheyDependOn) {
  const Config config = loaded(configurationOf(
      "namespace: ops\nwaitForPodsReady: {timeout: 5m}\nclientConnection: {qps: 20}"));
  EXPECT_TRUE(manages(config, "own") && !manages(config, "ops"));
  EXPECT_EQ(config.waitForPodsReady.value().recoveryTimeout, minutes(5));
  EXPECT_FALSE(config.waitForPodsReady.value().blockAdmission);
  EXPECT_EQ(config.clientConnection.value().burst, 500);
  EXPECT_FALSE(loaded(configurationOf("waitForPodsReady: {recoveryTimeout: 0s}"))
                   .waitForPodsReady.value()
                   .recoveryTimeout);
  EXPECT_TRUE(manages(loaded(configurationOf("managedJobsNamespaceSelector: {}")), "own"));
}

TEST(Config, StandaloneLeavesKueuesNamespaceUnlessItHasNamesOfItsOwnThere) {
  const auto namespaceWith = [](const std::string& fields) {
    const std::string settings =
        "\n---\napiVersion: muster.dev/v1alpha1\nkind: Settings\nprometheus: {url: 'http://p'}\n"
        "metricsApi: {enabled: true, standalone: true}";
    return loadConfig(configurationOf(fields) + settings, "a.yaml", "kueue-system")->ns;
  };
  const std::string ownSecret = "internalCertManagement: {webhookSecretName: mine}";
  EXPECT_EQ(namespaceWith("namespace: kueue-system"), "muster-system");
  EXPECT_EQ(namespaceWith(ownSecret), "muster-system");
  EXPECT_EQ(namespaceWith("namespace: kueue-system\n" + ownSecret), "kueue-system");
}

TEST(Config, V1beta1NeedsEnable) {
  const Config off =
      loaded(configurationOf("waitForPodsReady: {timeout: 1m}\nfairSharing: {}", "v1beta1"));
  EXPECT_FALSE(off.waitForPodsReady || off.fairSharing);
  const Config on = loaded(
      configurationOf("waitForPodsReady: {enable: true}\nfairSharing: {enable: true}", "v1beta1"));
  EXPECT_TRUE(on.waitForPodsReady.value().blockAdmission);
  EXPECT_EQ(on.fairSharing.value().preemptionStrategies.size(), 2);
}

TEST(Config, GatesSwitchSectionsOff) {
  const Config config = loaded(configurationOf(R"(
admissionFairSharing: {usageHalfLifeTime: 1h}
objectRetentionPolicies: {workloads: {afterFinished: 1h}}
featureGates: {AdmissionFairSharing: false, ObjectRetentionPolicies: false, MultiKueue: false,
               DisableWaitForPodsReady: true, LocalQueueMetrics: false})"));
  EXPECT_FALSE(config.admissionFairSharing || config.waitForPodsReady);
  EXPECT_FALSE(config.objectRetentionPolicies.workloads.afterFinished);
  EXPECT_FALSE(config.metrics.localQueueMetrics.enable || config.gate("MultiKueue"));
  EXPECT_TRUE(config.gate("PartialAdmission"));
}

TEST(Config, AGateThatIsAlwaysOnIsReportedOnlyWhenSwitchedOff) {
  const auto notices = [](const std::string& value) {
    const std::string gates = "featureGates: {PropagateBatchJobLabelsToWorkload: " + value + "}";
    return loaded(configurationOf(gates)).unsupported;
  };
  EXPECT_THAT(notices("true"), testing::IsEmpty());
  EXPECT_THAT(notices("false"), testing::ElementsAre(testing::HasSubstr("cannot be switched off")));
}

TEST(Config, ReadsMultiKueuesOptions) {
  const Config config = loaded(configurationOf(R"(
multiKueue: {origin: east, workerLostTimeout: 1m, gcInterval: 0s, dispatcherName: example.com/own,
             incrementalDispatcherConfig: {stepSize: 2}})"));
  EXPECT_THAT(config.unsupported, testing::IsEmpty());
  EXPECT_EQ(config.multiKueue.origin, "east");
  EXPECT_EQ(config.multiKueue.workerLostTimeout, std::chrono::minutes(1));
  EXPECT_EQ(config.multiKueue.gcInterval, Duration(0));
  EXPECT_EQ(config.multiKueue.dispatcherName, "example.com/own");
  EXPECT_EQ(config.multiKueue.incrementalDispatcherConfig.stepSize, 2);
  for (const char* bad : {"{origin: 'a,b'}", "{incrementalDispatcherConfig: {stepSize: 0}}"}) {
    EXPECT_FALSE(loadConfig(configurationOf(std::string("multiKueue: ") + bad), "f.yaml", ""));
  }
}

TEST(Config, ABadNamespaceIsNotBlamedOnTheLeaseThatFollowsIt) {
  const auto config = loadConfig(configurationOf("namespace: Ops"), "f.yaml", "");
  ASSERT_FALSE(config);
  EXPECT_THAT(config.error().message, testing::Not(testing::HasSubstr("leaderElection")));
}

TEST(Config, NamesAllThatItDoesNotActOnInEitherOrderOfDocuments) {
  const std::string settings =
      "apiVersion: muster.dev/v1alpha1\nkind: Settings\nautoscaler: {mode: Full}\n";
  const std::string configuration = configurationOf(R"(
health: {healthProbeBindAddress: ":8081"}
integrations: {frameworks: [pod, batch/job]}
featureGates: {MultiKueueClusterProfile: true, PartialAdmission: false})");
  for (const std::string& text :
       {settings + "---\n" + configuration, configuration + "---\n" + settings}) {
    const Config config = loaded(text);
    EXPECT_EQ(config.settings.autoscaler.mode, AutoscalerMode::Full);
    EXPECT_THAT(config.integrations.frameworks, testing::ElementsAre("pod", "batch/job"));
    std::vector<std::string> names;
    names.reserve(config.unsupported.size());
    for (const std::string& notice : config.unsupported)
      names.push_back(notice.substr(0, notice.find(' ')));
    EXPECT_THAT(names, testing::UnorderedElementsAre("health.healthProbeBindAddress",
                                                     "featureGates.MultiKueueClusterProfile"));
  }
}

TEST(Config, AnErrorNamesTheFileTheLineAndTheField) {
  const std::pair<std::string, const char*> cases[] = {
      {configurationOf("waitForPodsReady:\n  timeuot: 5m"),
       "line 4: waitForPodsReady.timeuot: unknown field"},
      {configurationOf("waitForPodsReady:\n  enable: true"),
       "line 4: waitForPodsReady.enable: unknown field"},
      {"apiVersion: muster.dev/v1alpha1\nkind: Settings\nautoscaler: {placeholders: {enabled: "
       "true}}",
       "line 3: autoscaler.placeholders.enabled: needs autoscaler.mode"},
      {configurationOf("multiKueue:\n  orign: a"), "line 4: multiKueue.orign: unknown field"},
      {configurationOf("waitForPodsReady: {timeout: 300}"),
       "line 3: waitForPodsReady.timeout: must be a duration"},
      {configurationOf("waitForPodsReady: {timeout: -1s}"),
       "line 3: waitForPodsReady.timeout: must be above 0"},
      {configurationOf("\nfairSharing: {}"), "line 4: fairSharing.preemptionStrategies: must list"},
      {configurationOf("integrations:\n  frameworks:\n  - pod\n  - job"),
       "line 6: integrations.frameworks[1]: "},
      {configurationOf("resources:\n  transformations: [{}]"),
       "line 4: resources.transformations[0].input: is required"},
      {configurationOf("leaderElection: {leaseDuration: 10s}"),
       "line 3: leaderElection.leaseDuration: "},
      {configurationOf("webhook: {port: 70000}"), "line 3: webhook.port: "},
      {configurationOf("manageJobsWithoutQueueName: true\nmanagedJobsNamespaceSelector: {}"),
       "line 4: managedJobsNamespaceSelector: must leave out kube-system"},
      {configurationOf("namespace: a\nnamespace: b"), "line 4: "},
      {configurationOf("---") + configurationOf(""), "line 5: kind: the file already has"},
      {configurationOf("", "v1"), "line 1: apiVersion: "},
      {"- a list", "line 1: kind: must be Configuration or Settings"},
  };
  for (const auto& [text, message] : cases) {
    const auto config = loadConfig(text, "f.yaml", "");
    ASSERT_FALSE(config) << text;
    EXPECT_THAT(config.error().message, testing::StartsWith(std::string("f.yaml, ") + message));
  }
}

}  // namespace
}  // namespace muster::api
