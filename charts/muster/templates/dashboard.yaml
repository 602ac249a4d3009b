{{- if .Values.dashboard.enabled }}
{{- $own := .Values.dashboard }}
{{- $labels := dict "app.kubernetes.io/name" "muster-dashboard" }}
{{- $metadata := dict "name" "muster-dashboard" "namespace" .Release.Namespace "labels" $labels | toJson }}
{{- $all := (include "muster.documents" . | fromJson).settings }}
{{- $settings := pick $all "apiVersion" "kind" "audit" "gpuHealth" }}
{{- with $all.prometheus }}
  {{- $_ := set $settings "prometheus" (pick . "url" "method" "headers" "matchLabels" "timeout" "maxSampleAge") }}
{{- end }}
{{- $cluster := dict "server" $own.apiServer "certificate-authority" "/etc/muster-ca/ca.crt" }}
{{- $kubeconfig := dict "apiVersion" "v1" "kind" "Config" "current-context" "cluster" }}
{{- $_ := set $kubeconfig "clusters" (list (dict "name" "cluster" "cluster" $cluster)) }}
{{- $_ := set $kubeconfig "contexts" (list (dict "name" "cluster" "context" (dict "cluster" "cluster"))) }}
{{- $files := dict "config.yaml" (toYaml $settings) "kubeconfig" (toYaml $kubeconfig) | toJson }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ $metadata }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata: {{ $metadata }}
data: {{ $files }}
---
apiVersion: v1
kind: Service
metadata: {{ $metadata }}
spec:
  selector: {{ toJson $labels }}
  # Another replica would have to read the cluster anew for the viewer.
  sessionAffinity: ClientIP
  ports:
  - {name: web, port: {{ $own.service.port }}, targetPort: {{ toJson $own.service.targetPort }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ $metadata }}
spec:
  replicas: {{ $own.replicas }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations: {muster.dev/config-digest: {{ sha256sum $files | quote }}}
    spec:
      serviceAccountName: muster-dashboard
      automountServiceAccountToken: false
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{ $field }}: {{ get $.Values $field | toJson }}
      {{- end }}
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: dashboard
        image: {{ include "muster.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - dashboard
        - --shared
        - --listen=:8265
        - --kubeconfig=/etc/muster/kubeconfig
        - --config=/etc/muster/config.yaml
        - --max-viewers={{ $own.maxViewers }}
        {{- with $own.prometheusService }}
        - {{ print "--prometheus-service=" . | quote }}
        {{- end }}
        {{- if $own.tlsSecret }}
        - --tls-cert-file=/etc/muster-tls/tls.crt
        - --tls-key-file=/etc/muster-tls/tls.key
        {{- end }}
        ports: [{name: web, containerPort: 8265}]
        readinessProbe:
          httpGet: {path: /healthz, port: web, scheme: {{ empty $own.tlsSecret | ternary "HTTP" "HTTPS" }}}
          timeoutSeconds: 5
        resources: {{ toJson $own.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: config, mountPath: /etc/muster, readOnly: true}
        - {name: ca, mountPath: /etc/muster-ca, readOnly: true}
        {{- if $own.tlsSecret }}
        - {name: tls, mountPath: /etc/muster-tls, readOnly: true}
        {{- end }}
      {{- range $own.extraContainers }}
      - {{ toJson . }}
      {{- end }}
      volumes:
      - {name: config, configMap: {name: muster-dashboard}}
      - {name: ca, configMap: {name: kube-root-ca.crt}}
      {{- with $own.tlsSecret }}
      - {name: tls, secret: {secretName: {{ quote . }}}}
      {{- end }}
      {{- range $own.extraVolumes }}
      - {{ toJson . }}
      {{- end }}
---
# For people who are to see all of the dashboard and change nothing. The chart binds it to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: muster-dashboard-viewer, labels: {{ toJson $labels }}}
rules:
- {apiGroups: [""], resources: [pods, nodes, events], verbs: [list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [apps], resources: [replicasets, deployments, statefulsets], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
- {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests], verbs: [list, watch]}
- {apiGroups: [machine.openshift.io, cluster.x-k8s.io], resources: [machines], verbs: [list, watch]}
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads, localqueues, clusterqueues, cohorts, topologies, multikueueclusters]
  verbs: [get, list, watch]
- apiGroups: [visibility.kueue.x-k8s.io]
  resources: [clusterqueues/pendingworkloads, localqueues/pendingworkloads]
  verbs: [get]
- {apiGroups: [insight.muster.dev], resources: [explanations, usage], verbs: [get, list]}
{{- end }}
