apiVersion: v1
kind: Namespace
metadata:
  name: batch-jobs
---
# The administrator's quota: 4 cpu and 8Gi on the flavor on-demand, open to every namespace.
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata:
  name: sample-jobs
spec:
  cohort: general
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: on-demand
      resources:
      - name: cpu
        nominalQuota: 4
      - name: memory
        nominalQuota: 8Gi
---
# What researchers in this namespace name in their Jobs.
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata:
  name: sample-queue
  namespace: batch-jobs
spec:
  clusterQueue: sample-jobs
