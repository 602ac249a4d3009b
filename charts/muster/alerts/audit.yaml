# Rules for Prometheus. Under its operator, they are the `spec` of a PrometheusRule.
groups:
- name: muster-audit
  rules:
  - alert: MusterStrayGPUs
    expr: sum by (cluster_queue, resource) (muster_gpus_stray) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} of {{ $labels.resource }} in {{ $labels.cluster_queue }} are held with no running pod"
      description: Run `muster audit -A --strays`, then `muster reclaim -A`.
  - alert: MusterEvictedWorkloadsHoldGPUs
    expr: sum by (cluster_queue, resource) (muster_gpus_evicted_holding) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Evicted Workloads of {{ $labels.cluster_queue }} still hold {{ $value }} of {{ $labels.resource }}"
      description: Run `muster audit -A --evicted`.
  - alert: MusterIdleGPUsWhileOthersWait
    expr: |
      sum by (cluster_queue, resource) (muster_gpus_idle) > 0
        and on (cluster_queue, resource) kueue_cluster_queue_resource_pending > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} of {{ $labels.resource }} in {{ $labels.cluster_queue }} are idle while others wait"
      description: Run `muster audit -A --idle --waiting`.
  - alert: MusterAuditIsBlind
    expr: max by (source) (muster_audit_source_fresh) == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "muster cannot read {{ $labels.source }}, so waste goes unreported and unreclaimed"
      description: The leader's log names the cause.
  - alert: MusterReclaimIsRateLimited
    expr: max(muster_reclaim_deferred_workloads) > 0
    for: 15m
    labels: {severity: info}
    annotations:
      summary: "{{ $value }} Workloads are due to be reclaimed beyond audit.maxReclaimsPerHour"
      description: So many at once can mean an outage. Look at `muster audit -A` before raising the limit.
