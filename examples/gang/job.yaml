# Ten workers, of no use unless all of them run.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  parallelism: 10
  completions: 10
  completionMode: Indexed
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: worker
        image: busybox:1.37
        command: [sleep, "8"]
        resources:
          limits: {nvidia.com/gpu: 1}
