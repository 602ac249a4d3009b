apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: xgboostjob
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
          - name: xgboost
            image: busybox:1.37
            command: [sleep, "600"]
            resources:
              requests: {cpu: 1}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: xgboost
            image: busybox:1.37
            command: [sleep, "600"]
            resources:
              requests: {cpu: 1}
              limits: {nvidia.com/gpu: 1}
