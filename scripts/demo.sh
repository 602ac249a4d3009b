# shellcheck shell=bash
# Plays one of scripts/stories/ in a fresh sandbox.

# Starts a paragraph of the story.
narrate() {
  printf '\n'
  printf '# %s\n' "$@"
}

# Prints a command as a person would type it, then runs it.
show() {
  local word line='$'
  for word in "$@"; do
    [[ $word =~ ^[[:alnum:]_./=:,-]+$ ]] || word="'$word'"
    line+=" $word"
  done
  printf '\n%s\n' "$line"
  "$@"
}

# Waits in silence until `kubectl get ARGS` prints, at a JSONPath, what matches a pattern.
await() {
  local path=$1 expected=$2 found deadline=$((SECONDS + 120))
  # shellcheck disable=SC2053
  until found=$(kubectl get "${@:3}" -o "jsonpath=$path" 2>&1) && [[ $found == $expected ]]; do
    ((SECONDS < deadline)) ||
      fail "after 120 s, $path of '${*:3}' is '$found', not '$expected'. See $MUSTER_SANDBOX/logs"
    sleep 0.3
  done
}

sandbox_dir() {
  "$MUSTER_BIN" sandbox status -o json "$@" 2>/dev/null | grep -o '"dir": *"[^"]*"' | cut -d'"' -f4
}

# The demo replaces only a sandbox that an earlier demo made.
choose_sandbox() {
  local dir name number=0
  sandbox_flags=()
  while dir=$(sandbox_dir "${sandbox_flags[@]}") && [[ ! -e $dir/state/demo ]]; do
    name=demo-$((++number))
    sandbox_flags=(--name "$name")
  done
}

task_demo() {
  local story=${1:-queueing} stories=(scripts/stories/*.sh)
  stories=("${stories[@]##*/}")
  [[ -f scripts/stories/$story.sh ]] ||
    usage_error "there is no story '$story'; choose from: ${stories[*]%.sh}"
  need_control_plane
  need_muster

  # A story defines play(), and may add flags for `muster sandbox up` to sandbox_options.
  local sandbox_options=() program=${MUSTER_BIN#"$PWD"/} environment
  # shellcheck source=/dev/null
  source "scripts/stories/$story.sh"
  choose_sandbox
  "$MUSTER_BIN" sandbox down "${sandbox_flags[@]}" 2>/dev/null
  show "$program" sandbox up "${sandbox_flags[@]}" "${sandbox_options[@]}"
  environment=$("$MUSTER_BIN" sandbox env "${sandbox_flags[@]}")
  eval "$environment"
  touch "$MUSTER_SANDBOX/state/demo"

  play

  cat <<END

The sandbox is still up. To go on exploring:

  eval "\$($program sandbox env${sandbox_flags[*]:+ ${sandbox_flags[*]}})"
  kubectl get workloads -A -o wide

To stop it:

  $program sandbox down${sandbox_flags[*]:+ ${sandbox_flags[*]}}

To see it in the dashboard, run this and open the address that it prints:

  $program dashboard --kubeconfig $(printf %q "$KUBECONFIG")
END
}
