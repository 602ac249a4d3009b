{{- if .Values.grafanaDashboards.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ base $path | trimSuffix ".json" }}-dashboard
  namespace: {{ $.Values.grafanaDashboards.namespace | default $.Release.Namespace | quote }}
  labels: {{ toJson $.Values.grafanaDashboards.labels }}
  annotations: {{ toJson $.Values.grafanaDashboards.annotations }}
data:
  {{ base $path }}: {{ $.Files.Get $path | toJson }}
{{- end }}
{{- end }}
