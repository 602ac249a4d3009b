# Raise or lower spec.parallelism while it runs.
apiVersion: batch/v1
kind: Job
metadata:
  name: elastic
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
  annotations:
    kueue.x-k8s.io/elastic-job: "true"
spec:
  parallelism: 2
  completions: 100
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "600"]
        resources:
          requests: {cpu: 1}
          limits: {nvidia.com/gpu: 1}
