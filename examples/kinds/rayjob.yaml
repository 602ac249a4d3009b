apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rayjob
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  entrypoint: sleep 600
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers:
          - name: head
            image: rayproject/ray:2.52.0
            resources:
              requests: {cpu: 1}
    workerGroupSpecs:
    - groupName: gpus
      replicas: 2
      template:
        spec:
          containers:
          - name: worker
            image: rayproject/ray:2.52.0
            resources:
              requests: {cpu: 1}
              limits: {nvidia.com/gpu: 1}
