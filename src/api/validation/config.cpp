#include <algorithm>
#include <cmath>

#include "api/validation/checker.h"
#include "base/names.h"

namespace muster::api::validation {
namespace {

constexpr const char* kMustBeDnsLabel = "must be at most 63 lower-case letters, digits and '-'";
constexpr const char* kMustBeSubdomain = "must be lower-case letters, digits, '-' and '.'";
constexpr const char* kMustBePositive = "must be above 0";

// An absent value passes.
template <class T>
void checkNotNegative(const std::optional<T>& value, const Place& place) {
  place.require(!value || *value >= T{0}, "must not be negative");
}

void checkWaitForPodsReady(const WaitForPodsReady& wait, const Place& place) {
  place.member("timeout").require(wait.timeout > Duration(0), kMustBePositive);
  checkNotNegative(wait.recoveryTimeout, place.member("recoveryTimeout"));
  const RequeuingStrategy& strategy = wait.requeuingStrategy;
  const Place requeuing = place.member("requeuingStrategy");
  checkNotNegative(strategy.backoffLimitCount, requeuing.member("backoffLimitCount"));
  checkNotNegative<int>(strategy.backoffBaseSeconds, requeuing.member("backoffBaseSeconds"));
  checkNotNegative<int>(strategy.backoffMaxSeconds, requeuing.member("backoffMaxSeconds"));
}

void checkStrategies(const std::vector<PreemptionStrategy>& strategies, const Place& place) {
  const std::vector both = {PreemptionStrategy::LessThanOrEqualToFinalShare,
                            PreemptionStrategy::LessThanInitialShare};
  place.require(strategies.size() == 1 || strategies == both,
                "must list LessThanOrEqualToFinalShare, LessThanInitialShare, or both in that "
                "order");
}

void checkAdmissionSharing(const AdmissionFairSharingConfig& sharing, const Place& place) {
  checkNotNegative<Duration>(sharing.usageHalfLifeTime, place.member("usageHalfLifeTime"));
  place.member("usageSamplingInterval")
      .require(sharing.usageSamplingInterval > Duration(0), kMustBePositive);
  for (const auto& [name, weight] : sharing.resourceWeights) {
    place.member("resourceWeights")
        .member(name)
        .require(std::isfinite(weight) && weight >= 0, "must be a number that is not negative");
  }
}

void checkResourcesConfig(const ResourcesConfig& resources, const Place& place) {
  const Place prefixes = place.member("excludeResourcePrefixes");
  prefixes.require(resources.excludeResourcePrefixes.empty() ||
                       resources.quotaCheckStrategy != QuotaCheckStrategy::IgnoreUndeclared,
                   "cannot be used with quotaCheckStrategy IgnoreUndeclared");
  checkEach(resources.excludeResourcePrefixes, prefixes,
            [](const std::string& prefix, const Place& item) {
              item.require(!prefix.empty(), "must not be empty, which would exclude everything");
            });
  check(resources.deviceClassMappings, place.member("deviceClassMappings"));
  Distinct inputs;
  checkEach(resources.transformations, place.member("transformations"),
            [&](const ResourceTransformation& transformation, const Place& item) {
              checkQualifiedName(transformation.input, item.member("input"));
              inputs.add(transformation.input, item.member("input"));
            });
}

void checkMultiKueue(const MultiKueueOptions& options, const Place& place) {
  checkNotNegative<Duration>(options.gcInterval, place.member("gcInterval"));
  checkNotNegative<Duration>(options.workerLostTimeout, place.member("workerLostTimeout"));
  place.member("origin").require(isLabelValue(options.origin), "must be a valid label value");
  place.member("incrementalDispatcherConfig.stepSize")
      .require(options.incrementalDispatcherConfig.stepSize > 0, kMustBePositive);
}

void checkLeaderElection(const LeaderElection& election, const Place& place) {
  place.member("resourceName").require(isDnsSubdomain(election.resourceName), kMustBeSubdomain);
  place.member("retryPeriod").require(election.retryPeriod > Duration(0), kMustBePositive);
  place.member("renewDeadline")
      .require(election.renewDeadline > election.retryPeriod, "must be longer than retryPeriod");
  // A Lease stores whole seconds.
  place.member("leaseDuration")
      .require(
          std::chrono::floor<std::chrono::seconds>(election.leaseDuration) > election.renewDeadline,
          "must be longer than renewDeadline, in whole seconds");
}

void checkNamespaces(const Config& config, const Place& root) {
  root.member("namespace").require(isDnsLabel(config.ns), kMustBeDnsLabel);
  const std::string& ofLease = config.leaderElection.resourceNamespace;
  root.member("leaderElection.resourceNamespace")
      .require(ofLease == config.ns || isDnsLabel(ofLease), kMustBeDnsLabel);
  const Place selector = root.member("managedJobsNamespaceSelector");
  checkSelector(config.managedJobsNamespaceSelector, selector);
  // Otherwise the cluster's own jobs would wait for a queue that they do not name.
  for (const std::string& ns : {std::string("kube-system"), config.ns}) {
    if (config.manageJobsWithoutQueueName &&
        config.managedJobsNamespaceSelector.matches({{"kubernetes.io/metadata.name", ns}})) {
      selector.refuse("must leave out " + ns + " when manageJobsWithoutQueueName is on");
    }
  }
}

void checkServing(const Config& config, const Place& root) {
  root.member("webhook.port")
      .require(config.webhook.port >= 1 && config.webhook.port <= 65535, "must be from 1 to 65535");
  const InternalCertManagement& names = config.internalCertManagement;
  root.member("internalCertManagement.webhookServiceName")
      .require(isDnsLabel(names.webhookServiceName), kMustBeDnsLabel);
  root.member("internalCertManagement.webhookSecretName")
      .require(isDnsSubdomain(names.webhookSecretName), kMustBeSubdomain);
  checkSelector(config.metrics.localQueueMetrics.localQueueSelector,
                root.member("metrics.localQueueMetrics.localQueueSelector"));
}

}  // namespace

void check(const Config& config, const Place& root) {
  checkNamespaces(config, root);
  checkServing(config, root);
  checkEach(config.integrations.labelKeysToCopy, root.member("integrations.labelKeysToCopy"),
            checkQualifiedName);
  checkEach(config.integrations.externalFrameworks, root.member("integrations.externalFrameworks"),
            [](const std::string& name, const Place& item) {
              item.require(std::ranges::count(name, '.') >= 2 && !name.starts_with('.'),
                           "must be Kind.version.group, such as PipelineRun.v1.tekton.dev");
            });
  if (config.waitForPodsReady) {
    checkWaitForPodsReady(*config.waitForPodsReady, root.member("waitForPodsReady"));
  }
  if (config.fairSharing) {
    checkStrategies(config.fairSharing->preemptionStrategies,
                    root.member("fairSharing.preemptionStrategies"));
  }
  if (config.admissionFairSharing) {
    checkAdmissionSharing(*config.admissionFairSharing, root.member("admissionFairSharing"));
  }
  if (config.clientConnection) {
    root.member("clientConnection.burst")
        .require(config.clientConnection->burst > 0, kMustBePositive);
  }
  checkResourcesConfig(config.resources, root.member("resources"));
  checkMultiKueue(config.multiKueue, root.member("multiKueue"));
  checkLeaderElection(config.leaderElection, root.member("leaderElection"));
  const WorkloadRetention& retention = config.objectRetentionPolicies.workloads;
  const Place retained = root.member("objectRetentionPolicies.workloads");
  checkNotNegative(retention.afterFinished, retained.member("afterFinished"));
  checkNotNegative(retention.afterDeactivatedByKueue, retained.member("afterDeactivatedByKueue"));
}

}  // namespace muster::api::validation
