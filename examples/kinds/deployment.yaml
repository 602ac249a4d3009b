apiVersion: apps/v1
kind: Deployment
metadata:
  name: deployment
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  replicas: 2
  selector:
    matchLabels: {app: deployment}
  template:
    metadata:
      labels: {app: deployment}
    spec:
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, infinity]
        resources:
          requests: {cpu: 1}
          limits: {nvidia.com/gpu: 1}
