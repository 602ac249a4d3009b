apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: mpijob
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
          - name: mpi
            image: busybox:1.37
            command: [sleep, "600"]
            resources:
              requests: {cpu: 1}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: mpi
            image: busybox:1.37
            command: [sleep, "600"]
            resources:
              requests: {cpu: 1}
              limits: {nvidia.com/gpu: 1}
