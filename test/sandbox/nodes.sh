# The nodes of the running cluster: adding and removing them, and cutting them off.

source "$HERE/cluster/volumes.sh"

WORKERS=(node2 node3)
# A node that joins copies the images of node1, so none may be loaded meanwhile.
JOIN_LOCK=$CLUSTER/join.lock

check_node_count() { [[ $1 == [123] ]] || fail "the number of nodes must be 1, 2 or 3, and not \"$1\""; }

# Prints the pid of the process that is the parent of a node's PID namespace, and shares its mounts.
node_pid() {
  if [[ $1 == node1 ]]; then
    cluster_pid
  else
    local launcher
    launcher=$(pid_in "$CLUSTER/$1") && pgrep --parent "$launcher"
  fi
}

has_node() { [[ -e $CLUSTER/$1/ready ]] && node_pid "$1" >/dev/null; }

running_nodes() {
  local node
  echo node1
  for node in "${WORKERS[@]}"; do if has_node "$node"; then echo "$node"; fi; done
}

# ctr NODE ARGUMENT...
ctr() { nsenter --mount="/proc/$(node_pid "$1")/ns/mnt" ctr --namespace k8s.io "${@:2}"; }

# Prints the pid of the script that runs a node's programs. It is in all of the node's namespaces.
script_pid() { pgrep --oldest --parent "$(pgrep --parent "$(node_pid "$1")")"; }

# on_network NODE COMMAND...
on_network() { nsenter --target "$(script_pid "$1")" --net --mount "${@:2}"; }

sandbox_kubectl() { command kubectl --kubeconfig "$STATE/kubeconfig" --context sandbox "$@"; }

add_node() {
  local directory=$CLUSTER/$1 images pid
  mkdir "$directory"
  mapfile -t images < <(ctr node1 images list --quiet | grep '^localhost/')
  # It outlives this command, so it must not inherit a lock.
  ctr node1 images export - "${images[@]}" |
    NUMBER=${1#node} DIR=$directory KUBECONFIG=$CLUSTER/kubeconfig.inside CNI_PLUGINS=$RUNTIME/usr/lib/cni \
      setsid nsenter --target "$(script_pid node1)" --pid --net --mount "$HERE/cluster/worker.sh" \
      >"$directory/boot.log" 2>&1 6>&- 7>&- 8>&- 9>&- &
  pid=$!
  disown
  echo $pid >"$directory/pid"
  until [[ -e $directory/ready ]]; do
    kill -0 $pid 2>/dev/null || fail "$1 did not start (see $directory/log): $(cat "$directory/boot.log")"
    sleep 0.2
  done
  until [[ -z $(sandbox_kubectl get node "$1" -o jsonpath='{.spec.taints[?(@.key=="node.kubernetes.io/not-ready")]}') ]]; do
    sleep 0.2
  done
}

# It also clears up after a node that crashed or never finished joining.
remove_node() {
  local pid
  if pid=$(node_pid "$1"); then
    kill -KILL "$(pgrep --parent "$pid")"
    while pid_in "$CLUSTER/$1" >/dev/null; do sleep 0.1; done
  fi
  drop_packets node1 "$1" no
  if on_network node1 test -e "/run/netns/$1"; then
    on_network node1 ip link delete "$1"
    on_network node1 ip netns delete "$1"
  fi
  sandbox_kubectl delete node "$1" --ignore-not-found
  sandbox_kubectl delete pods --all-namespaces --field-selector "spec.nodeName=$1" --force --wait=false
  rm -rf "${CLUSTER:?}/$1"
}

# The mode cannot be changed in place.
set_binding_mode() {
  [[ $(sandbox_kubectl get storageclass local --ignore-not-found -o 'jsonpath={.volumeBindingMode}') == "$1" ]] ||
    storage_classes "$1" | sandbox_kubectl replace --force -f - >/dev/null
}

set_node_count() (
  exec 6>"$JOIN_LOCK"
  flock 6
  # Waiting for the scheduler delays each pod with a new claim, so a single node does without it.
  if (($1 > 1)); then set_binding_mode WaitForFirstConsumer; else set_binding_mode Immediate; fi
  for node in "${WORKERS[@]}"; do
    if ((${node#node} <= $1)) && has_node "$node"; then continue; fi
    [[ ! -e $CLUSTER/$node ]] || step "removing $node" remove_node "$node"
    ((${node#node} > $1)) || step "adding $node" add_node "$node"
  done
)

# drop_packets NODE INTERFACE yes|no: as they arrive, so that their sender gets no error of any kind.
drop_packets() {
  local rule=(PREROUTING --table raw --in-interface "$2" --jump DROP --wait)
  if on_network "$1" iptables --check "${rule[@]}" 2>/dev/null; then
    [[ $3 == yes ]] || on_network "$1" iptables --delete "${rule[@]}"
  else
    [[ $3 == no ]] || on_network "$1" iptables --insert "${rule[@]}"
  fi
}

# set_cut_off NODE yes|no
set_cut_off() {
  [[ $1 != node1 ]] || fail "node1 has the control plane and DNS, so it is never cut off"
  if [[ $1 != node[23] ]] || ! has_node "$1"; then
    fail "there is no node \"$1\". To add node2 and node3: npm run sandbox -- nodes 3"
  fi
  drop_packets node1 "$1" "$2"
  drop_packets "$1" uplink "$2"
}

cut_off() { set_cut_off "$1" yes; }
reconnect() { set_cut_off "$1" no; }
