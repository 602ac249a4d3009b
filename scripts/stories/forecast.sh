# shellcheck shell=bash
# A Job of 16 GPUs starves behind small ones, then starts at its estimated time under backfill.

examples=examples/forecast
sandbox_options=(--nodes 2)

submit_sweeps() {
  local number
  for ((number = 0; number < $1; ++number)); do
    cat $examples/sweep.yaml
    echo ---
  done | kubectl create -f - >/dev/null
  printf '\n(%s times kubectl create -f %s)\n' "$1" $examples/sweep.yaml
}

# A text field of train's explanation.
of_train() {
  muster explain job/train -o json | grep -o "\"$1\": *\"[^\"]*\"" | head -1 | cut -d'"' -f4
}

play() {
  narrate "Four small Jobs fill a queue of 16 GPUs. train needs all 16, and small Jobs queue behind it."
  show kubectl apply -f $examples/first.yaml -f $examples/train.yaml
  submit_sweeps 24
  # The queue comes last, so that no limit runs out before the line has formed.
  show kubectl apply -f $examples/queues.yaml
  await '{.spec.suspend}' false job first-4
  show muster explain job/train

  narrate "Each time 4 GPUs come free, a small Job fits and train does not. More of them arrive."
  submit_sweeps 12
  await '{.items[*].spec.active}' '*false*false*false*false*' workloads

  narrate "All that train waited for have ended. It is still first in line, and its start has slipped."
  show muster explain job/train

  narrate "With backfill, the first in line gets a reservation, which no small Job may outlast."
  show kubectl annotate clusterqueue research muster.dev/backfill=true
  await '{..conditions[?(@.reason=="Pending")].message}' '*reserv*' workloads
  show muster explain job/train
  local estimate
  estimate=$(of_train estimatedStart)

  narrate "The estimate is $estimate."
  await '{.status.ready}' 2 job train
  show muster explain job/train
  narrate "train was admitted at $(of_train since). The small Jobs now know when their turn is."
  show muster explain -f $examples/sweep.yaml
}
