# For `muster install --config` and `muster run --config`. The sandbox adds its own Prometheus.
# Elsewhere, add:
#   prometheus:
#     url: http://prometheus.monitoring.svc:9090
apiVersion: muster.dev/v1alpha1
kind: Settings
metricsApi:
  enabled: true
autoscaler:
  mode: Full
