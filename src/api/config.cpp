#include "api/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "api/tables/tables.h"
#include "api/validation/checker.h"
#include "base/yaml.h"

namespace muster::api {
namespace {

// Gates that muster implements. All but DisableWaitForPodsReady are on unless the file says not.
constexpr std::string_view kGates[] = {
    "AdmissionFairSharing",
    "AdmissionGatedBy",
    "AssignQueueLabelsForPods",
    "DisableWaitForPodsReady",
    "ElasticJobsViaWorkloadSlices",
    "FairSharingPreemptWithinNominal",
    "FairSharingPrioritizeNonBorrowing",
    "FlavorFungibility",
    "HierarchicalCohorts",
    "LocalQueueMetrics",
    "MetricForWorkloadCreationLatency",
    "MetricsForCohorts",
    "MultiKueue",
    "MultiKueueAdaptersForCustomJobs",
    "MultiKueueIncrementalDispatcherConfig",
    "MultiKueueIncrementalDispatcherRespectConfigOrder",
    "MultiKueueRemoteSpecSync",
    "ObjectRetentionPolicies",
    "PartialAdmission",
    "PrioritySortingWithinCohort",
    "QuotaCheckStrategy",
    "ReclaimablePods",
    "SparkApplicationIntegration",
    "VisibilityOnDemand",
};

// Gates whose behaviour muster always has.
constexpr std::string_view kFixedGates[] = {
    "FinishOrphanedWorkloads",
    "ManagedJobsNamespaceSelectorAlwaysRespected",
    "MultiKueueRedoAdmissionOnEvictionInWorker",
    "MultiKueueWaitForWorkloadAdmitted",
    "PropagateBatchJobLabelsToWorkload",
    "RemoveFinalizersWithStrictPatch",
    "TASAssignmentsEncodingByHostnamePrefix",
    "TASFailedNodeReplacement",
    "TASFailedNodeReplacementFailFast",
    "TASHandleOverlappingFlavors",
    "TASMultiLayerTopology",
    "TASProfileMixed",
    "TASReplaceNodeOnNodeTaints",
    "TASReplaceNodeOnPodTermination",
    "TopologyAwareScheduling",
};

constexpr std::string_view kFrameworks[] = {
    "batch/job",
    "deployment",
    "jobset.x-k8s.io/jobset",
    "kubeflow.org/jaxjob",
    "kubeflow.org/mpijob",
    "kubeflow.org/paddlejob",
    "kubeflow.org/pytorchjob",
    "kubeflow.org/tfjob",
    "kubeflow.org/xgboostjob",
    "leaderworkerset.x-k8s.io/leaderworkerset",
    "pod",
    "ray.io/raycluster",
    "ray.io/rayjob",
    "ray.io/rayservice",
    "sparkoperator.k8s.io/sparkapplication",
    "statefulset",
    "trainer.kubeflow.org/trainjob",
    "workload.codeflare.dev/appwrapper",
};

bool isListed(std::span<const std::string_view> list, std::string_view name) {
  return std::ranges::find(list, name) != list.end();
}

void resolveWaitForPodsReady(const Json& given, schema::Version version, Config& config) {
  const bool v1 = version == schema::Version::V1beta1;
  if ((v1 && !isTrue(at(given, "enable"))) || config.gate("DisableWaitForPodsReady")) {
    config.waitForPodsReady.reset();
    return;
  }
  if (!config.waitForPodsReady) config.waitForPodsReady = WaitForPodsReady();
  WaitForPodsReady& wait = *config.waitForPodsReady;
  if (wait.timeout == Duration(0)) wait.timeout = WaitForPodsReady().timeout;
  if (at(given, "recoveryTimeout").is_null()) wait.recoveryTimeout = wait.timeout;
  if (wait.recoveryTimeout == Duration(0)) wait.recoveryTimeout.reset();
  if (at(given, "blockAdmission").is_null()) wait.blockAdmission = v1;
}

void resolveV1FairSharing(const Json& given, Config& config) {
  if (!isTrue(at(given, "enable"))) config.fairSharing.reset();
  if (config.fairSharing && config.fairSharing->preemptionStrategies.empty()) {
    config.fairSharing->preemptionStrategies = {PreemptionStrategy::LessThanOrEqualToFinalShare,
                                                PreemptionStrategy::LessThanInitialShare};
  }
}

void foldGates(Config& config) {
  if (!config.gate("SparkApplicationIntegration")) {
    std::erase(config.integrations.frameworks, "sparkoperator.k8s.io/sparkapplication");
  }
  if (!config.gate("AdmissionFairSharing")) config.admissionFairSharing.reset();
  if (!config.gate("ObjectRetentionPolicies")) config.objectRetentionPolicies = {};
  if (!config.gate("LocalQueueMetrics")) config.metrics.localQueueMetrics.enable = false;
  if (!config.gate("MultiKueueIncrementalDispatcherConfig")) {
    config.multiKueue.incrementalDispatcherConfig = {};
  }
  if (!config.gate("QuotaCheckStrategy")) {
    config.resources.quotaCheckStrategy = QuotaCheckStrategy::BlockUndeclared;
  }
}

// Fills in the defaults that depend on other fields.
void resolve(const Json& given, schema::Version version, std::string_view ownNamespace,
             Config& config) {
  if (asText(at(given, "namespace")).empty()) {
    config.ns = ownNamespace.empty() ? kDefaultNamespace : ownNamespace;
  }
  if (asText(at(given, "leaderElection", "resourceNamespace")).empty()) {
    config.leaderElection.resourceNamespace = config.ns;
  }
  if (at(given, "managedJobsNamespaceSelector").is_null()) {
    config.managedJobsNamespaceSelector.matchExpressions = {
        {"kubernetes.io/metadata.name", "NotIn", {"kube-system", config.ns}}};
  }
  if (config.integrations.frameworks.empty()) {
    config.integrations.frameworks = Integrations().frameworks;
  }
  if (config.multiKueue.origin.empty()) config.multiKueue.origin = MultiKueueOptions().origin;
  if (config.multiKueue.dispatcherName.empty()) {
    config.multiKueue.dispatcherName = multikueue::kAllAtOnce;
  }
  if (config.clientConnection && config.clientConnection->qps <= 0) config.clientConnection.reset();
  resolveWaitForPodsReady(at(given, "waitForPodsReady"), version, config);
  if (version == schema::Version::V1beta1) resolveV1FairSharing(at(given, "fairSharing"), config);
  foldGates(config);
}

void checkFrameworks(std::vector<std::string>& frameworks, schema::Reading& reading) {
  const schema::Path path{.name = "integrations.frameworks"};
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < frameworks.size(); ++i) {
    const std::string& name = frameworks[i];
    if (!isListed(kFrameworks, name)) {
      reading.fail(path.item(i), fmt::format("\"{}\" is not a framework, as batch/job is", name));
    } else if (std::ranges::count(kept, name) == 0) {
      kept.push_back(name);
    }
  }
  frameworks = std::move(kept);
}

void readConfiguration(const Json& given, std::string_view ownNamespace, Config& config,
                       schema::Reading& reading) {
  schema::kConfiguration.read(given, &config, {}, reading);
  if (!reading.errors.empty()) return;
  resolve(given, reading.version, ownNamespace, config);
  checkFrameworks(config.integrations.frameworks, reading);
  for (const auto& [name, on] : config.featureGates) {
    const bool fixed = isListed(kFixedGates, name);
    if (isListed(kGates, name) || (fixed && on)) continue;
    reading.unsupported.push_back(
        {"featureGates." + name, fixed ? "it cannot be switched off" : "muster has no such gate"});
  }
  validation::check(config, validation::Place(reading.errors));
}

// The line of a field, or of the nearest one around it that the file has.
int lineOf(const YamlDocument& document, std::string_view path) {
  while (!path.empty() && !document.lines.contains(path)) {
    const std::size_t last = path.find_last_of(".[");
    path = path.substr(0, last == std::string_view::npos ? 0 : last);
  }
  const auto found = document.lines.find(path);
  return found == document.lines.end() ? 1 : found->second;
}

Error describeErrors(const FieldErrors& errors, const YamlDocument& document,
                     std::string_view fileName) {
  constexpr std::size_t kMostShown = 10;
  std::string text;
  for (const FieldError& error : std::span(errors).first(std::min(errors.size(), kMostShown))) {
    text += fmt::format("{}{}, line {}: {}", text.empty() ? "" : "\n", fileName,
                        lineOf(document, error.path), error.text());
  }
  return {text};
}

// `seen` holds the kinds of the documents before this one.
schema::Reading readDocument(const Json& given, std::string_view ownNamespace,
                             std::vector<std::string_view>& seen, Config& config) {
  schema::Reading reading{.strict = true};
  const std::string_view kind = asText(at(given, "kind"));
  const std::string_view apiVersion = asText(at(given, "apiVersion"));
  if (apiVersion == "config.kueue.x-k8s.io/v1beta1") reading.version = schema::Version::V1beta1;

  if (isListed(seen, kind)) {
    reading.fail({.name = "kind"}, fmt::format("the file already has a {} document", kind));
  } else if (kind == "Settings") {
    if (apiVersion == "muster.dev/v1alpha1") {
      schema::kSettings.read(given, &config.settings, {}, reading);
      const validation::Place root(reading.errors);
      validation::check(config.settings.prometheus, root.member("prometheus"));
      validation::check(config.settings.metricsApi, root.member("metricsApi"));
      validation::check(config.settings.audit, root.member("audit"));
      validation::check(config.settings.usage, root.member("usage"));
      validation::check(config.settings.gpuHealth, root.member("gpuHealth"));
      validation::check(config.settings.jobKinds, root.member("jobKinds"));
      validation::check(config.settings.autoscaler,
                        validation::Place(reading.errors, "autoscaler"));
    } else {
      reading.fail({.name = "apiVersion"}, "must be muster.dev/v1alpha1");
    }
  } else if (kind != "Configuration") {
    reading.fail({.name = "kind"}, "must be Configuration or Settings");
  } else if (reading.version == schema::Version::V1beta1 ||
             apiVersion == "config.kueue.x-k8s.io/v1beta2") {
    config = {.settings = config.settings, .unsupported = config.unsupported};
    readConfiguration(given, ownNamespace, config, reading);
  } else {
    reading.fail({.name = "apiVersion"}, "must be config.kueue.x-k8s.io/v1beta2 or v1beta1");
  }
  seen.push_back(kind);
  return reading;
}

// As the chart's separate Deployment for the metrics APIs does.
bool asksToShareNamespace(const std::vector<YamlDocument>& documents, const Config& config) {
  const auto namesOne = [](const YamlDocument& each) {
    return !at(each.value, "namespace").is_null();
  };
  return std::ranges::any_of(documents, namesOne) &&
         config.internalCertManagement.webhookSecretName !=
             InternalCertManagement().webhookSecretName;
}

}  // namespace

bool Config::gate(std::string_view name) const {
  if (!isListed(kGates, name)) return false;
  const auto found = featureGates.find(name);
  return found == featureGates.end() ? name != "DisableWaitForPodsReady" : found->second;
}

Config defaultConfig(std::string_view ownNamespace) {
  Config config;
  resolve(Json(), schema::Version::V1beta2, ownNamespace, config);
  return config;
}

Result<Config> loadConfig(std::string_view text, std::string_view fileName,
                          std::string_view ownNamespace) {
  const auto documents = parseYaml(text, true);
  if (!documents) return Error{fmt::format("{}, {}", fileName, documents.error().message)};
  Config config = defaultConfig(ownNamespace);
  std::vector<std::string_view> seen;
  for (const YamlDocument& document : *documents) {
    const schema::Reading reading = readDocument(document.value, ownNamespace, seen, config);
    if (!reading.errors.empty()) return describeErrors(reading.errors, document, fileName);
    for (const FieldError& field : reading.unsupported) {
      config.unsupported.push_back(fmt::format("{} is unsupported: {}", field.path, field.reason));
    }
  }
  // Kueue may be running beside it, and has objects of the same names in its own namespace.
  if (config.settings.metricsApi.standalone && config.ns == kDefaultNamespace &&
      !asksToShareNamespace(*documents, config)) {
    config.ns = config.leaderElection.resourceNamespace = "muster-system";
  }
  return config;
}

}  // namespace muster::api
