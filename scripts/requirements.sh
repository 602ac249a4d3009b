# shellcheck shell=bash
# Installs what a task needs: libraries and compilers from Debian, programs from conda-forge.

build_packages=(g++ cmake ninja-build ccache mold pkg-config libboost1.81-dev
  libboost-json1.81-dev libboost-url1.81-dev libcurl4-openssl-dev libssl-dev libyaml-dev
  libcli11-dev libspdlog-dev libfmt-dev libre2-dev prometheus-cpp-dev zlib1g-dev)
unit_test_packages=(libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev)
pytest_packages=(python3-pytest python3-pytest-xdist python3-yaml jq zsh fish)
packaging_packages=(binutils ca-certificates dpkg-dev patchelf)

is_installed() {
  [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian, so nothing is installed. The task needs the equivalents of: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    fail "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
  fi
  say "Installing ${missing[*]}"
  if [[ " ${missing[*]} " == *" libboost1.81-dev "* ]] && is_installed libboost1.74-dev; then
    say "Debian allows one version of Boost's headers, so this removes libboost1.74-dev"
    missing+=(libboost1.74-dev-)
  fi
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  as_root "${apt[@]}" update >&2 || say "apt-get update failed; trying the lists that it has"
  as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 ||
    fail "apt-get could not install ${missing[*]}; its own message is above"
}

find_conda() {
  type -P micromamba || type -P mamba || type -P conda
}

# Prints the bin folder of an environment that holds the packages pinned in a file.
# src/sandbox/programs.cpp fills the same cache by the same rules.
conda_environment() {
  local name=$1 pins=$2 prefix conda specs
  prefix=$cache_dir/$name-$(sha256sum "$pins" | cut -c1-12)
  if [[ ! -e $prefix/.complete ]]; then
    mapfile -t specs <"$pins"
    conda=$(find_conda) ||
      fail "${specs[*]} come from conda-forge. Install micromamba, mamba or conda, then try again"
    mkdir -p "$cache_dir"
    (
      flock 9
      [[ -e $prefix/.complete ]] && exit
      say "Installing ${specs[*]} into $prefix"
      rm -rf "$prefix"
      "$conda" create -y -q -p "$prefix" --override-channels -c conda-forge "${specs[@]}" >&2 &&
        touch "$prefix/.complete"
    ) 9>"$prefix.lock" || fail "$conda could not install ${specs[*]}; its own message is above"
  fi
  echo "$prefix/bin"
}

need_control_plane() {
  local program
  for program in etcd kube-apiserver kube-controller-manager kube-scheduler kubectl; do
    if [[ ! -x ${KUBEBUILDER_ASSETS:-/nonexistent}/$program ]]; then
      conda_environment control-plane cmake/control_plane.txt >/dev/null
      return
    fi
  done
}

need_helm() {
  [[ -n ${HELM:-} ]] || HELM=$(conda_environment helm scripts/helm.txt)/helm
  export HELM
}

# Whether PATH has a Node.js and an npm that Vite can use. Debian 12's are too old.
has_node() {
  local node npm
  node=$(node --version 2>/dev/null) && npm=$(npm --version 2>/dev/null) || return 1
  [[ $node =~ ^v(20\.(19|[2-9].)|22\.(1[3-9]|[2-9].)|2[4-9]|[3-9].)\. ]] && ((${npm%%.*} >= 11))
}

need_node() {
  has_node && return
  local bin
  bin=$(conda_environment node scripts/node.txt)
  PATH=$bin:$PATH
}

need_web_packages() {
  need_node
  node web/install.js
}

# The browser's tests take the one that CHROMIUM names.
need_browser() {
  need_web_packages
  [[ -n ${CHROMIUM:-} ]] || type -P chromium >/dev/null || need_packages chromium
}

need_linters() {
  local bin
  bin=$(conda_environment linters scripts/linters.txt)
  ruff=$bin/ruff
  mypy=$bin/mypy
}
