# For `muster install --config`. The sandbox adds its own Prometheus; elsewhere set prometheus.url.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations:
  frameworks: [batch/job, deployment]
---
apiVersion: muster.dev/v1alpha1
kind: Settings
metricsApi:
  enabled: true
