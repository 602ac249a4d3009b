{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $unwanted := .disabled }}
{{- if lt (int $.Values.replicas) 2 }}
{{- $unwanted = append $unwanted "MusterHasNoStandby" }}
{{- end }}
{{- $known := list }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: muster
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ toJson .labels }}
spec:
  groups:
  {{- range $path, $_ := $.Files.Glob "alerts/*.yaml" }}
  {{- range $group := ($.Files.Get $path | fromYaml).groups }}
  {{- $rules := list }}
  {{- range $group.rules }}
  {{- $known = append $known .alert }}
  {{- if not (has .alert $unwanted) }}
  {{- $rules = append $rules . }}
  {{- end }}
  {{- end }}
  - {{ dict "name" $group.name "rules" $rules | toJson }}
  {{- end }}
  {{- end }}
{{- range .disabled }}
{{- if not (has . $known) }}
{{- fail (printf "prometheusRule.disabled: there is no alert %s; there are %s" . (join ", " $known)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
