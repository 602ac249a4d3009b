apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: paddlejob
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: paddle
            image: busybox:1.37
            command: [sleep, "600"]
            resources:
              requests: {cpu: 1}
              limits: {nvidia.com/gpu: 1}
