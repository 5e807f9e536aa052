# Paths and helpers that the sandbox's scripts share.
# shellcheck disable=SC2034 # The scripts that source this file use its variables.

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
HERE=$ROOT/test/sandbox
# Resolved, so that checkouts can share a cluster through a link.
STATE=$(realpath --canonicalize-missing "$ROOT/.sandbox")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/krb-operator

say() { printf 'sandbox [%3d s] %s\n' "$SECONDS" "$*" >&2; }

fail() {
  printf 'sandbox: %s\n' "$*" >&2
  exit 1
}

digest() { sha256sum | cut -c1-12; }

# step DESCRIPTION COMMAND...: reports progress, and shows the command's output only when it fails.
step() {
  local description=$1 log
  shift
  log=$(mktemp)
  say "$description"
  # A job, because `set -e` does not hold inside the condition of an `if`.
  "$@" >"$log" 2>&1 &
  if ! wait $!; then
    tail -n 40 "$log" >&2
    fail "failed: $description (the whole output is in $log)"
  fi
  rm "$log"
}

# together FUNCTION...: runs them side by side, and fails once all have ended if one failed.
together() {
  local task job started=() status=0
  for task in "$@"; do
    "$task" &
    started+=($!)
  done
  for job in "${started[@]}"; do wait "$job" || status=1; done
  return $status
}

# once DIR DESCRIPTION FUNCTION: fills a cache folder, also when several checkouts ask at one time.
once() (
  mkdir -p "$(dirname "$1")"
  exec 7>"$1.lock"
  flock 7
  [[ -e $1/.complete ]] && return
  rm -rf "$1"
  mkdir "$1"
  cd "$1" || exit
  step "${@:2}"
  touch .complete
)
