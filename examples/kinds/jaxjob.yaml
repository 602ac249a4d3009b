apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: jaxjob
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: jax
            image: busybox:1.37
            command: [sleep, "600"]
            resources:
              requests: {cpu: 1}
              limits: {nvidia.com/gpu: 1}
