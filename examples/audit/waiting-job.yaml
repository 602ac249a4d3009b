# Needs half of the quota.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox
        command: [sleep, infinity]
        resources:
          limits: {nvidia.com/gpu: 4}
