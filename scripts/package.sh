# shellcheck shell=bash
# The chart's generated files, and the packages.

task_chart() {
  need_packages python3-yaml
  need_muster
  "$python" scripts/chart.py "$@"
}

task_package() {
  need_packages python3-yaml "${packaging_packages[@]}"
  need_helm
  need_muster
  "$python" scripts/chart.py --check
  "$python" scripts/package.py build/dist
}
