#!/usr/bin/env bash
source "$(dirname "$0")/library.sh"
source "$HERE/active-directory.sh"

USAGE='usage: npm run sandbox -- COMMAND

  up [HELM-ARGUMENT...]  start the cluster, and install the current code, e.g. with --set logLevel=info
  up --release NAME ...  the same with a release of test/sandbox/releases.txt in place of the current code
  up --no-operator       start the cluster with the KDC image alone
  up --nodes N ...       any of these, followed by: nodes N
  nodes N                add or remove nodes until the running cluster has N, from 1 to 3
  cut-off NODE           silently drop every packet to and from node2 or node3
  reconnect NODE         undo that
  down                   stop the cluster and remove its state
  status                 exit with 0 when the cluster runs
  env                    print KUBECONFIG and PATH for a shell
  examples               build and load the image of examples/Dockerfile, and print its name
  client-libraries       build and load the image of test/client-libraries, and print its name
  samba                  build and load the image of test/samba, and print its name
  minio                  build and load an image with MinIO, an S3 server, and print its name
  active-directory NS    start a Samba domain controller in the namespace NS, with the ExternalKdc corp for it
  unknown-mit            build and load a KDC image that reports an unknown MIT version, and print its name
  release NAME           build the files and the command of a release, and print their folder
  release-images NAME    build and load the operator and KDC images of a release, and print their names
  tool NAME              fetch kubectl, helm, prometheus, promtool, age, age-keygen, minio or openssl, and print its path'

up() {
  local count=
  if [[ ${1:-} == --nodes ]]; then
    count=${2:-}
    check_node_count "$count"
    shift 2
  fi
  case ${1:-} in
    --no-operator) prepare bare_parts ;;
    --release) sandbox_up_release "${2:-}" "${@:3}" ;;
    *) sandbox_up "$@" ;;
  esac
  [[ -z $count ]] || nodes "$count"
  say "up. To use it: eval \"\$(npm run -s sandbox -- env)\""
}

need_cluster() { is_running || fail "the cluster is not running. Start it with: npm run sandbox -- up"; }

nodes() {
  check_node_count "${1:-}"
  need_root
  lock
  need_cluster
  set_node_count "$1"
}

examples() {
  need_cluster
  examples_image
  load examples
  image examples
}

client_libraries() {
  need_cluster
  client_libraries_image
  load client-libraries
  image client-libraries
}

samba() {
  need_cluster
  samba_image
  load samba
  image samba
}

minio() {
  need_cluster
  minio_image
  load minio
  image minio
}

unknown_mit() {
  need_cluster
  unknown_mit_image
  load unknown-mit
  image unknown-mit
}

images_of_release() {
  need_cluster
  lock
  release_images "$1"
  load_release "$1"
  image "release-$1-operator"
  image "release-$1-kdc"
}

tool() {
  mkdir -p "$CACHE"
  case ${1:-} in
    kubectl | helm) kubernetes_tools ;;
    prometheus | promtool) prometheus_tools ;;
    age | age-keygen) age_tools ;;
    minio) minio_tools ;;
    openssl) type -P openssl >/dev/null || debian_tools ;;
    *) fail "$USAGE" ;;
  esac
  type -P "$1"
}

case ${1:-} in
  up | nodes | examples | samba | minio | tool) "$@" ;;
  cut-off) cut_off "${2:-}" ;;
  reconnect) reconnect "${2:-}" ;;
  active-directory) active_directory "${2:-}" ;;
  client-libraries) client_libraries ;;
  unknown-mit) unknown_mit ;;
  release) release_tree "${2:-}" ;;
  release-images) images_of_release "${2:-}" ;;
  down) sandbox_down ;;
  status) is_running || fail "the cluster is not running" ;;
  env) printf "export KUBECONFIG=%q PATH=%q:\"\$PATH\"\n" "$STATE/kubeconfig" "$KUBERNETES/env/bin" ;;
  *) fail "$USAGE" ;;
esac
