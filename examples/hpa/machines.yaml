# One simulated machine with two GPUs. A real cluster has MachineSets of its own.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: gpu
  namespace: openshift-machine-api
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/cpu: "16"
    capacity.cluster-autoscaler.kubernetes.io/memory: 64Gi
    capacity.cluster-autoscaler.kubernetes.io/gpu-count: "2"
spec:
  replicas: 1
  template:
    spec:
      metadata:
        labels:
          cluster-api/accelerator: nvidia-l4
