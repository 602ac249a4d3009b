{{- /* What `muster install` applies, with the values worked in. */}}
{{- if not .Values.takeOver.enabled }}
  {{- $workloads := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "workloads.kueue.x-k8s.io" }}
  {{- if eq (dig "spec" "conversion" "webhook" "clientConfig" "service" "path" "" $workloads) "/convert" }}
    {{- fail "The cluster has Kueue's CRDs. To take over, stop Kueue without uninstalling it, and add --take-ownership --set takeOver.enabled=true" }}
  {{- end }}
{{- end }}
{{- range $part := include "muster.parts" . | fromJsonArray }}
{{- range include "muster.installed" (set $part "files" $.Files) | fromYamlArray }}
{{- if not (include "muster.adjust" (dict "root" $ "part" $part "object" .) | trim) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
