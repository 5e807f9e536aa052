# Shared by the scripts of a KDC's pod. The pod sets REALM_ID, PRIMARY and FIRST_REPLICA.
set -u
source /etc/kdc/volume.sh

KEYTAB=/etc/kdc/keytab
# Holds the last time at which a replica was in step with the primary, or had none to follow.
CURRENT=/tmp/current
MAX_LAG_SECONDS=8
# Holds the time until which the operator keeps a replica out of service.
BENCHED=/tmp/benched

# realm-id is written last, so with it the database is whole.
has_database() {
  local id
  [[ -e $DATA/realm-id ]] && read -r id <"$DATA/realm-id" && [[ $id == "$REALM_ID" ]]
}

await_database() {
  has_database || echo "Waiting until the volume holds the realm $REALM_ID"
  until has_database; do sleep 0.2; done
}

# Gives the operator 10 s to compare the primary's database with the replicas' and with the revocations
# that it remembers. After that the KDC starts anyway, since logins must not depend on the operator.
await_verified() {
  local left
  await_database
  for ((left = 100; left > 0; left--)); do
    [[ -e $VERIFIED ]] && return
    sleep 0.1
  done
  if has_database; then
    # Opening the database makes its update log if that is missing, which must happen before the mark.
    kdb5_util list_mkeys >/dev/null && primary_epoch >/dev/null
    : >"$VERIFIED"
  else
    await_verified
  fi
}

# keep_running AWAIT COMMAND...: runs the command once AWAIT returns, and again when it ends or the database's
# files are replaced. The container stays up meanwhile, so the operator can still reach a damaged volume.
keep_running() {
  local daemon= silence
  # Nothing is ever written to it, so a read with a timeout is a pause that starts no process.
  exec {silence}<> <(:)
  trap '[[ $daemon ]] && kill "$daemon" && kill -CONT "$daemon" && wait "$daemon"; exit 0' TERM
  while true; do
    "$1"
    remember_files || sleep 1
    "${@:2}" 5<&- 6<&- 7<&- &
    daemon=$!
    while read -r -t 0.2 -u "$silence" || kill -0 "$daemon" 2>/dev/null && files_are_unchanged; do :; done
    kill -KILL "$daemon" 2>/dev/null
    wait "$daemon"
    echo "The server ended with status $?, and is started again"
    daemon=
    files_are_unchanged && sleep 1
    # A file that was deleted takes up room for as long as it is open.
    exec 5<&- 6<&- 7<&-
  done
}

# log_in SECONDS
log_in() {
  timeout "$1" kinit -c MEMORY:probe -k -t "$KEYTAB" krb-operator/probe
}

primary_serves() {
  KRB5_CONFIG=/etc/kdc/primary.conf log_in 2 && timeout 2 bash -c ': <>"/dev/tcp/$PRIMARY/2121"'
} 2>/dev/null

mark_current() {
  printf '%(%s)T\n' -1 1<>"$CURRENT"
}

# A replica may serve unless it stays behind a primary that serves.
is_current() {
  local since=0 end=0
  [[ -s $BENCHED ]] && read -r end <"$BENCHED"
  ((EPOCHSECONDS >= end)) || return
  [[ -s $CURRENT ]] && read -r since <"$CURRENT"
  ((EPOCHSECONDS - since <= 2)) && return
  primary_serves || mark_current
  [[ -s $CURRENT ]] && read -r since <"$CURRENT"
  ((EPOCHSECONDS - since <= MAX_LAG_SECONDS))
}
