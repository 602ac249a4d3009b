# For nodes that no autoscaler changes. Apply it over the check in ../gang/queues.yaml.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata:
  name: whole-gang
spec:
  provisioningClassName: gang.muster.dev
  parameters:
    ValidUntilSeconds: "7200" # How long to wait for room.
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: nodes
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: whole-gang}
