apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
metadata:
  name: appwrapper
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  components:
  - template:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: wrapped}
      data: {epochs: "3"}
  - template:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: wrapped}
      spec:
        parallelism: 2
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
