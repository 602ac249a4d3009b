# config.yaml tells muster how to read this kind.
apiVersion: example.com/v1
kind: Render
metadata:
  name: render
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  workers: 2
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
