# Starting and stopping this checkout's cluster. All of its state is in .sandbox/.

CLUSTER=$STATE/cluster

# Prints the cluster's pid. A pid file can outlive its process, so the process must also be ours.
cluster_pid() {
  local pid
  pid=$(cat "$CLUSTER/pid" 2>/dev/null) &&
    grep -qzxF "DIR=$CLUSTER" "/proc/$pid/environ" 2>/dev/null &&
    echo "$pid"
}

is_running() { [[ -e $CLUSTER/ready ]] && cluster_pid >/dev/null; }

free_port() {
  node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close(); })'
}

start_cluster() {
  is_running && return
  stop_cluster
  mkdir -m 700 "$CLUSTER"
  say "starting the cluster"
  # It outlives this command, so it must not inherit a lock.
  DIR=$CLUSTER PORT=$(free_port) CNI_PLUGINS=$RUNTIME/usr/lib/cni PAUSE_IMAGE=$STORE/pause/pause.tar \
    setsid "$HERE/cluster/main.sh" </dev/null >"$CLUSTER/boot.log" 2>&1 7>&- 8>&- 9>&- &
  local pid=$!
  disown
  until [[ -e $CLUSTER/ready ]]; do
    kill -0 $pid 2>/dev/null || fail "the cluster did not start (see $CLUSTER/log): $(cat "$CLUSTER/boot.log")"
    sleep 0.2
  done
  cp -p "$CLUSTER/kubeconfig" "$STATE/kubeconfig"
  say "the cluster is ready"
}

stop_cluster() {
  local pid
  if pid=$(cluster_pid); then
    say "stopping the cluster"
    # The child is the first process of the PID namespace: it ends last, and its parent follows it.
    kill -KILL "$(pgrep --parent "$pid" || echo "$pid")"
    while cluster_pid >/dev/null; do sleep 0.1; done
  fi
  rm -rf "$CLUSTER" "$STATE/kubeconfig"
}

ctr() { nsenter --mount="/proc/$(cluster_pid)/ns/mnt" ctr --namespace k8s.io "$@"; }
