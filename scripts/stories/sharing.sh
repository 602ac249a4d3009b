# shellcheck shell=bash
# One team borrows the other's idle GPUs, and gives them back when they are needed.

examples=examples/sharing

show_gpus() {
  local gpu='.status.flavorsUsage[0].resources[0]'
  await "{.items[*]$gpu.total}" "$1" clusterqueues speech vision
  show kubectl get clusterqueues -o \
    "custom-columns=TEAM:.metadata.name,GPUS:$gpu.total,BORROWED:$gpu.borrowed,WAITING:.status.pendingWorkloads"
}

play() {
  narrate "The teams vision and speech own 8 GPUs each, in one cohort."
  show kubectl apply -f $examples/teams.yaml

  narrate "speech is idle, so vision runs two Jobs of 8 GPUs: one on its own quota, one on loan."
  show kubectl apply -f $examples/vision-jobs.yaml
  await '{.items[*].status.ready}' '2 2' jobs -n vision
  show_gpus '0 16'

  narrate "speech needs 4 GPUs. muster stops just one Job, the one that started last," \
    "and keeps its GPUs for speech until its pods are gone."
  show kubectl apply -f $examples/speech-job.yaml
  await '{.status.ready}' 2 job transcribe -n speech
  show_gpus '4 8'
  show kubectl get jobs -A
  show kubectl get workloads -n vision -o \
    'jsonpath={range ..conditions[?(@.type=="Preempted")]}{.reason}: {.message}{"\n"}{end}'

  narrate "When speech is done, the stopped Job borrows again."
  await '{.status.succeeded}' 2 job transcribe -n speech
  await '{.items[*].status.ready}' '2 2' jobs -n vision
  show_gpus '0 16'
  show kubectl get jobs -A
}
