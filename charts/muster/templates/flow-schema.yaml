{{- if .Values.flowSchema.enabled }}
{{- $account := dict "kind" "ServiceAccount" "serviceAccount" (dict "name" "kueue-controller-manager" "namespace" .Release.Namespace) }}
{{- /* A burst of admissions must not queue in front of the Lease's renewal. */}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: muster-lease}
spec:
  matchingPrecedence: 850
  priorityLevelConfiguration: {name: leader-election}
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects: [{{ toJson $account }}]
    resourceRules:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update], namespaces: ["*"]}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: muster}
spec:
  matchingPrecedence: 950
  priorityLevelConfiguration: {name: {{ quote .Values.flowSchema.priorityLevel }}}
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects: [{{ toJson $account }}]
    resourceRules:
    - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
{{- end }}
