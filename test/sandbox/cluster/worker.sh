#!/usr/bin/env bash
# One more node for the cluster of main.sh, in whose namespaces it must be started. It takes NUMBER, DIR,
# KUBECONFIG and CNI_PLUGINS from the environment and an archive of images from standard input, and writes
# DIR/ready once the node is Ready.
#
# Its own namespaces are nested in the cluster's, so it ends with the cluster. A veth pair joins it to node1.
set -euo pipefail

SCRIPTS=$(dirname "$(realpath "$0")")
source "$SCRIPTS/host.sh"
source "$SCRIPTS/node.sh"

NEAR_END=10.243.$NUMBER.2
FAR_END=10.243.$NUMBER.1

enter() {
  ip netns add "$NODE"
  ip link add "$NODE" type veth peer name uplink netns "$NODE"
  ip addr add "$FAR_END/30" dev "$NODE"
  ip link set "$NODE" up
  ip route add "$POD_SUBNET" via "$NEAR_END"
  # As a slave, it sees the volumes that the provisioner mounts later.
  exec nsenter --net="/run/netns/$NODE" \
    unshare --pid --mount --propagation slave --uts --ipc --fork --kill-child --mount-proc catatonit -- "$0" boot
}

uplink() {
  ip addr add "$NEAR_END/30" dev uplink
  ip link set uplink up
  ip route add "$ALL_POD_SUBNETS" via "$FAR_END"
  ip route add 10.243.0.0/16 via "$FAR_END"
}

boot() {
  cd "$DIR"
  mkdir log lib cni
  export KUBECACHEDIR=/run/kubectl
  # These are node1's, with the mounts of its pods.
  umount --lazy /run /var/lib /var/log
  mount -t tmpfs tmpfs /run
  isolate
  network
  uplink
  container_runtime -
  node
  touch ready
  wait
}

"${1:-enter}"
