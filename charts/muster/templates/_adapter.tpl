{{/* The Settings that prometheus-adapter's values stand for. */}}
{{- define "muster.adapterSettings" -}}
{{- $prometheus := .root.Values.prometheus }}
{{- $rules := .root.Values.rules }}
{{- with $prometheus.url }}
prometheus:
  url: {{ print (tpl . $.root) (ternary (print ":" $prometheus.port) "" (not (empty $prometheus.port))) $prometheus.path | quote }}
{{- end }}
{{- if dig "metricsApi" "enabled" (not (empty $prometheus.url)) .settings }}
{{- $groups := list }}
{{- if or $rules.default $rules.custom $rules.existing }}{{ $groups = append $groups "custom.metrics.k8s.io" }}{{ end }}
{{- if $rules.external }}{{ $groups = append $groups "external.metrics.k8s.io" }}{{ end }}
{{- if $rules.resource }}{{ $groups = append $groups "metrics.k8s.io" }}{{ end }}
metricsApi:
  enabled: true
  rulesFile: {{ ternary "rules.yaml" "/etc/muster-rules/config.yaml" (empty $rules.existing) }}
  {{- /* muster's own GPU metrics need no rule. */}}
  groups: {{ dig "metricsApi" "groups" list .settings | default $groups | default (list "custom.metrics.k8s.io") | toJson }}
{{- end }}
{{- end }}

{{/* Serves every series that has a namespace: counters as rates, and the rest as sums. */}}
{{- define "muster.defaultRules" -}}
{{- $pods := dict "namespace" (dict "resource" "namespace") "pod" (dict "resource" "pod") }}
{{- $containers := dict "prefix" "container_" "only" `,container!="POD"` "resources" (dict "overrides" $pods) "query" `{__name__=~"^container_.*",container!="POD",namespace!="",pod!=""}` }}
{{- $others := dict "prefix" "" "only" "" "resources" (dict "template" "<<.Resource>>") "query" `{namespace!="",__name__!~"^container_.*"}` }}
{{- range $family := list $containers $others }}
{{- $longer := "" }}
{{- range $suffix := list "_seconds_total" "_total" "" }}
{{- $series := printf "<<.Series>>{<<.LabelMatchers>>%s}" $family.only }}
- seriesQuery: {{ quote $family.query }}
  {{- with $longer }}
  seriesFilters: [{isNot: "{{ . }}$"}]
  {{- end }}
  resources: {{ toJson $family.resources }}
  name: {matches: "^{{ $family.prefix }}(.*){{ $suffix }}$"}
  metricsQuery: {{ ternary $series (printf "rate(%s[5m])" $series) (empty $suffix) | printf "sum(%s) by (<<.GroupBy>>)" | quote }}
{{- $longer = $suffix }}
{{- end }}
{{- end }}
{{- end }}

{{- define "muster.rules" -}}
{{- $given := .Values.rules }}
{{- $file := dict "rules" (concat (ternary (include "muster.defaultRules" . | fromYamlArray) list $given.default) $given.custom | default list) }}
{{- with $given.external }}{{ $_ := set $file "externalRules" . }}{{ end }}
{{- with $given.resource }}{{ $_ := set $file "resourceRules" . }}{{ end }}
{{- toYaml $file }}
{{ end }}
