# The levels are node labels, widest first. These are the sandbox's.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: data-center
spec:
  levels:
  - nodeLabel: sandbox.muster.dev/block
  - nodeLabel: sandbox.muster.dev/rack
  - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: h100
spec:
  nodeLabels:
    nvidia.com/gpu.present: "true"
  topologyName: data-center
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: training
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: h100
      resources:
      - name: nvidia.com/gpu
        nominalQuota: 64
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: training
spec:
  clusterQueue: training
