# shellcheck shell=bash
# Messages and paths that all tasks share.

cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/muster
# Debian's modules are visible only to Debian's interpreter, which may not be first on PATH.
python=/usr/bin/python3

say() {
  printf '==> %s\n' "$*" >&2
}

fail() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}

usage_error() {
  printf 'dev: %s\n' "$*" >&2
  exit 2
}
