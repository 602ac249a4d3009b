apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: torch
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
  template:
    spec:
      replicatedJobs:
      - name: node
        template:
          metadata:
            labels:
              trainer.kubeflow.org/trainjob-ancestor-step: trainer
          spec:
            template:
              spec:
                containers:
                - name: node
                  image: busybox:1.37
                  command: [sleep, "600"]
                  resources:
                    requests: {cpu: 1}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: trainjob
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  runtimeRef:
    kind: TrainingRuntime
    name: torch
  trainer:
    numNodes: 2
    resourcesPerNode:
      limits: {nvidia.com/gpu: 2}
