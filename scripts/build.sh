# shellcheck shell=bash
# Builds with the release preset.

# The first argument says whether tests are configured; the rest are targets.
build_targets() {
  need_node
  cmake --preset release "-DMUSTER_TESTS=$1" "-DMUSTER_NODE=$(type -P node)" \
    --log-level=WARNING >&2
  cmake --build build/release --parallel "$(nproc)" --target "${@:2}" >&2
}

task_build() {
  need_packages "${build_packages[@]}"
  say "Building build/release/muster"
  build_targets OFF muster
}

# Leaves the absolute path of the program in MUSTER_BIN, and builds it unless one was given.
need_muster() {
  if [[ -z ${MUSTER_BIN:-} ]]; then
    task_build
    MUSTER_BIN=$PWD/build/release/muster
  fi
  [[ $MUSTER_BIN == /* ]] || MUSTER_BIN=$caller_dir/$MUSTER_BIN
  [[ -f $MUSTER_BIN && -x $MUSTER_BIN ]] ||
    usage_error "MUSTER_BIN is $MUSTER_BIN, which is not a program; unset it to build one"
  export MUSTER_BIN
}
