{{/* Each of the muster.adjust templates edits .object in place, for .part and the chart's .root. */}}

{{- define "muster.image" -}}
{{- $image := .Values.image }}
{{- list $image.registry $image.repository | compact | join "/" }}
{{- with $image.digest }}@{{ . }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{- define "muster.annotate" -}}
{{- $_ := mergeOverwrite (first .).metadata (dict "annotations" (last .)) }}
{{- end }}

{{- define "muster.adjustDeployment" -}}
{{- $values := .root.Values }}
{{- $spec := .object.spec }}
{{- $pod := $spec.template.spec }}
{{- $container := first $pod.containers }}
{{- if eq .part.name "muster" }}{{ $_ := set .object.metadata "name" $values.deploymentName }}{{ end }}
{{- $_ := set $spec "replicas" (ternary $values.replicas (min 1 $values.replicas) .part.config.leaderElection.leaderElect) }}
{{- $_ := merge $spec.template.metadata.labels $values.podLabels }}
{{- include "muster.annotate" (list $spec.template (deepCopy $values.podAnnotations)) }}
{{- include "muster.annotate" (list $spec.template (dict "muster.dev/config-hash" (print .part.file .part.rules | sha256sum))) }}

{{- $_ := set $container "image" (include "muster.image" .root) }}
{{- $_ := set $container "imagePullPolicy" $values.image.pullPolicy }}
{{- $_ := set $container "args" (append $container.args (print "--log-level=" $values.logLevel)) }}
{{- range $field := list "env" "resources" }}
  {{- with get $values $field }}{{ $_ := set $container $field . }}{{ end }}
{{- end }}
{{- $_ := unset $pod "priorityClassName" }}
{{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" "imagePullSecrets" "hostNetwork" }}
  {{- with get $values $field }}{{ $_ := set $pod $field . }}{{ end }}
{{- end }}
{{- if $values.hostNetwork }}{{ $_ := set $pod "dnsPolicy" "ClusterFirstWithHostNet" }}{{ end }}

{{- $volumes := $values.extraVolumes }}
{{- $mounts := $values.extraVolumeMounts }}
{{- if and .part.rules $values.rules.existing }}
  {{- $volumes = append $volumes (dict "name" "rules" "configMap" (dict "name" $values.rules.existing)) }}
  {{- $mounts = append $mounts (dict "name" "rules" "mountPath" "/etc/muster-rules" "readOnly" true) }}
{{- end }}
{{- $_ := set $pod "volumes" (concat $pod.volumes $volumes) }}
{{- $_ := set $container "volumeMounts" (concat $container.volumeMounts $mounts) }}
{{- $_ := set $pod "containers" (concat $pod.containers $values.extraContainers) }}
{{- end }}

{{- define "muster.adjustConfigMap" -}}
{{- $data := dict "config.yaml" .part.file }}
{{- with .part.rules }}{{ $_ := set $data "rules.yaml" . }}{{ end }}
{{- with .part.adopted }}{{ $_ := set $data "adopted.yaml" . }}{{ end }}
{{- $_ := set .object "data" $data }}
{{- end }}

{{/* AKS adds these tests to each selector and then owns it. Applying any other value would be a
conflict, and would only have them added again. */}}
{{- define "muster.adjustWebhooks" -}}
{{- $stored := dict }}
{{- range (lookup .object.apiVersion .object.kind "" .object.metadata.name).webhooks }}
  {{- $_ := set $stored .name .namespaceSelector }}
{{- end }}
{{- range $webhook := .object.webhooks }}
  {{- $live := get $stored .name | default dict }}
  {{- if and .namespaceSelector $live }}
    {{- $own := .namespaceSelector.matchExpressions | default list }}
    {{- $added := list }}
    {{- $rest := list }}
    {{- range $live.matchExpressions }}
      {{- if and (has .key (list "control-plane" "kubernetes.azure.com/managedby")) (not (has . $own)) }}
        {{- $added = append $added . }}
      {{- else }}
        {{- $rest = append $rest . }}
      {{- end }}
    {{- end }}
    {{- if and $added (deepEqual $rest $own) (eq (toJson $live.matchLabels) (toJson .namespaceSelector.matchLabels)) }}
      {{- $_ := set $webhook "namespaceSelector" $live }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Prints "skip" for an object that is not wanted. */}}
{{- define "muster.adjust" -}}
{{- $values := .root.Values }}
{{- $object := .object }}
{{- $kind := $object.kind }}
{{- $_ := set $object.metadata.labels "app.kubernetes.io/managed-by" .root.Release.Service }}
{{- if ne .part.name "muster" }}{{ $_ := set $object.metadata.labels "muster.dev/part" "metrics" }}{{ end }}
{{- if and $values.certManager.enabled (or (has $kind (list "APIService" "MutatingWebhookConfiguration")) (dig "spec" "conversion" "webhook" false $object)) }}
  {{- include "muster.annotate" (list $object (dict "cert-manager.io/inject-ca-from" (print .root.Release.Namespace "/" .part.name))) }}
{{- end }}
{{- if eq $kind "Deployment" }}
  {{- include "muster.adjustDeployment" . }}
{{- else if eq $kind "ConfigMap" }}
  {{- include "muster.adjustConfigMap" . }}
{{- else if eq $kind "MutatingWebhookConfiguration" }}
  {{- include "muster.adjustWebhooks" . }}
{{- else if and (eq $kind "ServiceAccount") $values.serviceAccount.annotations }}
  {{- include "muster.annotate" (list $object (deepCopy $values.serviceAccount.annotations)) }}
{{- else if and (eq $kind "Service") $values.service.externalName }}
  {{- $_ := set $object "spec" (dict "type" "ExternalName" "externalName" $values.service.externalName) }}
{{- else if eq $kind "ResourceQuota" }}
  {{- $_ := set (first $object.spec.scopeSelector.matchExpressions) "values" (list $values.priorityClassName) }}
  {{- if not (hasPrefix "system-" $values.priorityClassName) }}skip{{ end }}
{{- else if eq $kind "CustomResourceDefinition" }}
  {{- include "muster.annotate" (list $object (dict "helm.sh/resource-policy" "keep")) }}
  {{- if not (or (eq $object.spec.group "kueue.x-k8s.io") (hasSuffix "muster.dev" $object.spec.group)) }}
    {{- $stored := lookup $object.apiVersion $kind "" $object.metadata.name }}
    {{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $stored }}
    {{- if or (not $values.sharedCrds) (and $stored (ne $release .root.Release.Name)) }}skip{{ end }}
  {{- end }}
{{- end }}
{{- end }}
