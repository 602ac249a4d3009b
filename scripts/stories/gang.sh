# shellcheck shell=bash
# Ten workers land on a cluster with room for eight.

examples=examples/gang
sandbox_options=(--machines --nodes 0 --config "$examples/settings.yaml")
machine_set=(machinesets.machine.openshift.io gpu -n openshift-machine-api)

show_machines() {
  show kubectl get machines.machine.openshift.io -n openshift-machine-api \
    --sort-by=.metadata.creationTimestamp
}

show_check() {
  show kubectl get workloads -o \
    'jsonpath={range ..admissionChecks[*]}{.state}: {.message}{"\n"}{end}'
}

play() {
  narrate "The cluster has eight machines with one GPU each, and may grow to twelve." \
    "The queue has an admission check that asks for nodes."
  show kubectl apply -f $examples/machines.yaml -f $examples/autoscaler.yaml -f $examples/queues.yaml
  await '{.items[*].status.allocatable.nvidia\.com/gpu}' '1 1 1 1 1 1 1 1' nodes
  show kubectl get "${machine_set[@]}"

  narrate "A Job needs ten GPUs at once. It gets its quota but no pod, and two machines boot."
  show kubectl apply -f $examples/job.yaml
  await '{..admissionChecks[*].message}' '8 of 10 nodes ready*' workloads
  await '{.status.replicas}' 10 "${machine_set[@]}"
  show kubectl get pods
  show_check
  show_machines

  narrate "Once both are Ready and their GPUs allocatable, all ten pods start together."
  await '{.status.ready}' 10 job train
  show kubectl get pods -o custom-columns=NAME:.metadata.name,PHASE:.status.phase,NODE:.spec.nodeName
  show_check

  narrate "The Job ends, and the cluster shrinks back to eight machines."
  await '{.status.conditions[?(@.type=="Complete")].status}' True job train
  show kubectl get jobs
  await '{.items[*].status.allocatable.nvidia\.com/gpu}' '1 1 1 1 1 1 1 1' nodes
  show kubectl get "${machine_set[@]}"
}
