# All 16 GPUs, for at most an hour.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels:
    kueue.x-k8s.io/queue-name: research
    kueue.x-k8s.io/max-exec-time-seconds: "3600"
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: worker
        image: busybox:1.37
        command: [sleep, infinity]
        resources:
          limits: {nvidia.com/gpu: 8}
