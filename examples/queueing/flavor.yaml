# A kind of node. With no labels or taints, it stands for any node.
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata:
  name: on-demand
