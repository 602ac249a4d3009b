# The queue of queues.yaml with backfill. To see what that changes, from this folder:
#   muster simulate -f queues.yaml --compare backfill.yaml --trace jobs.csv
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: training
  annotations:
    muster.dev/backfill: "true"
    # A reservation has a time only if the running jobs have limits.
    muster.dev/default-run-time: 24h
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: gpu-nodes
      resources:
      - name: nvidia.com/gpu
        nominalQuota: 16
