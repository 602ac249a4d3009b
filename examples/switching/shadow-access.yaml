# An account that can run `muster run --shadow`, and can change nothing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster-shadow
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-shadow
rules:
- apiGroups: [""]
  resources: [limitranges, namespaces, nodes, pods, podtemplates]
  verbs: [get, list, watch]
- apiGroups:
  - apps
  - autoscaling.x-k8s.io
  - batch
  - jobset.x-k8s.io
  - kubeflow.org
  - kueue.x-k8s.io
  - leaderworkerset.x-k8s.io
  - node.k8s.io
  - ray.io
  - resource.k8s.io
  - scheduling.k8s.io
  - sparkoperator.k8s.io
  - trainer.kubeflow.org
  - workload.codeflare.dev
  resources: ["*"]
  verbs: [get, list, watch]
# To find Kueue and its configuration. The shadow needs none of these if it is given --config.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [kueue-manager-config]
  verbs: [get]
- apiGroups: [admissionregistration.k8s.io, apiextensions.k8s.io]
  resources:
  - customresourcedefinitions
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-shadow
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-shadow}
subjects:
- {kind: ServiceAccount, name: muster-shadow, namespace: kueue-system}
