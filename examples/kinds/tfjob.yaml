apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: tfjob
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  tfReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: tensorflow
            image: busybox:1.37
            command: [sleep, "600"]
            resources:
              requests: {cpu: 1}
              limits: {nvidia.com/gpu: 1}
    PS:
      replicas: 1
      template:
        spec:
          containers:
          - name: tensorflow
            image: busybox:1.37
            command: [sleep, "600"]
            resources:
              requests: {cpu: 1}
