# shellcheck shell=bash
# An inference Deployment follows the load on its GPUs, and the cluster follows the Deployment.

examples=examples/hpa
sandbox_options=(--prometheus --machines --nodes 0 --config "$examples/settings.yaml")
metrics=/apis/custom.metrics.k8s.io/v1beta1
gpus_of_nodes='{.items[*].status.allocatable.nvidia\.com/gpu}'

set_load() {
  show kubectl annotate namespace default --overwrite "sandbox.muster.dev/gpu-utilization=$1"
}

show_scale() {
  show kubectl get hpa
  show kubectl get pods -o custom-columns=NAME:.metadata.name,PHASE:.status.phase,NODE:.spec.nodeName
  show kubectl get nodes
}

play() {
  narrate "The cluster has one node with two GPUs. Prometheus scrapes a simulated DCGM exporter," \
    "and muster serves its series to Kubernetes, with no rules."
  show kubectl apply -f $examples/machines.yaml
  await "$gpus_of_nodes" 2 nodes
  await '{.status.conditions[0].status}' True apiservice v1beta1.custom.metrics.k8s.io
  show sh -c "kubectl get --raw $metrics | grep -o \"[a-z.]*/DCGM_FI_DEV_GPU_UTIL\""

  narrate "A plain Deployment asks for one GPU per pod, and a stock HPA watches it. It is idle."
  set_load 0
  show kubectl apply -f $examples/inference.yaml
  await '{..current.averageValue}' 0 hpa inference
  show kubectl get hpa

  narrate "Load arrives. The HPA asks for five pods, and two of them fit."
  set_load 85
  await '{.status.replicas} {.status.readyReplicas}' '5 2' deployment inference
  await '{.status.currentReplicas}' 5 hpa inference
  show_scale

  narrate "Now the machines may scale too. muster adds two nodes, and every pod runs."
  show kubectl apply -f $examples/autoscaler.yaml
  await '{.status.readyReplicas}' 5 deployment inference
  show_scale

  narrate "The load ends. The pods go, and then the nodes."
  set_load 0
  await '{.status.replicas}' 1 deployment inference
  await "$gpus_of_nodes" 2 nodes
  await '{.items[*].status.phase}' Running pods
  await '{.status.currentReplicas}' 1 hpa inference
  show_scale

  narrate "If an HPA ever shows <unknown>, this says which link is broken."
  show muster doctor
}
