# 8 GPUs, which is the team's whole quota.
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: vision
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "3600"]
        resources:
          limits: {nvidia.com/gpu: 4}
---
# 8 more, which it can only borrow.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: vision
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "3600"]
        resources:
          limits: {nvidia.com/gpu: 4}
