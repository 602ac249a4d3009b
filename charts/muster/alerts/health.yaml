# Rules for Prometheus. docs/runbook.md says what to do about each.
groups:
- name: muster-health
  rules:
  - alert: MusterIsDown
    expr: absent(muster_leader)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No replica of muster can be scraped, so queued jobs may be refused
      description: Run `muster doctor`.
  - alert: MusterHasNoLeader
    expr: max(muster_leader) == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No replica of muster leads, so no job starts
      description: The replicas' logs name the Lease or the list that fails.
  - alert: MusterHasNoStandby
    expr: count(muster_cache_synced{resource="workloads"} == 1) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Only one replica of muster serves
      description: Run `kubectl describe` on the other pod.
  - alert: MusterIsRestarting
    expr: resets(process_cpu_seconds_total[30m]) > 2 and muster_leader
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} has restarted {{ $value }} times in 30 minutes"
      description: Read the end of `kubectl logs --previous`.
  - alert: MusterIsPaused
    expr: max(muster_paused) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: muster is paused, so nothing is admitted, evicted, reclaimed or scaled
      description: "`muster pause` says by whom and why, and `muster pause off` ends it."
  - alert: MusterWatchIsBroken
    expr: min by (resource) (muster_watch_healthy == 0 and muster_cache_synced == 1)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "muster cannot watch {{ $labels.resource }}, and decides from old news"
      description: The replica's log names the cause.
  - alert: MusterWritesAreFailing
    expr: |
      sum(rate(muster_writes_total{class!="event", outcome!="done"}[10m]))
        / sum(rate(muster_writes_total{class!="event"}[10m])) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value | humanizePercentage }} of muster's writes fail"
      description: The leader's log has the API server's answers.
  - alert: MusterWritesAreBackedUp
    expr: sum(muster_writes_queued{class="decision"}) > 100
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} admissions, evictions, starts and stops wait to be written"
      description: Look at the API server's latency, and at muster_writes_throttled_total.
  - alert: MusterWebhooksAreSlow
    expr: histogram_quantile(0.99, sum by (le) (rate(muster_webhook_duration_seconds_bucket[10m]))) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: One in a hundred calls of muster's webhooks takes more than half a second
      description: See whether the pods are short of CPU.
  - alert: MusterCertificateEndsSoon
    expr: min(muster_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
    for: 1h
    labels: {severity: critical}
    annotations:
      summary: "muster's certificate ends in {{ $value | humanizeDuration }}, and queued jobs are then refused"
      description: The replica's log says why it is not renewed.
  - alert: MusterCannotReadWorkloads
    expr: max(muster_unreadable_workloads) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "muster cannot read {{ $value }} stored Workloads in full"
      description: "`kubectl get workloads -A -o wide` says why each waits."
  - alert: MusterAutoscalerIsBlind
    expr: max(muster_autoscaler_fresh) == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The autoscaler cannot read all that it needs, and removes no machine
      description: The leader's log names the kind.
  - alert: MusterNodeGroupIsBackedOff
    expr: max by (group) (muster_autoscaler_group_backed_off) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The machines of {{ $labels.group }} keep failing, so it does not grow"
      description: The group's MachineFailed events have the provider's reason.
