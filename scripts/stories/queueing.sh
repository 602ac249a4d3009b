# shellcheck shell=bash
# Jobs wait for quota, run, and give it back.

examples=examples/queueing

# Waits until a condition of a Job's Workload has a reason.
await_workload() {
  local job=$1 type=$2 reason=$3 uid
  uid=$(kubectl get job "$job" -n batch-jobs -o 'jsonpath={.metadata.uid}')
  await "{.items[*].status.conditions[?(@.type==\"$type\")].reason}" "$reason" \
    workloads -n batch-jobs -l "kueue.x-k8s.io/job-uid=$uid"
}

# Waits until a Job has a pod that is ready or has already succeeded.
await_started() {
  await '{.status.ready}{.status.succeeded}' '@(1*|?1)' job "$1" -n batch-jobs
}

show_usage() {
  show kubectl get clusterqueue "$1" -o \
    'jsonpath={range .status.flavorsUsage[*].resources[*]}{.name}: {.total}{"\n"}{end}'
}

# The queue, the Job that waits, and the others.
play_to_the_end() {
  local queue=$1 waiting=$2 job
  await_workload "$waiting" QuotaReserved Pending
  show kubectl get workloads -n batch-jobs -o wide

  narrate "When a Job ends, its quota comes back and $waiting starts."
  await_started "$waiting"
  show kubectl get jobs -n batch-jobs

  narrate "All end Complete, their Workloads are Admitted and Finished, and usage is back at 0."
  for job in "${@:2}"; do await_workload "$job" Finished Succeeded; done
  await '{.status.flavorsUsage[0].resources[0].total}' 0 clusterqueue "$queue"
  show kubectl get jobs -n batch-jobs
  show kubectl get workloads -n batch-jobs
  show_usage "$queue"
}

play_missing_flavor() {
  narrate "muster serves Kueue's API."
  show kubectl get crds

  narrate "An administrator sets up quota of 4 cpu and 8Gi, but forgets the flavor that it names." \
    "A researcher's Job is held, and its Workload says why."
  show kubectl apply -f $examples/queues.yaml
  show kubectl apply -f $examples/job-small.yaml
  await_workload small QuotaReserved Inadmissible
  show kubectl get workloads -n batch-jobs -o \
    'jsonpath={range ..conditions[?(@.type=="QuotaReserved")]}{.reason}: {.message}{"\n"}{end}'

  narrate "Once the flavor exists, that Job of 1 cpu starts, and so does one of 2 cpu."
  show kubectl apply -f $examples/flavor.yaml
  show kubectl apply -f $examples/job-large.yaml
  await_started small
  await_started large
  await '{.status.admittedWorkloads}' 2 localqueue sample-queue -n batch-jobs
  show kubectl get resourceflavors
  show kubectl get clusterqueues
  show kubectl get localqueues -A
  show kubectl get workloads -n batch-jobs
  show_usage sample-jobs
}

play() {
  play_missing_flavor

  narrate "A third Job asks for 2 cpu, and only 1 is left. It waits, and says why."
  show kubectl apply -f $examples/job-third.yaml
  play_to_the_end sample-jobs third small large

  narrate "The same with GPUs, which these Jobs give only as a limit: 3 and 2, on a quota of 4."
  show kubectl apply -f $examples/gpu-queues.yaml
  show kubectl apply -f $examples/job-train.yaml
  await_started train
  show kubectl apply -f $examples/job-tune.yaml
  play_to_the_end gpu-jobs tune train
}
