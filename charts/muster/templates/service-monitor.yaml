{{- if .Values.serviceMonitor.enabled }}
{{- $namespace := .Release.Namespace }}
{{- $names := (include "muster.parts" . | fromJsonArray | first).config.internalCertManagement }}
{{- /* An account of its own, since some Prometheus set-ups refuse to send their own token. */}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: muster-scraper, namespace: {{ quote $namespace }}}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: muster-scraper
  namespace: {{ quote $namespace }}
  annotations: {kubernetes.io/service-account.name: muster-scraper}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: muster-scraper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kueue-metrics-reader}
subjects: [{kind: ServiceAccount, name: muster-scraper, namespace: {{ quote $namespace }}}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: muster
  namespace: {{ quote $namespace }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: muster}
  endpoints:
  - port: https
    scheme: https
    interval: {{ .Values.serviceMonitor.interval }}
    honorLabels: true
    authorization:
      credentials: {name: muster-scraper, key: token}
    tlsConfig:
      serverName: {{ $names.webhookServiceName }}.{{ $namespace }}.svc
      ca:
        secret: {name: {{ $names.webhookSecretName }}, key: ca.crt}
{{- end }}
