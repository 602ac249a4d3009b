# shellcheck shell=bash
# Formatters and linters.

# Fills cpp_files, python_files and shell_files with what lies under the given paths.
find_sources() {
  local ours=("$@" -name node_modules -prune -o)
  mapfile -t cpp_files < <(find "${ours[@]}" \( -name '*.cpp' -o -name '*.h' \) -print)
  mapfile -t python_files < <(find "${ours[@]}" -name '*.py' -print)
  mapfile -t shell_files < <(find "${ours[@]}" -name '*.sh' -print)
}

# A bare name such as "engine" stands for src/engine and tests/engine.
resolve_folders() {
  local name path count
  folders=()
  for name in "$@"; do
    count=${#folders[@]}
    for path in "$name" "src/$name" "tests/$name"; do
      [[ ! -e $path ]] || folders+=("${path%/}")
    done
    ((${#folders[@]} > count)) || usage_error "there is no folder '$name'"
  done
  (($#)) || mapfile -t folders < <(ls -d src tests bench scripts web 2>/dev/null)
}

lint_cpp() {
  ((${#cpp_files[@]})) || return 0
  say "clang-format"
  clang-format-19 --dry-run -Werror "${cpp_files[@]}" || failed+=(clang-format)
  say "clang-tidy"
  need_node
  # clang cannot read g++'s precompiled headers, so it gets a build folder without them. Most of
  # clang-tidy's time goes to library headers, so it takes each folder as one batch.
  cmake --preset release -B build/lint -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
    -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 >/dev/null
  "$python" scripts/tidy.py --build build/lint --cache "$cache_dir/tidy" "${folders[@]}" ||
    failed+=(clang-tidy)
}

lint_python() {
  ((${#python_files[@]})) || return 0
  need_linters
  say "ruff"
  "$ruff" format --check "${python_files[@]}" || failed+=("ruff format")
  "$ruff" check "${python_files[@]}" || failed+=(ruff)
  local typed
  mapfile -t typed < <(printf '%s\n' "${python_files[@]}" | grep -v '^tests/')
  ((${#typed[@]})) || return 0
  say "mypy"
  "$mypy" "${typed[@]}" || failed+=(mypy)
}

lint_shell() {
  ((${#shell_files[@]})) || return 0
  say "shellcheck"
  shellcheck dev .ci/run "${shell_files[@]}" || failed+=(shellcheck)
}

# Runs a script of web/package.json, if that folder is among those chosen.
run_in_web() {
  [[ " ${folders[*]} " == *" web "* ]] || return 0
  need_web_packages
  npm --prefix web run --silent "$1"
}

task_lint() {
  resolve_folders "$@"
  need_packages "${build_packages[@]}" "${unit_test_packages[@]}" clang-format-19 clang-tidy-19 \
    shellcheck python3
  find_sources "${folders[@]}"
  failed=()
  lint_shell
  lint_python
  run_in_web lint || failed+=("prettier, tsc or eslint")
  lint_cpp
  ((${#failed[@]} == 0)) || fail "these found faults: ${failed[*]}. ./dev format mends formatting"
}

task_format() {
  resolve_folders "$@"
  need_packages clang-format-19
  need_linters
  find_sources "${folders[@]}"
  run_in_web format
  ((${#cpp_files[@]} == 0)) || clang-format-19 -i "${cpp_files[@]}"
  ((${#python_files[@]})) || return 0
  "$ruff" check --select I --fix --quiet "${python_files[@]}"
  "$ruff" format "${python_files[@]}"
}
