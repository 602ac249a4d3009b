#include "api/insight.h"
#include "api/kinds.h"
#include "api/machines.h"
#include "api/metrics_groups.h"
#include "api/provisioning.h"
#include "api/well_known.h"
#include "insight/usage/statement.h"
#include "install/objects.h"
#include "jobs/devices/objects.h"
#include "jobs/gated/marks.h"
#include "jobs/registry.h"

// What muster may do, and the roles that people bind by name.
namespace muster::install {
namespace {

using Words = std::vector<std::string>;

class Permissions {
 public:
  void allow(const Words& verbs, const std::string& group, const Words& resources,
             const Words& names = {}) {
    JsonObject rule{{"apiGroups", textList({group})},
                    {"resources", textList(resources)},
                    {"verbs", textList(verbs)}};
    if (!names.empty()) rule["resourceNames"] = textList(names);
    rules_.push_back(std::move(rule));
  }
  void allow(const Words& verbs, const api::Resource& resource, const Words& names = {}) {
    allow(verbs, resource.group, {resource.plural}, names);
  }
  void allowReading(const std::string& group, const Words& resources) {
    allow({"get", "list", "watch"}, group, resources);
  }
  void allowManaging(const std::string& group, const Words& resources) {
    allow({"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"},
          group, resources);
  }
  Manifest role(const Key& key) const {
    return makeManifest(key.ns.empty() ? kClusterRoles : kRoles, key,
                        JsonObject{{"rules", rules_}});
  }

 private:
  JsonArray rules_;
};

Words queueingPlurals() {
  Words plurals;
  for (const api::Kind& kind : api::kinds()) plurals.push_back(kind.resource.plural);
  return plurals;
}

void allowQueueing(Permissions& may, const api::Config& config) {
  const std::string& group = api::kWorkloads.group;
  may.allowReading(group,
                   {"admissionchecks", "clusterqueues", "cohorts", "localqueues", "resourceflavors",
                    "topologies", "workloadpriorityclasses", "workloads"});
  may.allow({"create", "patch", "delete"}, api::kWorkloads);
  // For their finalizers.
  may.allow({"patch"}, group,
            {"admissionchecks", "clusterqueues", "resourceflavors", "topologies"});
  may.allow({"patch"}, group,
            {"clusterqueues/status", "cohorts/status", "localqueues/status", "workloads/status"});
  may.allowReading("", {"limitranges", "namespaces", "pods"});
  may.allowReading(api::kRuntimeClasses.group, {api::kRuntimeClasses.plural});
  may.allowReading(api::kPriorityClasses.group, {api::kPriorityClasses.plural});
  may.allow({"create", "patch"}, api::kEvents);

  const api::WorkloadRetention& retention = config.objectRetentionPolicies.workloads;
  for (const jobs::Adapter* adapter : jobs::enabledAdapters(config)) {
    const api::Resource& job = adapter->resource();
    may.allowReading(job.group, {job.plural});
    may.allow({"patch"}, job);
    if (job == api::kJobs) may.allow({"patch"}, job.group, {job.plural + "/status"});
    for (const api::Resource& referenced : adapter->referencedKinds()) {
      may.allowReading(referenced.group, {referenced.plural});
    }
    // Some clusters demand it for an owner reference that blocks its owner's deletion.
    may.allow({"update"}, job.group, {job.plural + "/finalizers"});
    if (retention.afterDeactivatedByKueue) may.allow({"delete"}, job);
  }
}

void allowGating(Permissions& may, const api::Config& config) {
  namespace gated = jobs::gated;
  if (!gated::queuesPods(config)) return;
  may.allow({"patch"}, "", {"pods/status"});
  may.allow({"update"}, "", {"pods/finalizers"});
  for (const gated::Kind* kind : {&gated::kStatefulSet, &gated::kLeaderWorkerSet}) {
    if (kind->isEnabled(config)) may.allowReading(kind->resource.group, {kind->resource.plural});
  }
}

// Gated kinds need the same of pods: to lift a gate, and to delete one that cannot run.
void allowPlacing(Permissions& may) {
  may.allowReading("", {"nodes"});
  may.allow({"patch", "delete"}, api::kPods);
}

void allowProvisioning(Permissions& may) {
  may.allowReading(api::kWorkloads.group, {api::kProvisioningRequestConfigs.plural});
  may.allow({"patch"}, api::kWorkloads.group, {"admissionchecks/status"});
  may.allow({"get", "list", "watch", "create", "delete"}, api::kProvisioningRequests);
  may.allow({"get", "create", "patch", "delete"}, api::kPodTemplates);
}

void allowDispatching(Permissions& may, const api::Config& config) {
  may.allowReading(api::kWorkloads.group, {"multikueueclusters", "multikueueconfigs"});
  may.allow({"patch"}, api::kWorkloads.group, {"multikueueclusters/status"});
  for (const jobs::Adapter* adapter : jobs::enabledAdapters(config)) {
    const api::Resource& job = adapter->resource();
    if (job != api::kJobs) may.allow({"patch"}, job.group, {job.plural + "/status"});
  }
}

void allowScaling(Permissions& may, const api::AutoscalerSettings& settings) {
  if (settings.mode == api::AutoscalerMode::Disabled) return;
  const std::string& requests = api::kProvisioningRequests.group;
  may.allow({"patch"}, requests, {"provisioningrequests/status"});
  may.allowReading("", {"nodes", "persistentvolumeclaims", "persistentvolumes", "podtemplates"});
  may.allowReading("apps", {"daemonsets"});
  may.allow({"patch"}, api::kNodes);
  if (settings.placeholders.enabled) may.allow({"create", "delete"}, api::kPods);
  if (!settings.scalesMachines()) return;
  may.allow({"list", "watch"}, api::kConfigMaps, {api::GroupPriorities::kName});
  may.allowReading(api::kClusterAutoscalers.group, {"clusterautoscalers", "machineautoscalers"});
  may.allowReading(api::kOpenShiftMachines, {"machines", "machinesets"});
  may.allow({"patch"}, api::kOpenShiftMachines, {"machines", "machinesets"});
  may.allow({"delete"}, api::kOpenShiftMachines, {"machines"});
  if (settings.clusterApi.kubeconfig.empty()) {
    may.allowReading(api::kClusterApi, {"machinedeployments", "machines", "machinesets"});
    may.allow({"patch"}, api::kClusterApi, {"machinedeployments", "machines", "machinesets"});
    may.allow({"delete"}, api::kClusterApi, {"machines"});
    // Each provider has a kind of template of its own.
    may.allow({"get"}, "infrastructure.cluster.x-k8s.io", {"*"});
  }
  if (settings.mode != api::AutoscalerMode::Full) return;
  may.allowReading(kDisruptionBudgets.group, {kDisruptionBudgets.plural});
  may.allow({"create"}, "", {"pods/eviction"});
  may.allow({"get", "list", "watch"}, api::kLeases, {api::otherAutoscalerLease(settings).name});
}

void allowMeasuring(Permissions& may, const api::Settings& settings) {
  if (api::judgesGpuHealth(settings.gpuHealth, settings.prometheus)) {
    may.allowReading("", {"nodes"});
    may.allow({"patch"}, "", {"nodes/status"});
  }
  if (!settings.metricsApi.enabled) return;
  may.allowReading("", {"namespaces", "nodes", "pods", "services"});
  may.allow({"list"}, api::kJobs);
}

Manifest controllerRole(const api::Config& config) {
  Permissions may;
  if (!config.settings.metricsApi.standalone) {
    allowQueueing(may, config);
    allowGating(may, config);
    if (!config.resources.deviceClassMappings.empty()) {
      may.allowReading(jobs::devices::kGroup,
                       {"deviceclasses", "resourceclaimtemplates", "resourceslices"});
    }
    allowPlacing(may);
    allowProvisioning(may);
    if (config.gate("MultiKueue")) allowDispatching(may, config);
    allowScaling(may, config.settings.autoscaler);
  }
  allowMeasuring(may, config.settings);
  for (const TrustHolder& holder : trustHolders(config)) {
    if (config.internalCertManagement.enable || holder.resource == kWebhookConfigurations) {
      may.allow({"get", "patch"}, holder.resource, {holder.name});
    }
  }
  // To ask who a client of /metrics or an aggregated API is, and what it may read.
  may.allow({"create"}, "authentication.k8s.io", {"selfsubjectreviews", "tokenreviews"});
  may.allow({"create"}, "authorization.k8s.io", {"subjectaccessreviews"});
  return may.role({"", kName});
}

Manifest leaseRole(const api::LeaderElection& election) {
  Permissions may;
  // RBAC cannot limit a POST by name.
  may.allow({"create"}, api::kLeases);
  may.allow({"get", "list", "watch", "update"}, api::kLeases, {election.resourceName});
  return may.role({election.resourceNamespace, "muster-lease"});
}

Manifest secretRole(const api::Config& config) {
  Permissions may;
  may.allow({"get", "create", "patch"}, api::kSecrets, {secretKey(config).name});
  return may.role({config.ns, "muster-certificate"});
}

// A MultiKueueCluster may name any Secret of muster's own namespace.
Manifest kubeconfigRole(const api::Config& config) {
  Permissions may;
  may.allow({"list", "watch"}, api::kSecrets);
  return may.role({config.ns, "muster-kubeconfigs"});
}

// RBAC cannot limit it to the names of days.
Manifest usageRole(const api::Config& config) {
  Permissions may;
  may.allow({"get", "list", "watch", "create", "update", "delete"}, api::kConfigMaps);
  return may.role({config.ns, "muster-usage"});
}

// The ConfigMap says which front proxy speaks for the API server.
Manifest frontProxyRole() {
  Permissions may;
  may.allow({"get", "list", "watch"}, api::kConfigMaps, {"extension-apiserver-authentication"});
  return may.role({"kube-system", "muster-front-proxy"});
}

Manifest bindingFor(const Manifest& role, const api::Config& config) {
  const Key key = keyOf(role.object);
  Json body;
  ensure(body, "roleRef") = {
      {"apiGroup", kRbacGroup}, {"kind", role.resource.kind}, {"name", key.name}};
  ensure(body, "subjects")
      .emplace_array()
      .push_back(JsonObject{
          {"kind", kServiceAccounts.kind}, {"name", kServiceAccount}, {"namespace", config.ns}});
  return makeManifest(key.ns.empty() ? kClusterRoleBindings : kRoleBindings, key, std::move(body));
}

// Whoever may view a namespace may read its metrics, as `kubectl top` needs.
Manifest metricsViewerRole(const api::MetricsApiSettings& settings) {
  Permissions may;
  for (const api::MetricsGroup group : api::servedGroups(settings)) {
    may.allow({"get", "list"}, api::nameOf(group), {"*"});
  }
  Manifest role = may.role({"", "muster-metrics-viewer"});
  ensure(role.object, "metadata", "labels", "rbac.authorization.k8s.io/aggregate-to-view") = "true";
  return role;
}

// A preview stores nothing, so it too only reads.
void allowAsking(Permissions& may) {
  may.allowReading(api::visibility::kGroup, {"localqueues/pendingworkloads"});
  may.allow({"list"}, api::insight::kEstimates);
  may.allow({"list"}, api::insight::kGroup, {insight::kUsageResource});
  may.allow({"get"}, api::insight::kExplanations);
  may.allow({"create"}, api::insight::kPreviews);
}

Permissions userPermissions(const api::Config& config) {
  Permissions may;
  for (const jobs::Adapter* adapter : jobs::enabledAdapters(config)) {
    const api::Resource& job = adapter->resource();
    may.allowManaging(job.group, {job.plural});
    may.allow({"get"}, job.group, {job.plural + "/status"});
  }
  may.allowReading(api::kWorkloads.group, {"localqueues", "workloads"});
  may.allow({"get"}, api::kWorkloads.group, {"localqueues/status", "workloads/status"});
  may.allow({"get", "list", "watch"}, api::kProvisioningRequests);
  allowAsking(may);
  return may;
}

// Whoever holds Kubernetes' own view, edit or admin role in a namespace can see why its jobs wait.
Manifest viewerRole() {
  Permissions may;
  may.allowReading(api::kWorkloads.group, {"localqueues", "workloads"});
  allowAsking(may);
  Manifest role = may.role({"", "muster-viewer"});
  // The other two include view.
  ensure(role.object, "metadata", "labels", "rbac.authorization.k8s.io/aggregate-to-view") = "true";
  return role;
}

Permissions administratorPermissions(const api::Config& config) {
  Permissions may = userPermissions(config);
  may.allowManaging(api::kWorkloads.group, queueingPlurals());
  may.allow({"get"}, api::kWorkloads.group, {"clusterqueues/status", "cohorts/status"});
  may.allowReading(api::visibility::kGroup, {"clusterqueues/pendingworkloads"});
  return may;
}

}  // namespace

std::vector<Manifest> accessManifests(const api::Config& config) {
  std::vector<Manifest> roles = {controllerRole(config), frontProxyRole()};
  if (config.leaderElection.leaderElect) roles.push_back(leaseRole(config.leaderElection));
  if (config.internalCertManagement.enable) roles.push_back(secretRole(config));
  if (!config.settings.metricsApi.standalone) roles.push_back(usageRole(config));
  if (!config.settings.metricsApi.standalone && config.gate("MultiKueue")) {
    roles.push_back(kubeconfigRole(config));
  }

  std::vector<Manifest> all = {makeManifest(kServiceAccounts, {config.ns, kServiceAccount})};
  for (const Manifest& role : roles) {
    all.push_back(role);
    all.push_back(bindingFor(role, config));
  }
  const api::MetricsApiSettings& metrics = config.settings.metricsApi;
  if (metrics.enabled) all.push_back(metricsViewerRole(metrics));
  if (metrics.standalone) return all;
  all.push_back(administratorPermissions(config).role({"", "kueue-batch-admin-role"}));
  all.push_back(userPermissions(config).role({"", "kueue-batch-user-role"}));
  all.push_back(viewerRole());
  all.push_back(makeManifest(kClusterRoles, {"", "kueue-metrics-reader"},
                             fixedYaml("rules: [{nonResourceURLs: [/metrics], verbs: [get]}]")));
  return all;
}

}  // namespace muster::install
