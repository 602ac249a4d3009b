# One trial of a sweep: 4 GPUs, until its time limit ends it.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: sweep-
  labels:
    kueue.x-k8s.io/queue-name: research
    kueue.x-k8s.io/max-exec-time-seconds: "12"
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, infinity]
        resources:
          limits: {nvidia.com/gpu: 4}
