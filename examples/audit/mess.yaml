# Uses its GPUs.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox
        command: [sleep, infinity]
        resources:
          limits: {nvidia.com/gpu: 4}
---
# Gets quota, but no node has this label.
apiVersion: batch/v1
kind: Job
metadata:
  name: misplaced
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {gpu-model: a1000}
      containers:
      - name: main
        image: busybox
        command: [sleep, infinity]
        resources:
          limits: {nvidia.com/gpu: 8}
---
# Runs, and leaves its simulated GPUs unused.
apiVersion: batch/v1
kind: Job
metadata:
  name: notebook
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  template:
    metadata:
      annotations:
        sandbox.muster.dev/gpu-utilization: "0"
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox
        command: [sleep, infinity]
        resources:
          limits: {nvidia.com/gpu: 2}
---
# Made by hand for a job that never came.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: forgotten
  namespace: research
spec:
  queueName: gpus
  podSets:
  - name: main
    count: 2
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: main
          image: busybox
          resources:
            limits: {nvidia.com/gpu: 1}
---
# Takes a GPU without asking any queue.
apiVersion: v1
kind: Pod
metadata:
  name: debug
  namespace: research
spec:
  containers:
  - name: main
    image: busybox
    command: [sleep, infinity]
    resources:
      limits: {nvidia.com/gpu: 1}
