# Everything that sandbox.sh, demo.sh and test.sh are made of.
set -euo pipefail

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
source "$HERE/tools.sh"
source "$HERE/base-images.sh"
source "$HERE/images.sh"
source "$HERE/releases.sh"
source "$HERE/lifecycle.sh"
source "$HERE/nodes.sh"
source "$HERE/install.sh"

# Names the release that stands in for the current code, if one does. The tests read it.
INSTALLED_RELEASE=$CLUSTER/release

# One change to this checkout's sandbox at a time.
lock() {
  mkdir -p "$STATE" "$CACHE"
  exec 9>"$STATE/sandbox.lock"
  flock --nonblock 9 || { say "waiting for another sandbox command" && flock 9; }
}

cluster() {
  together kubernetes_tools pause_image
  start_cluster
}

bare_parts() { together cluster kdc_image; }
all_parts() { together cluster kdc_image operator_image; }

# Downloads overlap with everything that does not need them.
prepare() {
  check_prerequisites
  lock
  kubernetes_tools &
  debian_tools
  "$1"
  load kdc
}

# shellcheck disable=SC2120 # sandbox.sh passes Helm arguments.
sandbox_up() {
  prepare all_parts
  load operator
  target_sandbox
  rm -f "$INSTALLED_RELEASE"
  install_operator "$@"
  exec 9>&-
}

# sandbox_up_release NAME HELM-ARGUMENT...: newer CRDs stay, since no operator replaces one with an older one.
sandbox_up_release() {
  TREE=$(release_tree "$1")
  prepare bare_parts
  release_images "$1"
  load_release "$1"
  target_sandbox "release-$1-"
  echo "$1" >"$INSTALLED_RELEASE"
  install_operator "${@:2}"
  exec 9>&-
}

# Leaves the current code installed in the cluster that the demo and the tests use.
deploy() {
  if is_elsewhere; then
    target_elsewhere
    install_operator
  else
    sandbox_up
  fi
}

sandbox_down() {
  [[ -e $CLUSTER ]] || return 0
  need_root
  lock
  stop_cluster
}
