# Builds the project's real Dockerfiles, and loads the results into the cluster.

# npm in a build must reach the same registry as npm on the host, and trust the same certificates.
write_npmrc() {
  printf 'cafile=/run/host-ca.crt\nregistry=%s\n' "$(npm config get registry)" >"$STATE/npmrc"
}

# Runs buildah unless the same inputs were built before. The tag comes from the image's content, so a pod
# rolls exactly when its image changed.
# build NAME INPUTS BUILDAH-ARGUMENT...
build() {
  local name=$1 result
  result=$STORE/built/$name-$(digest <<<"$2")
  shift 2
  once "$result" "building the $name image" buildah bud --layers --isolation chroot --pull-never --iidfile id "$@"
  local id
  id=$(cut -d: -f2 "$result/id")
  # By a rename, since tests that run side by side read this file while another one writes it.
  echo "localhost/krb-$name:${id:0:12}" >"$STATE/$name.image.$BASHPID"
  mv "$STATE/$name.image.$BASHPID" "$STATE/$name.image"
}

checksums() (cd "$1" && find . -type f -exec sha256sum {} + | sort)

image() { cat "$STATE/$1.image"; }

# kdc_image [NAME TREE]: by default, that of the current code.
kdc_image() {
  local name=${1:-kdc} tree=${2:-$ROOT}
  debian_image
  build "$name" "$(cat "$tree/Dockerfile")" --target kdc "$tree"
}

# operator_image [NAME TREE]
operator_image() {
  local name=${1:-operator} tree=${2:-$ROOT}
  node_image
  write_npmrc
  # A copy of what .dockerignore lets in, so that an edit during the build cannot get the wrong key.
  local context=$STATE/context/$name
  rm -rf "$context"
  mkdir -p "$context"
  (cd "$tree" && sed -n 's/^!//p' .dockerignore | xargs cp -r --target-directory "$context" Dockerfile)
  build "$name" "$(checksums "$context")" --target operator \
    --volume "$STATE/npmrc:/root/.npmrc:ro" --volume /etc/ssl/certs/ca-certificates.crt:/run/host-ca.crt:ro "$context"
}

examples_image() {
  debian_image
  build examples "$(cat "$ROOT/examples/Dockerfile")" "$ROOT/examples"
}

# The examples' image, with a program for each Kerberos library.
client_libraries_image() {
  local base context=$ROOT/test/client-libraries
  examples_image
  base=$(image examples)
  build client-libraries "$base $(checksums "$context" | grep -v README)" --build-arg "EXAMPLES_IMAGE=${base#*:}" "$context"
}

# A domain controller, for the tests of Active Directory.
samba_image() {
  debian_image
  build samba "$(checksums "$ROOT/test/samba" | grep -v '\.yaml$')" "$ROOT/test/samba"
}

# An S3 server, for the tests of scheduled backups.
minio_image() {
  together debian_image minio_tools
  build minio "$(cat "$HERE/minio.Dockerfile")" --file "$HERE/minio.Dockerfile" "$MINIO/env/bin"
}

# The KDC image, with a klist that reports MIT Kerberos 1.99.
unknown_mit_image() {
  local base
  base=$(image kdc)
  build unknown-mit "$base $(cat "$HERE/unknown-mit.Dockerfile")" --build-arg "KDC_IMAGE=${base#*:}" \
    --file "$HERE/unknown-mit.Dockerfile" "$HERE"
}

# load NAME: on every node. It also tags it localhost/krb-NAME:dev, for manifests written by hand.
load() (
  exec 6>"$JOIN_LOCK" 7>"$CLUSTER/$1.lock"
  flock --shared 6
  flock 7
  reference=$(image "$1")
  [[ $(cat "$CLUSTER/$1.loaded" 2>/dev/null) == "$reference" ]] && return
  step "loading $reference" import "$reference"
  echo "$reference" >"$CLUSTER/$1.loaded"
)

# containerd keeps each layer once, so only those it lacks are sent.
import() {
  local layout=$CLUSTER/layouts/${1%:*} blobs node
  mkdir -p "$layout"
  rm -f "$layout/index.json"
  buildah push --disable-compression "${1#*:}" "oci:$layout:$1"
  for node in $(running_nodes); do
    mapfile -t blobs < <(comm -23 <(ls "$layout/blobs/sha256") <(ctr "$node" content list --quiet | cut -d: -f2 | sort))
    tar --create --directory "$layout" oci-layout index.json "${blobs[@]/#/blobs/sha256/}" | ctr "$node" images import -
    ctr "$node" images tag --force "$1" "${1%:*}:dev"
  done
}
