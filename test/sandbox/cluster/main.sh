#!/usr/bin/env bash
# A real one-node Kubernetes cluster without Docker. It takes DIR, PORT, CNI_PLUGINS and PAUSE_IMAGE from
# the environment, and writes DIR/ready once it serves. worker.sh adds a node to it.
#
# It runs in the foreground, in network, PID and mount namespaces of its own. It has no route out and
# changes no cgroup, firewall rule or kernel setting of the host. The one way in is the API server,
# relayed to 127.0.0.1:PORT. Killing this process ends every process and mount of the cluster.
set -euo pipefail

NUMBER=1
SCRIPTS=$(dirname "$(realpath "$0")")
source "$SCRIPTS/host.sh"
source "$SCRIPTS/control-plane.sh"
source "$SCRIPTS/node.sh"
source "$SCRIPTS/volumes.sh"

enter() {
  echo $$ >"$DIR/pid"
  exec unshare --pid --mount --uts --ipc --fork --kill-child --mount-proc catatonit -- "$0" relay
}

# Still on the host's network, but it dies with the cluster's PID namespace.
relay() {
  mount -t tmpfs tmpfs /run
  socat -b 65536 "TCP-LISTEN:$PORT,bind=127.0.0.1,reuseaddr,fork,nodelay,backlog=256" UNIX:/run/api.sock &
  exec unshare --net "$0" boot
}

boot() {
  cd "$DIR"
  mkdir log lib cni volumes
  export KUBECONFIG=$DIR/kubeconfig.inside KUBECACHEDIR=/run/kubectl
  isolate
  network
  container_runtime "$PAUSE_IMAGE"
  control_plane
  cluster_dns
  node
  await kubectl get serviceaccount default
  storage
  touch ready
  wait
}

"${1:-enter}"
