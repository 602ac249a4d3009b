{{- define "muster.takeOverRights" -}}
clusterRules:
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list, delete]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, patch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, delete]}
- {apiGroups: [apps], resources: [deployments], verbs: [list]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [get, delete]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings, rolebindings], verbs: [list, delete]}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get]}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, patch, delete]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get, patch]}
- {apiGroups: [""], resources: [services], verbs: [get, delete]}
- {apiGroups: [apps], resources: [deployments], verbs: [delete]}
{{- end }}

{{- if .Values.takeOver.enabled }}
{{- $hook := include "muster.takeOverRights" . | fromYaml }}
{{- $_ := set $hook "root" . }}
{{- $_ := set $hook "config" ((include "muster.documents" . | fromJson).config | toYaml) }}
{{- $args := list "install" "--config" "/etc/muster/config.yaml" }}
{{- if .Values.takeOver.managerStopped }}{{ $args = append $args "--manager-stopped" }}{{ end }}
{{ include "muster.hook" (merge (dict "name" "muster-take-over" "events" "pre-install,pre-upgrade" "args" (append $args "--helm-hook=before")) $hook) }}
{{ include "muster.hook" (merge (dict "name" "muster-retire-kueue" "events" "post-install,post-upgrade" "args" (append $args "--helm-hook=after")) $hook) }}
{{- end }}
