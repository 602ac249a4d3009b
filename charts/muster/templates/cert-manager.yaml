{{- if .Values.certManager.enabled }}
{{- $namespace := .Release.Namespace }}
{{- if not .Values.certManager.issuerRef }}
{{- /* An authority that outlives the certificates, so that renewing one changes no caBundle. */}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: muster-self-signed, namespace: {{ quote $namespace }}}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: muster-authority, namespace: {{ quote $namespace }}}
spec:
  isCA: true
  commonName: muster-ca
  duration: 87600h
  secretName: muster-authority
  issuerRef: {name: muster-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: muster-authority, namespace: {{ quote $namespace }}}
spec: {ca: {secretName: muster-authority}}
{{- end }}
{{- range include "muster.parts" . | fromJsonArray }}
{{- $names := .config.internalCertManagement }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: {{ .name }}, namespace: {{ quote $namespace }}}
spec:
  dnsNames: [{{ $names.webhookServiceName }}.{{ $namespace }}.svc]
  secretName: {{ $names.webhookSecretName }}
  issuerRef: {{ $.Values.certManager.issuerRef | default (dict "name" "muster-authority") | toJson }}
{{- end }}
{{- end }}
