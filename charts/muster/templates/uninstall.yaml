{{- /* The hook also gets muster's own role, by which it finds and releases the jobs that wait. */}}
{{- define "muster.uninstallRights" -}}
alsoAs: muster
clusterRules:
- {apiGroups: [""], resources: [configmaps], verbs: [list]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, patch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list, delete]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, patch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, patch, delete]}
- {apiGroups: [kueue.x-k8s.io], resources: ["*"], verbs: [get, list, patch]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings, rolebindings], verbs: [list, delete]}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [delete]}
{{- end }}

{{- $flag := get (dict "Release" "--release" "Handover" "--handover") .Values.uninstall.waitingJobs }}
{{- $hook := dict "root" . "name" "muster-uninstall" "events" "pre-delete" "args" (list "uninstall" "--helm-hook" $flag | compact) }}
{{ include "muster.hook" (merge $hook (include "muster.uninstallRights" . | fromYaml)) }}
