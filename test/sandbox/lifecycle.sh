# Starting and stopping this checkout's cluster. All of its state is in .sandbox/.

CLUSTER=$STATE/cluster

# Prints the pid that a folder records. A pid file can outlive its process, so the process must also be ours.
pid_in() {
  local pid
  pid=$(cat "$1/pid" 2>/dev/null) &&
    grep -qzxF "DIR=$1" "/proc/$pid/environ" 2>/dev/null &&
    echo "$pid"
}

cluster_pid() { pid_in "$CLUSTER"; }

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
