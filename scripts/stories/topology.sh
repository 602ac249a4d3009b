# shellcheck shell=bash
# A gang gets one rack, a second waits for one, and a node fails under the first.

examples=examples/topology
sandbox_options=(--nodes 10 --nodes-per-rack 5)

show_workers() {
  show kubectl get pods -l job-name=train -o \
    custom-columns=NAME:.metadata.name,NODE:.spec.nodeName,DELETED:.metadata.deletionTimestamp
}

play() {
  narrate "Two racks have five nodes of 8 GPUs each. Two notebooks run in the second, in no queue."
  show kubectl apply -f $examples/queues.yaml -f $examples/notebooks.yaml
  await '{.status.readyReplicas}' 2 deployment notebook
  show kubectl get nodes -L sandbox.muster.dev/rack --sort-by='.metadata.labels.sandbox\.muster\.dev/rack'

  narrate "A Job needs 32 GPUs in one rack. muster picks the nodes, and kube-scheduler binds the pods."
  show kubectl apply -f $examples/train.yaml
  await '{.status.ready}' 4 job train
  show_workers

  narrate "A second Job has its quota too, and 32 GPUs are free. But no rack has them all."
  show kubectl apply -f $examples/tune.yaml
  await '{..conditions[?(@.reason=="Pending")].message}' '*in one rack*' workloads
  show kubectl get workloads -o \
    'jsonpath={range ..conditions[?(@.reason=="Pending")]}{.message}{"\n"}{end}'

  narrate "A node fails. Its worker starts again on the rack's spare node, and the others run on."
  show kubectl annotate node node-2 sandbox.muster.dev/failed=true
  await '{.items[*].status.phase}' Running pods -l job-name=train --field-selector=spec.nodeName=node-5
  await '{.items[*].reason}' NodeReplaced events --field-selector=reason=NodeReplaced
  show kubectl get events --field-selector=reason=NodeReplaced -o custom-columns=EVENT:.message
  show_workers
}
