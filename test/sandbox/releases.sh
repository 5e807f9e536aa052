# Builds the releases of releases.txt from git history. Each is built once for all checkouts.

release_names() { awk '/^[^#]/ && NF { print $1 }' "$HERE/releases.txt"; }

# Prints a release's commit. It asks git even when the release is cached, so that every machine agrees.
release_commit() {
  local commit answer
  commit=$(awk -v name="$1" '/^[^#]/ && $1 == name "" { print $2 }' "$HERE/releases.txt")
  [[ $commit ]] || fail "there is no release \"$1\". test/sandbox/releases.txt lists: $(release_names | xargs)"
  need git "It reads earlier releases from the project's history."
  answer=$(git -C "$ROOT" cat-file -e "$commit^{commit}" 2>&1) ||
    fail "release $1 is built from commit $commit, which is not in this checkout's git history.
In a shallow clone, run: git fetch --unshallow
In a copy without history, such as a tarball, use a full git clone instead.
git said: $answer"
  echo "$commit"
}

# With the release's own lock file. The bundle needs no package afterwards.
unpack_release() {
  git -C "$ROOT" archive "$1" | tar --extract --no-same-owner --no-same-permissions
  npm ci --include=dev --ignore-scripts --prefer-offline --no-audit --no-fund
  npm run build
  rm -rf node_modules
}

# Prints the folder that has a release's files, and its command as dist/bin/krb-operator.js.
release_tree() (
  # Bash switches this off inside $(...), where a failed build would then count as complete.
  set -e
  commit=$(release_commit "$1")
  once "$CACHE/releases/$commit" "building release $1 from git history" unpack_release "$commit"
  echo "$CACHE/releases/$commit"
)

# The images are called release-NAME-kdc and release-NAME-operator. So an upgrade replaces the pods even
# when an image's content is the same, and the layers are still shared.
release_images() {
  local tree
  tree=$(release_tree "$1")
  kdc_image "release-$1-kdc" "$tree"
  operator_image "release-$1-operator" "$tree"
}

load_release() {
  load "release-$1-kdc"
  load "release-$1-operator"
}

# each_release FUNCTION
each_release() {
  local name
  for name in $(release_names); do "$1" "$name" >/dev/null; done
}
