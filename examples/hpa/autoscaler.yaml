# The pauses are seconds here, so that the story is short. Their defaults are 10m.
apiVersion: autoscaling.openshift.io/v1
kind: ClusterAutoscaler
metadata:
  name: default
spec:
  scaleDown: {enabled: true, delayAfterAdd: 2s, unneededTime: 2s}
---
apiVersion: autoscaling.openshift.io/v1beta1
kind: MachineAutoscaler
metadata:
  name: gpu
  namespace: openshift-machine-api
spec:
  minReplicas: 1
  maxReplicas: 4
  scaleTargetRef: {apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, name: gpu}
