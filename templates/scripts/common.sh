#!/bin/bash
# Functions that the scripts in a KDC's pod share. The pod's spec sets REALM_ID, PRIMARY and FIRST_REPLICA.
set -u
# shellcheck source=volume.sh
source /etc/kdc/volume.sh
# shellcheck source=fence.sh
source /etc/kdc/fence.sh

# The last time at which this replica was in sync with the primary, or found the primary down. A pod of
# release 1 that has been given these scripts still writes the file under this name.
LAST_IN_SYNC=/tmp/current
MAX_LAG_SECONDS=8
KDC_STARTED=/tmp/kdc-started

# The file realm-id is written last, so a volume that has it has a complete database.
has_database() {
  local id
  [[ -e $DATA/realm-id ]] && read -r id <"$DATA/realm-id" && [[ $id == "$REALM_ID" ]]
}

wait_for_database() {
  has_database || echo "Waiting until the volume has the realm $REALM_ID"
  until has_database; do sleep 0.2; done
}

# Gives the operator 10 s to compare the primary's database with the replicas' and with the revocations
# that it remembers. After that the KDC starts anyway, since logins must not depend on the operator.
wait_until_verified() {
  local left
  wait_for_database
  for ((left = 100; left > 0; left--)); do
    [[ -e $VERIFIED ]] && return
    sleep 0.1
  done
  if has_database; then
    # Opening the database recreates a missing update log. That must happen before the primary counts as
    # verified, or it would start a new epoch and make an old database look fresh.
    kdb5_util list_mkeys >/dev/null && primary_epoch >/dev/null
    echo unverified >"$VERIFIED"
  else
    wait_until_verified
  fi
}

# keep_running WAIT COMMAND...: runs the command once WAIT returns, and again when it ends, the database's
# files are replaced, or a primary is no longer confirmed. The container stays up meanwhile, so the operator can
# still reach a damaged volume.
keep_running() {
  local daemon='' idle_pipe status
  # Nothing is ever written to this pipe, so a read with a timeout is a pause that starts no process.
  exec {idle_pipe}<> <(:)
  trap '[[ $daemon ]] && kill "$daemon" && kill -CONT "$daemon" && wait "$daemon"; exit 0' TERM
  while true; do
    "$1"
    wait_until_confirmed
    open_database_files || sleep 1
    "${@:2}" 5<&- 6<&- 7<&- &
    daemon=$!
    while read -r -t 0.2 -u "$idle_pipe" || kill -0 "$daemon" 2>/dev/null && files_are_unchanged &&
      is_confirmed; do :; done
    kill -KILL "$daemon" 2>/dev/null
    wait "$daemon"
    status=$?
    echo "The server ended with status $status, and is started again"
    daemon=
    # Status 0 means that it was asked to stop, so it will not fail again at once.
    ((status != 0)) && files_are_unchanged && sleep 1
    # A file that was deleted takes up room for as long as it is open.
    exec 5<&- 6<&- 7<&-
  done
}

# Runs krb5kdc, and notes which master key it starts with.
run_kdc() {
  { echo "$BASHPID" && sha256sum </etc/kdc/stash; } >"$KDC_STARTED"
  exec krb5kdc -n
}

# A KDC that has missed a change of the master key can decrypt nothing until it is started again.
restart_kdc_if_master_key_changed() {
  local pid hash
  { read -r pid && read -r hash; } <"$KDC_STARTED" && [[ $hash != "$(sha256sum </etc/kdc/stash)" ]] &&
    [[ $(<"/proc/$pid/comm") == krb5kdc ]] && kill "$pid"
} 2>/dev/null

record_in_sync() {
  printf '%(%s)T\n' -1 1<>"$LAST_IN_SYNC"
}

# The operator's mark applies until it expires, or until this replica has the update that it was found to lack.
is_marked_unready() {
  local expiry update_time words
  [[ -s $UNREADY_MARK ]] || return
  { read -r expiry && read -r update_time; } <"$UNREADY_MARK"
  ((EPOCHSECONDS < expiry)) || return
  read -r -d '' -a words < <(log_header)
  ((${words[5]:-0} * 1000000 + ${words[6]:-0} < update_time))
}

# A replica may serve unless it stays behind a primary that is up.
replica_may_serve() {
  local since=0
  ! is_marked_unready || return
  [[ -s $LAST_IN_SYNC ]] && read -r since <"$LAST_IN_SYNC"
  ((EPOCHSECONDS - since <= 2)) && return
  primary_is_up || record_in_sync
  [[ -s $LAST_IN_SYNC ]] && read -r since <"$LAST_IN_SYNC"
  ((EPOCHSECONDS - since <= MAX_LAG_SECONDS))
}
