# shellcheck shell=bash
# An HPA scales a queued Deployment within quota, and takes GPUs from a training Job to do so.

examples=examples/serving
sandbox_options=(--prometheus --config "$examples/config.yaml")

load_is() {
  show kubectl annotate namespace default --overwrite "sandbox.muster.dev/gpu-utilization=$1"
}

# Waits for the Deployment's "replicas ready" and the queue's "admitted waiting".
show_shares() {
  await '{.status.replicas} {.status.readyReplicas}' "$1" deployment inference
  await '{.status.admittedWorkloads} {.status.pendingWorkloads}' "$2" clusterqueue gpus
  show kubectl get jobs
  show kubectl get pods -l app=inference
}

play() {
  narrate "A team has quota for 4 GPUs. A training Job takes 3, and an idle inference server 1." \
    "Both have the queue label, and the server has the higher priority."
  load_is 0
  show kubectl apply -f $examples/queues.yaml -f $examples/training.yaml -f $examples/inference.yaml
  await '{.status.ready}' 1 job training
  await '{..current.averageValue}' 0 hpa inference
  show_shares '1 1' '2 0'

  narrate "Load arrives, and the stock HPA asks for five replicas. The training Job is preempted," \
    "four replicas run, and the fifth waits gated, since the quota is 4."
  load_is 85
  show_shares '5 4' '4 2'
  show kubectl get workloads -o wide

  narrate "The load ends. The HPA scales down, and training starts again."
  load_is 0
  await '{.status.ready}' 1 job training
  show_shares '1 1' '2 0'
}
