{{/* A Job that runs `muster ARGS` at .events, under an account that exists only for that long.
It takes .root, .name, .events, .args, the account's .clusterRules and .rules, and optionally a
ClusterRole .alsoAs and the text .config. */}}
{{- define "muster.hook" -}}
{{- $namespace := .root.Release.Namespace }}
{{- $values := .root.Values }}
{{- $always := dict "helm.sh/hook" .events "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" }}
{{- $shared := dict "name" .name "annotations" $always | toJson }}
{{- $own := dict "name" .name "annotations" $always "namespace" $namespace | toJson }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" .name "namespace" $namespace) | toJson }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ $own }}
{{- range $kind, $rules := dict "ClusterRole" .clusterRules "Role" .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ ternary $own $shared (eq $kind "Role") }}
rules: {{ toJson $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ ternary $own $shared (eq $kind "Role") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
subjects: {{ $subjects }}
{{- end }}
{{- with .alsoAs }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ dict "name" (print $.name "-as-" .) "annotations" $always | toJson }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ . }}}
subjects: {{ $subjects }}
{{- end }}
{{- with .config }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ $own }}
data: {config.yaml: {{ toJson . }}}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .name }}
  namespace: {{ quote $namespace }}
  annotations:
    helm.sh/hook: {{ quote .events }}
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .name }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{ $field }}: {{ get $values $field | toJson }}
      {{- end }}
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: muster
        image: {{ include "muster.image" .root | quote }}
        imagePullPolicy: {{ $values.image.pullPolicy }}
        args: {{ toJson .args }}
        resources: {requests: {cpu: 100m, memory: 128Mi}}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        {{- if .config }}
        volumeMounts: [{name: config, mountPath: /etc/muster, readOnly: true}]
      volumes: [{name: config, configMap: {name: {{ .name }}}}]
        {{- end }}
{{- end }}
