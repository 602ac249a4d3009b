# On each worker: the account that the manager's kubeconfig names. Add a rule like the one for jobs
# for every other kind that the manager queues.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: multikueue-manager
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: multikueue-manager
rules:
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: multikueue-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: multikueue-manager}
subjects:
- {kind: ServiceAccount, name: multikueue-manager, namespace: kueue-system}
