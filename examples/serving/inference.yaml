apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
  labels:
    kueue.x-k8s.io/queue-name: gpus
    kueue.x-k8s.io/priority-class: serving
spec:
  selector:
    matchLabels: {app: inference}
  strategy:
    # A surge pod would need quota of its own.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {app: inference}
    spec:
      containers:
      - name: server
        image: registry.example.com/inference:1
        resources:
          limits: {nvidia.com/gpu: 1}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: inference
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: inference}
  maxReplicas: 5
  metrics:
  - type: Pods
    pods:
      metric: {name: DCGM_FI_DEV_GPU_UTIL}
      target: {type: AverageValue, averageValue: "5"}
  behavior:
    # So that the story is short. The default is 300.
    scaleDown: {stabilizationWindowSeconds: 0}
