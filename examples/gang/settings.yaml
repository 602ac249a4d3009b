# For `muster install --config` and `muster run --config`. On OpenShift, use the mode Beside.
apiVersion: muster.dev/v1alpha1
kind: Settings
autoscaler:
  mode: Full
