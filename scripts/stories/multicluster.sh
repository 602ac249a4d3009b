# shellcheck shell=bash
# A job spills to a second worker, and moves when that one is lost.

examples=examples/multicluster
sandbox_options=(--workers 2 --nodes 2 --config "$examples/config.yaml")

cluster_of() {
  kubectl get workloads -o "jsonpath={.items[?(@.metadata.ownerReferences[0].name==\"$1\")].status.clusterName}"
}

show_places() {
  show kubectl get workloads -o \
    'custom-columns=JOB:.metadata.ownerReferences[0].name,CLUSTER:.status.clusterName,CHECK:.status.admissionChecks[0].message'
}

play() {
  local worker near far
  narrate "The manager takes jobs, and two workers of 16 GPUs each run them."
  for worker in worker-1 worker-2; do
    show kubectl --kubeconfig "$MUSTER_SANDBOX/$worker/kubeconfig" apply -f $examples/worker.yaml
  done
  show kubectl apply -f $examples/manager.yaml
  await '{.status.conditions[0].status}' True clusterqueue training
  show kubectl get multikueueclusters

  narrate "The first Job fills one worker, so the second spills to the other."
  show kubectl apply -f $examples/first.yaml
  await '{.status.ready}' 2 job first
  show kubectl apply -f $examples/second.yaml
  await '{.status.ready}' 1 job second
  show_places
  near=$(cluster_of first)
  far=$(cluster_of second)
  show kubectl --kubeconfig "$MUSTER_SANDBOX/$far/kubeconfig" get jobs,pods

  narrate "$far is lost. After the time-out its Job queues again, and waits for room."
  show muster sandbox stop kube-apiserver --dir "$MUSTER_SANDBOX/$far"
  await '{..admissionChecks[0].message}' "*Offered to*$near (*" workloads
  show muster explain job/second
  show muster audit

  narrate "The first Job is deleted, and the second moves to $near."
  show kubectl delete job first
  await '{.items[*].status.clusterName}' "$near" workloads
  await '{.status.ready}' 1 job second
  show_places

  narrate "$far returns with the old copy, which the manager removes."
  show muster sandbox start kube-apiserver --dir "$MUSTER_SANDBOX/$far"
  await '{.items[*].metadata.name}' '' jobs --kubeconfig "$MUSTER_SANDBOX/$far/kubeconfig"
  show kubectl --kubeconfig "$MUSTER_SANDBOX/$far/kubeconfig" get jobs
  show kubectl get multikueueclusters
}
