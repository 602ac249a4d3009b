# For `muster install --config` and `muster run --config`, where muster buys no machines.
apiVersion: muster.dev/v1alpha1
kind: Settings
autoscaler:
  mode: NodesOnly
  placeholders:
    enabled: true # Only placeholders.yaml needs them.
