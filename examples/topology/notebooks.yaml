# Two pods that go through no queue, and fill two nodes of the rack r2.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notebook
spec:
  replicas: 2
  selector:
    matchLabels: {app: notebook}
  template:
    metadata:
      labels: {app: notebook}
    spec:
      nodeSelector:
        sandbox.muster.dev/rack: r2
      containers:
      - name: notebook
        image: busybox:1.37
        command: [sleep, infinity]
        resources:
          limits: {nvidia.com/gpu: 8}
