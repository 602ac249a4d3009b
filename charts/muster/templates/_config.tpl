{{/* What muster takes for the fields that the templates read, where a file leaves them out. */}}
{{- define "muster.defaults" -}}
config:
  integrations: {frameworks: [], externalFrameworks: []}
  featureGates: {}
  webhook: {port: 9443, certDir: /tmp/k8s-webhook-server/serving-certs}
  leaderElection:
    leaderElect: true
    resourceName: c1f6bfd2.kueue.x-k8s.io
    resourceNamespace: {{ .Release.Namespace | quote }}
  internalCertManagement:
    enable: true
    webhookServiceName: kueue-webhook-service
    webhookSecretName: kueue-webhook-server-cert
settings:
  prometheus: {}
  metricsApi: {groups: [custom.metrics.k8s.io, external.metrics.k8s.io]}
  gpuHealth: {enabled: true}
  autoscaler: {mode: Disabled, otherAutoscalerLease: cluster-autoscaler, clusterApi: {}}
{{- end }}

{{/* Kueue's Configuration, as muster keeps it from a take-over or else as Kueue has it. */}}
{{- define "muster.adoptedConfig" -}}
{{- $namespace := .Release.Namespace }}
{{- $kept := dig "data" "adopted.yaml" "" (lookup "v1" "ConfigMap" $namespace "muster") }}
{{- if $kept }}
{{- $kept }}
{{- else if .Values.takeOver.enabled }}
  {{- $config := dict }}
  {{- $gates := dict }}
  {{- range (lookup "v1" "ConfigMap" $namespace "").items }}
    {{- if hasSuffix "-manager-config" .metadata.name }}
      {{- with dig "data" "controller_manager_config.yaml" "" . }}
        {{- if contains "config.kueue.x-k8s.io" . }}{{ $config = fromYaml . }}{{ end }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- range (lookup "apps/v1" "Deployment" $namespace "").items }}
    {{- if hasSuffix "kueue-controller-manager" .metadata.name }}
      {{- range (first .spec.template.spec.containers).args }}
        {{- if hasPrefix "--feature-gates=" . }}
          {{- range splitList "," (trimPrefix "--feature-gates=" .) }}
            {{- $_ := set $gates (splitList "=" . | first | trim) (hasSuffix "=true" (lower .)) }}
          {{- end }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if and $config $gates }}{{ $_ := mergeOverwrite $config (dict "featureGates" $gates) }}{{ end }}
  {{- /* Whatever issued Kueue's certificate goes on writing to Kueue's Secret. */}}
  {{- if not (dig "internalCertManagement" "enable" true $config) }}
    {{- $_ := mergeOverwrite $config.internalCertManagement (dict "enable" true "webhookSecretName" "muster-certificate") }}
  {{- end }}
  {{- with $config }}{{ toYaml . }}{{ end }}
{{- end }}
{{- end }}

{{/* The two documents of muster's configuration, as JSON. */}}
{{- define "muster.documents" -}}
{{- $given := dict "Configuration" dict "Settings" dict }}
{{- range regexSplit "(?m)^---.*$" (regexReplaceAll "\r\n?" .Values.configFile "\n") -1 }}
  {{- with fromYaml . }}
    {{- if not (hasKey $given (toString .kind)) }}
      {{- fail (printf "configFile: each document must be a Configuration or Settings %s" (.Error | default "")) }}
    {{- end }}
    {{- $_ := set $given .kind . }}
  {{- end }}
{{- end }}
{{- $adopted := "" }}
{{- if not $given.Configuration }}{{ $adopted = include "muster.adoptedConfig" . }}{{ end }}
{{- if and .Values.takeOver.enabled (not (or $adopted $given.Configuration .Values.config)) }}
  {{- fail "takeOver: Kueue's ConfigMap is not to be seen in the release's namespace. Install into Kueue's namespace; with `helm template`, give its text as configFile" }}
{{- end }}
{{- $config := mergeOverwrite (dict "apiVersion" "config.kueue.x-k8s.io/v1beta2" "kind" "Configuration") (fromYaml $adopted) $given.Configuration (deepCopy .Values.config) }}
{{- $settings := mergeOverwrite (dict "apiVersion" "muster.dev/v1alpha1" "kind" "Settings") $given.Settings (deepCopy .Values.settings) }}
{{- if ne ($config.namespace | default .Release.Namespace) .Release.Namespace }}
  {{- fail (printf "the configuration's namespace is %s, so install with -n %s" $config.namespace $config.namespace) }}
{{- end }}
{{- if dig "metricsApi" "rulesFile" "" $settings }}
  {{- fail "metricsApi.rulesFile: give the rules as the values rules.*" }}
{{- end }}
{{- $_ := set $config "namespace" .Release.Namespace }}
{{- if .Values.certManager.enabled }}
  {{- $_ := mergeOverwrite $config (dict "internalCertManagement" (dict "enable" false)) }}
{{- end }}
{{- $_ := mergeOverwrite $settings (include "muster.adapterSettings" (dict "root" . "settings" $settings) | fromYaml) }}
{{- toJson (dict "config" $config "settings" $settings "adopted" $adopted) }}
{{- end }}

{{/* One entry for each Deployment, as JSON: what "muster.installed" needs, and its file's text. */}}
{{- define "muster.parts" -}}
{{- $main := include "muster.documents" . | fromJson }}
{{- $_ := merge $main (dict "name" "muster" "serviceAccount" "kueue-controller-manager") }}
{{- $parts := list $main }}
{{- if .Values.metricsApi.separate }}
  {{- if not (dig "metricsApi" "enabled" false $main.settings) }}
    {{- fail "metricsApi.separate needs prometheus.url" }}
  {{- end }}
  {{- $name := "muster-metrics" }}
  {{- $config := pick $main.config "apiVersion" "kind" "namespace" }}
  {{- $_ := set $config "leaderElection" (dict "resourceName" $name) }}
  {{- $_ := set $config "webhook" (dict "port" (add1 (dig "webhook" "port" 9443 $main.config))) }}
  {{- $_ := set $config "internalCertManagement" (dict "enable" (not .Values.certManager.enabled) "webhookServiceName" $name "webhookSecretName" $name) }}
  {{- $settings := pick $main.settings "apiVersion" "kind" "prometheus" "metricsApi" | deepCopy }}
  {{- $_ := set $settings.metricsApi "standalone" true }}
  {{- $_ := set $settings "gpuHealth" (dict "enabled" false) }}
  {{- $_ := unset $main.settings "metricsApi" }}
  {{- $parts = append $parts (dict "name" $name "serviceAccount" $name "config" $config "settings" $settings) }}
{{- end }}
{{- range $parts }}
  {{- $_ := set . "file" (printf "%s\n---\n%s\n" (toYaml .config) (toYaml .settings)) }}
  {{- $_ := set . "servicePort" $.Values.service.port }}
  {{- $defaults := include "muster.defaults" $ | fromYaml }}
  {{- $_ := set . "config" (mergeOverwrite $defaults.config .config) }}
  {{- $_ := set . "settings" (mergeOverwrite $defaults.settings .settings) }}
  {{- $_ := set .config.integrations "frameworks" (.config.integrations.frameworks | default (list "batch/job")) }}
  {{- if not (hasKey .config "managedJobsNamespaceSelector") }}
    {{- $others := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list "kube-system" .config.namespace) }}
    {{- $_ := set .config "managedJobsNamespaceSelector" (dict "matchExpressions" (list $others)) }}
  {{- end }}
  {{- if .settings.metricsApi.rulesFile }}{{ $_ := set . "rules" (include "muster.rules" $) }}{{ end }}
{{- end }}
{{- toJson $parts }}
{{- end }}
