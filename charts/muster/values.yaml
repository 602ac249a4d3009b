# The text of a file as `muster install --config` takes it, for `--set-file configFile=FILE`.
configFile: ""
# Fields of Kueue's Configuration and of muster's Settings. They go on top of that file.
config: {}
settings: {}

image:
  # No image is published: push the one that `./dev package` makes to a registry of yours.
  registry: ""
  repository: muster
  # The chart's appVersion if empty. A digest wins over a tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
# Each as {name: SECRET}.
imagePullSecrets: []

# kueue-controller-manager keeps scripts working that wait for Kueue's Deployment.
deploymentName: muster
# One, whatever this says, without leader election.
replicas: 2
priorityClassName: system-cluster-critical
logLevel: info
resources: {}
nodeSelector: {}
tolerations: []
affinity: {}
hostNetwork: false
podLabels: {}
podAnnotations: {}
env: []
# Sidecars, such as a proxy that signs requests to a managed Prometheus.
extraContainers: []
extraVolumes: []
extraVolumeMounts: []
serviceAccount:
  annotations: {}

service:
  port: 443
  # The API server reaches the pods at this host, and not through a cluster IP.
  externalName: ""

# As in prometheus-adapter's chart. A url also turns the metrics APIs on.
prometheus:
  url: ""
  port: 9090
  path: ""
rules:
  default: true
  custom: []
  # A ConfigMap with the key config.yaml, which replaces all the other rules.
  existing: ""
  external: []
  resource: {}
metricsApi:
  # Serve them from a Deployment of their own, muster-metrics.
  separate: false

# The dashboard for everyone. Each viewer brings a token; the pod has none.
dashboard:
  enabled: false
  replicas: 1
  # Each viewer has watches and a cache.
  maxViewers: 32
  # A Secret of the type kubernetes.io/tls. Without one the pod serves plain HTTP.
  tlsSecret: ""
  apiServer: https://kubernetes.default.svc
  # NAMESPACE/NAME:PORT, to reach Prometheus through the API server, with the viewer's token.
  prometheusService: ""
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  # Such as an authenticating proxy, whose port the Service should then point to.
  extraContainers: []
  extraVolumes: []
  service: {port: 80, targetPort: web}

certManager:
  enabled: false
  # If empty, the chart makes an authority of its own.
  issuerRef: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# The rules in alerts/.
prometheusRule:
  enabled: false
  labels: {}
  # Names of alerts to leave out.
  disabled: []

# ConfigMaps for Grafana's sidecar, which finds them by these labels.
grafanaDashboards:
  enabled: false
  # The release's if empty.
  namespace: ""
  labels: {grafana_dashboard: "1"}
  annotations: {}

flowSchema:
  enabled: true
  priorityLevel: workload-high

# CRDs of other projects that muster needs, such as ProvisioningRequest. Helm leaves out any that the
# cluster has. `helm template` cannot see them, so turn this off there if it has.
sharedCrds: true

# From a Kueue in the release's namespace. It needs `helm install --take-ownership`.
takeOver:
  enabled: false
  # The operator or extension that installed Kueue no longer puts it back.
  managerStopped: false

uninstall:
  # What `helm uninstall` does while jobs wait: Refuse, Release them, or leave them for a Handover.
  waitingJobs: Refuse
