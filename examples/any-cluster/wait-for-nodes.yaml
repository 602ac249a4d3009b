# For an autoscaler that serves ProvisioningRequests. Apply it over the check in ../gang/queues.yaml.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata:
  name: whole-gang
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: nodes
  annotations:
    muster.dev/wait-for-nodes: "true"
    muster.dev/provisioning-timeout: 20m
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: whole-gang}
