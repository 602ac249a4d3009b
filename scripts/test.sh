# shellcheck shell=bash
# Tests, the simulation and the benchmark.

build_tests() {
  need_packages "${build_packages[@]}" "${unit_test_packages[@]}"
  say "Building $*"
  build_targets ON "$@"
}

test_unit() {
  build_tests all
  ctest --test-dir build/release --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
}

test_folder() {
  build_tests "$1_tests"
  (cd build/release && "tests/$1_tests" "${@:2}")
}

test_layers() {
  need_packages "${pytest_packages[@]}"
  "$python" -m pytest tests/layers "$@"
}

test_cluster() {
  need_packages "${pytest_packages[@]}" "${packaging_packages[@]}"
  need_control_plane
  need_helm
  need_browser
  need_muster
  "$python" -m pytest tests/cluster --numprocesses=2 --dist=loadfile "$@"
}

task_test() {
  local suite=${1:-all}
  shift || true
  case $suite in
    all)
      need_packages "${build_packages[@]}" "${unit_test_packages[@]}" "${pytest_packages[@]}"
      need_control_plane
      MUSTER_BIN=${MUSTER_BIN:-$PWD/build/release/muster}
      for suite in layers unit cluster; do "test_$suite"; done
      ;;
    unit | layers | cluster) "test_$suite" "$@" ;;
    *)
      compgen -G "tests/$suite/*_test.cpp" >/dev/null ||
        usage_error "there is no suite '$suite'; give unit, layers, cluster or a folder of tests/"
      test_folder "$suite" "$@"
      ;;
  esac
}

task_simulate() {
  local seeds=${1:-${MUSTER_SEEDS:-10000}}
  [[ $seeds =~ ^[1-9][0-9]*$ ]] || usage_error "'$seeds' is not a number of seeds"
  [[ -n ${MUSTER_SEED:-} ]] || export MUSTER_SEEDS=$seeds
  test_folder simulation "${@:2}"
}

task_soak() {
  need_packages "${pytest_packages[@]}"
  if [[ " $* " != *" --help "* && " $* " != *" --check "* ]]; then
    need_control_plane
    need_muster
  fi
  PYTHONPATH=$PWD:$PWD/tests/cluster exec "$python" -m tests.soak "$@"
}

# A first word names a package of bench/, or a program of it without the ending _bench.
task_bench() {
  local name=cluster
  if [[ $# -gt 0 && $1 != -* ]]; then
    name=$1
    shift
  fi
  if [[ -f bench/${name}_bench.cpp ]]; then
    build_tests "${name}_bench"
    exec "build/release/bench/${name}_bench" "$@"
  fi
  [[ -f bench/$name/__main__.py ]] ||
    usage_error "there is no benchmark '$name'; docs/performance.md lists them"
  need_packages python3
  if [[ " $* " != *" --help "* ]]; then
    need_control_plane
    need_muster
    [[ $name != dashboard ]] || need_browser
  fi
  local root=$PWD
  cd "$caller_dir" || return
  PYTHONPATH=$root exec "$python" -m "bench.$name" "$@"
}
