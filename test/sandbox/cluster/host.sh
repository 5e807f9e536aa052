# What stands in for a node's machine: its name, addresses, mounts and network. NUMBER says which node it is.
# shellcheck disable=SC2034 # The scripts that source this file use its variables.

NODE=node$NUMBER
POD_SUBNET=10.244.$((NUMBER - 1)).0/24
NODE_IP=10.244.$((NUMBER - 1)).1
ALL_POD_SUBNETS=10.244.0.0/16
DNS_IP=10.244.0.1

start() { "$@" >"$DIR/log/$1" 2>&1 & }

await() {
  local deadline=$((SECONDS + 180))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { echo "gave up on: $*" >&2 && exit 1; }
    sleep 0.3
  done
}

isolate() {
  hostname "$NODE"
  mount -t tmpfs tmpfs /var/log
  mount --bind "$DIR/lib" /var/lib
  # Stopping a container syncs the file system under its root, which is slow on a busy disk.
  mkdir /var/lib/containerd
  mount -t tmpfs tmpfs /var/lib/containerd
  awk '$3 ~ /^cgroup/ {print $2}' /proc/mounts | xargs -rn1 mount -o remount,bind,ro
  # The kubelet insists on these values: show them to it instead of setting them.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    shown=$(mktemp -p /run)
    echo "${setting#*=}" >"$shown"
    mount --bind "$shown" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /
}

network() {
  [[ -e /proc/sys/net/bridge/bridge-nf-call-iptables ]] ||
    { echo "the kernel module br_netfilter is missing. Load it with: modprobe br_netfilter" >&2 && exit 1; }
  ip link set lo up
  # With an address of its own, the bridge does not take a new one whenever a pod comes or goes.
  ip link add cni0 address "02:00:00:00:00:0$NUMBER" type bridge
  ip addr add "$NODE_IP/24" dev cni0
  ip link set cni0 up
  ip route add 10.96.0.0/16 dev cni0
  sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
}
