apiVersion: batch/v1
kind: Job
metadata:
  name: large
  namespace: batch-jobs
  labels:
    kueue.x-k8s.io/queue-name: sample-queue
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "20"]
        resources:
          requests: {cpu: 2, memory: 1Gi}
