#!/bin/bash
# A KDC is several krb5kdc processes. Each has its own sockets on the same port, over which the kernel spreads the
# clients evenly. The workers of `krb5kdc -w` share one socket, so one of them can take more connections than it keeps.

# A process keeps 45 connections, and then drops the oldest. Ten have room for 200 in all but one case in a million.
MAX_PROCESSES=10
# A busy process grows to 13 MiB, most of which is MIT's cache of replies. The rest is left for the other programs.
MIB_FOR_EACH_PROCESS=32
KDC_STARTED=/tmp/kdc-started

# keep_kdc_running WAIT. The pod's spec sets MEMORY_LIMIT_MIB, except that of an earlier release, which keeps one process.
keep_kdc_running() {
  local count=$((${MEMORY_LIMIT_MIB:-0} / MIB_FOR_EACH_PROCESS))
  count=$((count < 1 ? 1 : count > MAX_PROCESSES ? MAX_PROCESSES : count))
  echo "$count" >"$KDC_PROCESSES"
  keep_running "$1" "$count" run_kdc
}

# An empty request makes a KDC close the connection, which it does only once its database is open.
kdc_is_serving() {
  { printf '\0\0\0\0\0' >&3 && { read -r -u 3 || true; }; } 3<>/dev/tcp/127.0.0.1/8088
} 2>/dev/null

# Runs one process. The first notes which master key it starts with.
run_kdc() {
  if ((PROCESS == 1)); then
    { echo "$BASHPID" && sha256sum </etc/kdc/stash; } >"$KDC_STARTED"
  else
    # krb5kdc opens the database, closes it and opens it again. With LMDB 0.9.31, the last to close a database
    # destroys its locks even while another process is opening it. So the others wait until the first has it open.
    until kdc_is_serving; do sleep 0.05; done
  fi
  # Without TZ, each line of the log looks at this file again. A request makes hundreds of small allocations.
  export TZ=${TZ-:/etc/localtime} GLIBC_TUNABLES=${GLIBC_TUNABLES-glibc.malloc.tcache_count=128}
  # A process that outlived keep_running would keep its share of the port, and nothing would ever stop it. Not every
  # runtime ends it with its container, and not every image has this option.
  setpriv --pdeathsig KILL true 2>/dev/null && exec setpriv --pdeathsig KILL krb5kdc -n
  exec krb5kdc -n
}

# A KDC that has missed a change of the master key can decrypt nothing until it is started again. When the first
# process ends, keep_running starts all of them again.
restart_kdc_if_master_key_changed() {
  local pid hash
  { read -r pid && read -r hash; } <"$KDC_STARTED" && [[ $hash != "$(sha256sum </etc/kdc/stash)" ]] &&
    [[ $(<"/proc/$pid/comm") == krb5kdc ]] && kill "$pid"
} 2>/dev/null
