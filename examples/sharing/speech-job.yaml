# 4 GPUs, well within the team's own quota.
apiVersion: batch/v1
kind: Job
metadata:
  name: transcribe
  namespace: speech
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "8"]
        resources:
          limits: {nvidia.com/gpu: 2}
