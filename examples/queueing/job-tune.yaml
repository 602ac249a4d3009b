apiVersion: batch/v1
kind: Job
metadata:
  name: tune
  namespace: batch-jobs
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "3"]
        resources:
          limits: {nvidia.com/gpu: 2}
