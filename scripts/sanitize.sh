# shellcheck shell=bash
# The sanitizers and the fuzzer. Each has a preset, and a build folder of that name.

clang_packages=(clang-19 libclang-rt-19-dev binutils)

# The unit tests that start a thread, and cluster tests that between them use each of the program's:
# the state's and the server's, and those for reports, the metrics APIs, explanations and the
# dashboard's errands.
threaded_suites=(base net kube prometheus)
threaded_cluster_tests=(
  tests/cluster/test_metrics.py
  tests/cluster/test_visibility.py::test_a_standby_gives_the_leaders_answer
  tests/cluster/test_metrics_api.py::test_a_request_reaches_only_what_its_caller_may_read
  tests/cluster/test_metrics_api.py::test_queues_report_what_waits
  tests/cluster/test_metrics_api.py::test_grave_faults_make_a_node_sick_and_an_xid_can_be_cleared
  tests/cluster/test_explain.py::test_a_preview_names_its_victims_and_an_eviction_is_remembered
  tests/cluster/test_dashboard.py::test_only_the_holder_of_the_key_reads_or_acts
)

# The first argument is the preset; the rest are targets.
build_checked() {
  need_packages "${build_packages[@]}" "${unit_test_packages[@]}" "${clang_packages[@]}"
  need_node
  say "Building build/$1"
  cmake --preset "$1" "-DMUSTER_NODE=$(type -P node)" --log-level=WARNING >&2
  cmake --build "build/$1" --parallel "$(nproc)" --target "${@:2}" >&2
  # Debian's clang names a symbolizer that its package does not install.
  local symbols
  symbols=allow_addr2line=1:external_symbolizer_path=$(type -P addr2line)
  export ASAN_OPTIONS=$symbols:detect_stack_use_after_return=1:${ASAN_OPTIONS:-}
  export UBSAN_OPTIONS=$symbols:print_stacktrace=1:${UBSAN_OPTIONS:-}
  export TSAN_OPTIONS=$symbols:${TSAN_OPTIONS:-}
}

sanitize_address() {
  build_checked address unit_tests
  # Here a seed takes seconds, so the usual number would take hours.
  MUSTER_SEEDS=${MUSTER_SEEDS:-20} ctest --test-dir build/address --output-on-failure \
    --no-tests=error --timeout 7200 --parallel "$(nproc)" "$@"
}

sanitize_thread() {
  need_packages "${pytest_packages[@]}"
  need_control_plane
  build_checked thread muster "${threaded_suites[@]/%/_tests}"
  local suite status=0 reports=$PWD/build/thread/reports
  rm -rf "$reports"
  mkdir "$reports"
  # A replica's stderr goes to its sandbox, which a test that passes removes.
  export TSAN_OPTIONS=$TSAN_OPTIONS:log_path=$reports/race
  for suite in "${threaded_suites[@]}"; do
    (cd build/thread && "tests/${suite}_tests" --gtest_brief=1) || status=1
  done
  MUSTER_BIN=$PWD/build/thread/muster "$python" -m pytest "${threaded_cluster_tests[@]}" "$@" ||
    status=1
  if compgen -G "$reports/race.*" >/dev/null; then
    cat "$reports"/race.* >&2
    fail "ThreadSanitizer has findings, which are also in $reports"
  fi
  return "$status"
}

task_sanitize() {
  local which
  case ${1:-both} in
    both) for which in address thread; do "sanitize_$which"; done ;;
    address | thread) "sanitize_$1" "${@:2}" ;;
    *) usage_error "there is no sanitizer '$1'; give address or thread" ;;
  esac
}

task_fuzz() {
  local wanted=all seconds=30 target targets broken=()
  if [[ $# -gt 0 && $1 != [0-9]* ]]; then
    wanted=$1
    shift
  fi
  seconds=${1:-$seconds}
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || usage_error "'$seconds' is not a number of seconds"
  build_checked fuzz fuzzer
  cd build/fuzz || return
  mapfile -t targets < <(env -u MUSTER_FUZZ ./fuzzer)
  ((${#targets[@]})) || fail "build/fuzz/fuzzer lists no target"
  if [[ $wanted != all ]]; then
    [[ " ${targets[*]} " == *" $wanted "* ]] ||
      usage_error "there is no target '$wanted'; give one of: ${targets[*]}"
    targets=("$wanted")
  fi
  for target in "${targets[@]}"; do
    say "Fuzzing $target for $seconds s"
    if MUSTER_FUZZ=$target ./fuzzer "-max_total_time=$seconds" -timeout=20 -len_control=100 \
      "-artifact_prefix=$target-" "corpus/$target" 2>"$target.log"; then
      tail -n 1 "$target.log"
    else
      tail -n 40 "$target.log" >&2
      broken+=("$target")
    fi
  done
  ((${#broken[@]} == 0)) ||
    fail "these have faults: ${broken[*]}. To repeat one, in build/fuzz: MUSTER_FUZZ=TARGET ./fuzzer FILE"
}
