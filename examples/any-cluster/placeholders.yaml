# For an autoscaler that sees only unschedulable pods. Apply it over the check in ../gang/queues.yaml.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata:
  name: whole-gang
spec:
  provisioningClassName: placeholder.muster.dev
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: nodes
  annotations:
    muster.dev/provisioning-timeout: 20m
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: whole-gang}
