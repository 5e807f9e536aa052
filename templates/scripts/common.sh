#!/bin/bash
# Functions that the scripts in a KDC's pod share. The pod's spec sets REALM_ID, PRIMARY and FIRST_REPLICA.
set -u
# shellcheck source=volume.sh
source /etc/kdc/volume.sh
# shellcheck source=fence.sh
source /etc/kdc/fence.sh
# shellcheck source=kdc-processes.sh
source /etc/kdc/kdc-processes.sh

# The last time at which this replica was in sync with the primary, or found the primary down. A pod of
# release 1 that has been given these scripts still writes the file under this name.
LAST_IN_SYNC=/tmp/current
MAX_LAG_SECONDS=8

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

# keep_running WAIT COUNT COMMAND...: runs so many processes of the command once WAIT returns, each with its number in
# PROCESS. It ends them all and starts over when one ends, the database's files are replaced, or a primary is no longer
# confirmed. The container stays up meanwhile, so the operator can still reach a damaged volume.
keep_running() {
  local daemons=() ended idle_pipe number status
  # Nothing is ever written to this pipe, so a read with a timeout is a pause that starts no process.
  exec {idle_pipe}<> <(:)
  trap '((${#daemons[@]})) && kill "${daemons[@]}" && kill -CONT "${daemons[@]}" && wait "${daemons[@]}"; exit 0' TERM
  while true; do
    "$1"
    wait_until_confirmed
    open_database_files || sleep 1
    for ((number = 1; number <= $2; number++)); do
      PROCESS=$number "${@:3}" 5<&- 6<&- 7<&- &
      daemons+=($!)
    done
    while read -r -t 0.2 -u "$idle_pipe" || daemons_run && files_are_unchanged && is_confirmed; do :; done
    kill -KILL "${daemons[@]}" 2>/dev/null
    wait "$ended"
    status=$?
    wait "${daemons[@]}" 2>/dev/null
    echo "The server ended with status $status, and is started again"
    daemons=()
    # Status 0 means that it was asked to stop, so it will not fail again at once.
    ((status != 0)) && files_are_unchanged && sleep 1
    # A file that was deleted takes up room for as long as it is open.
    exec 5<&- 6<&- 7<&-
  done
}

# Fails if one of keep_running's processes has ended, and leaves its id in `ended`.
daemons_run() {
  for ended in "${daemons[@]}"; do kill -0 "$ended" 2>/dev/null || return; done
}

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
