apiVersion: v1
kind: Pod
metadata:
  name: pair-driver
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
    kueue.x-k8s.io/pod-group-name: pair
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "2"
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: busybox:1.37
    command: [sleep, "600"]
    resources:
      requests: {cpu: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-worker
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
    kueue.x-k8s.io/pod-group-name: pair
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "2"
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: busybox:1.37
    command: [sleep, "600"]
    resources:
      requests: {cpu: 1}
      limits: {nvidia.com/gpu: 2}
