#include "base/encoding.h"
#include "install/adopted_config.h"
#include "install/objects.h"

// The Deployment, and the way to it.
namespace muster::install {
namespace {

// It names no user, since OpenShift refuses any but the one that it assigns. The pause before a
// stop lets the Service drop the pod first, or webhook calls would fail in every rollout.
constexpr const char* kDeploymentYaml = R"(
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: &labels {app.kubernetes.io/name: muster}
  template:
    metadata:
      labels: *labels
    spec:
      priorityClassName: system-cluster-critical
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector: {matchLabels: *labels}
      containers:
      - name: muster
        imagePullPolicy: IfNotPresent
        args: [run, --config, /etc/muster/config.yaml]
        ports:
        - {name: https, protocol: TCP}
        resources:
          requests: {cpu: 200m, memory: 256Mi}
        startupProbe:
          httpGet: {path: /healthz, port: https, scheme: HTTPS}
          periodSeconds: 2
          failureThreshold: 90
        livenessProbe:
          httpGet: {path: /healthz, port: https, scheme: HTTPS}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: https, scheme: HTTPS}
          periodSeconds: 5
          timeoutSeconds: 5
        lifecycle:
          preStop: {sleep: {seconds: 5}}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: config, mountPath: /etc/muster, readOnly: true}
      volumes:
      - name: config
        configMap: {name: muster}
)";

constexpr const char* kServiceYaml = R"(
spec:
  type: ClusterIP
  selector: {app.kubernetes.io/name: muster}
  ports:
  - {name: https, protocol: TCP, port: 443, targetPort: https}
)";

constexpr const char* kDisruptionBudgetYaml = R"(
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: muster}
)";

// Some clusters, such as GKE's, let a namespace use a critical class only if a quota covers it.
constexpr const char* kCriticalQuotaYaml = R"(
spec:
  hard: {pods: 1k}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
)";

void mountClusterApiAccess(const api::AutoscalerSettings& settings, Json& pod, Json& container) {
  const std::string& file = settings.clusterApi.kubeconfig;
  if (!settings.scalesMachines() || file.empty()) return;
  const JsonObject mount{
      {"name", "cluster-api"}, {"mountPath", file}, {"subPath", "kubeconfig"}, {"readOnly", true}};
  ensure(container, "volumeMounts").as_array().push_back(mount);
  // The kubelet never updates a file that is mounted on its own.
  const JsonObject followed{
      {"name", "cluster-api"}, {"mountPath", kClusterApiFolder}, {"readOnly", true}};
  ensure(container, "volumeMounts").as_array().push_back(followed);
  Json volume = JsonObject{{"name", "cluster-api"}};
  ensure(volume, "secret", "secretName") = "muster-cluster-api";
  ensure(pod, "spec", "volumes").as_array().push_back(std::move(volume));
}

void mountPrometheusAccess(const api::PrometheusSettings& settings, Json& pod, Json& container) {
  if (settings.secretName.empty()) return;
  const JsonObject mount{
      {"name", "prometheus"}, {"mountPath", "/etc/muster-prometheus"}, {"readOnly", true}};
  ensure(container, "volumeMounts").as_array().push_back(mount);
  Json volume = JsonObject{{"name", "prometheus"}};
  ensure(volume, "secret", "secretName") = settings.secretName;
  ensure(pod, "spec", "volumes").as_array().push_back(std::move(volume));
}

Json deploymentBody(const Options& options) {
  const api::Config& config = options.config;
  Json body = fixedYaml(kDeploymentYaml);
  Json& pod = ensure(body, "spec", "template");
  // muster reads its file once, so a new one must replace the pods.
  ensure(pod, "metadata", "annotations", "muster.dev/config-hash") =
      sha256Hex(options.configText + options.rulesText.value_or(""));
  ensure(pod, "spec", "serviceAccountName") = kServiceAccount;
  if (!config.leaderElection.leaderElect) {
    // With no Lease, two at once would both admit.
    ensure(body, "spec", "replicas") = 1;
    ensure(body, "spec", "strategy") = JsonObject{{"type", "Recreate"}};
  }
  Json& container = ensure(pod, "spec", "containers").as_array().front();
  ensure(container, "image") = options.image.empty() ? kDefaultImage : options.image;
  ensure(ensure(container, "ports").as_array().front(), "containerPort") = config.webhook.port;
  mountClusterApiAccess(config.settings.autoscaler, pod, container);
  mountPrometheusAccess(config.settings.prometheus, pod, container);
  if (config.internalCertManagement.enable) return body;

  ensure(container, "volumeMounts")
      .as_array()
      .push_back(JsonObject{
          {"name", "certificate"}, {"mountPath", config.webhook.certDir}, {"readOnly", true}});
  Json volume = JsonObject{{"name", "certificate"}};
  ensure(volume, "secret", "secretName") = secretKey(config).name;
  ensure(pod, "spec", "volumes").as_array().push_back(std::move(volume));
  return body;
}

Json serviceBody(const Options& options) {
  if (!options.advertise) return fixedYaml(kServiceYaml);
  Json body;
  ensure(body, "spec") = {{"type", "ExternalName"}, {"externalName", options.advertise->host}};
  return body;
}

}  // namespace

std::vector<Manifest> serverManifests(const Options& options) {
  const std::string& ns = options.config.ns;
  Json file;
  ensure(file, "data", kConfigFile) = options.configText;
  if (options.rulesText) ensure(file, "data", kRulesFile) = *options.rulesText;
  Manifest configMap = makeManifest(api::kConfigMaps, {ns, kName}, std::move(file));
  if (!options.adoptedFrom.empty()) {
    ensure(configMap.object, "metadata", "annotations", kAdoptedFrom) = options.adoptedFrom;
  }
  std::vector<Manifest> all = {
      std::move(configMap),
      makeManifest(kServices, {ns, options.config.internalCertManagement.webhookServiceName},
                   serviceBody(options)),
  };
  if (options.advertise) return all;
  all.push_back(makeManifest(kResourceQuotas, {ns, kName}, fixedYaml(kCriticalQuotaYaml)));
  all.push_back(makeManifest(kDeployments, {ns, kName}, deploymentBody(options)));
  all.push_back(makeManifest(kDisruptionBudgets, {ns, kName}, fixedYaml(kDisruptionBudgetYaml)));
  return all;
}

}  // namespace muster::install
