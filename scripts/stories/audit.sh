# shellcheck shell=bash
# A job waits behind quota that is wasted. The audit finds the waste, and reclaim frees it.

examples=examples/audit
# shellcheck disable=SC2034
sandbox_options=(--prometheus --config "$examples/settings.yaml")

# Waits in silence until the audit has that many rows for a flag.
await_findings() {
  local deadline=$((SECONDS + 120))
  until (($(muster audit -A "$1" -o csv | wc -l) > $2)); do
    ((SECONDS < deadline)) || fail "after 120 s, muster audit $1 shows too little"
    sleep 1
  done
}

play() {
  narrate "The team research has quota for 16 GPUs, and all of it is taken."
  show kubectl apply -f $examples/queues.yaml
  await '{.metadata.name}' default serviceaccount default -n research
  show kubectl apply -f $examples/mess.yaml
  await '{.status.admittedWorkloads}' 4 clusterqueue research
  show kubectl apply -f $examples/waiting-job.yaml
  show kubectl annotate node node-4 sandbox.muster.dev/xid=79

  narrate "Who holds those GPUs, and who uses them? Here, seconds stand for the usual minutes."
  await_findings --strays 2
  await_findings --idle 1
  await_findings --nodes 1
  show muster audit -A

  narrate "reclaim shows its plan, and changes nothing."
  show muster reclaim -A

  narrate "With --yes it checks each Workload again, and frees the strays. Their owners stay."
  show muster reclaim -A --yes

  narrate "The job that waited starts."
  await '{.status.ready}' 2 job finetune -n research
  show kubectl get jobs -n research
  show muster audit -A --totals
}
