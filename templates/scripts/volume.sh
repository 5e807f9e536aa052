#!/bin/bash
# What the pod's scripts share with the operator's sessions, which is mostly about the KDC's volume. The scripts
# source this file, and the operator sends its own copy at the start of each session.

DATA=/var/lib/krb5kdc
DATABASE=$DATA/db/principal.mdb
LOCKOUTS=$DATA/db/principal.lockout.mdb
UPDATE_LOG=$DATA/db/principal.ulog
EPOCH_FILE=$DATA/db/epoch
# Exists once the primary may serve. It is empty if the operator has checked the database, and has a word in it if
# the wait for that ran out.
VERIFIED=/tmp/verified
# The operator writes this file to take a lagging replica out of its Service. Pods of release 1 look for it
# under this name.
# shellcheck disable=SC2034 # It is used by common.sh and session.sh.
UNREADY_MARK=/tmp/benched
# kadmind runs with a shared lock on this file, so it cannot while a session has the exclusive one.
# shellcheck disable=SC2034 # It is used by kadmind.sh, send-database.sh and session.sh.
KADMIND_LOCK=/tmp/kadmind.lock
# kadmind's ACL, to which a session adds the rights of spec.admins. It is in memory, so a new pod starts without them.
# shellcheck disable=SC2034 # It is used by kadmind.sh and session.sh.
KADMIND_ACL=/tmp/kadm5.acl
# For fence.sh: spec.failover.after in seconds, and the time at which the pod last knew itself to be the primary.
# shellcheck disable=SC2034 # It is used by fence.sh and session.sh.
FAILOVER_AFTER=/tmp/failover-after
CONFIRMED_AT=/tmp/confirmed-at
# How many processes the KDC has. In a pod of an earlier release it may be absent.
KDC_PROCESSES=/tmp/kdc-processes
KEYTAB=/etc/kdc/keytab
# LMDB reports no error when it reads zeros for an entry, but the entry's line in a dump then ends like this.
ZEROED_ENTRY=$'\t0\t0\t-1;$'

# kinit_probe TIMEOUT-SECONDS
kinit_probe() {
  timeout "$1" kinit -c MEMORY:probe -k -t "$KEYTAB" krb-operator/probe
}

# log_in TIMEOUT-SECONDS [REQUESTS]: logs in, and then sends so many requests for each of the KDC's processes. That
# finds one that hangs, and has each read a new master key. The chance to miss a process is below e^-REQUESTS.
log_in() {
  local processes=1
  kinit_probe "$1" || return
  [[ ! -e $KDC_PROCESSES ]] || read -r processes <"$KDC_PROCESSES"
  ((processes <= 1)) || timeout "$1" bash /etc/kdc/ask-processes.sh $((processes * ${2:-15}))
}

# Whether the primary's KDC takes a login, and its kadmind listens for replicas.
primary_is_up() {
  KRB5_CONFIG=/etc/kdc/primary.conf kinit_probe 2 && timeout 2 bash -c ": <>/dev/tcp/$PRIMARY/2121"
} 2>/dev/null

# Writes in place and at a fixed length, so that a reader never finds the file empty.
store_confirmation() {
  printf '%-19s\n' "$1" 1<>"$CONFIRMED_AT"
}

# Prints the update log's header, MIT's kdb_hlog_t, as 32-bit words. Counted from 0, words 3 and 4 are the oldest
# entry's time in seconds and microseconds, 5 and 6 are the newest entry's, and 7 and 8 are their serials.
log_header() {
  od -An -v -tu4 -N36 "$UPDATE_LOG"
}

# A log is damaged if it lacks MIT's magic number, or is too short for the entries that its header counts.
log_is_damaged() {
  local words
  [[ -r $UPDATE_LOG ]] || return 1
  read -r -d '' -a words < <(od -An -v -tu4 -N40 "$UPDATE_LOG")
  ((${#words[@]} < 10 || words[0] != 0x6662323)) ||
    (($(stat -c %s "$UPDATE_LOG") < 40 + words[2] * (words[9] >> 16)))
}

# Reads the whole database, and prints nothing if it is sound. Otherwise it prints the cause after
# "damaged", when the files themselves are at fault, or after "unreadable", when something else may be.
check_database() {
  local output status
  output=$(
    set -o pipefail
    { kdb5_util dump | awk -v zeroed="$ZEROED_ENTRY" '$0 ~ zeroed && !found++ { print "an entry is zeroed" }'; } 2>&1
  )
  status=$?
  [[ $status != 0 || $output == *zeroed* ]] || return 0
  # 134, 135 and 139 are SIGABRT, SIGBUS and SIGSEGV, which a file that is cut short causes.
  if [[ $status == 13[459] || $output =~ zeroed|MDB_(INVALID|CORRUPTED|(PAGE_)?NOTFOUND|VERSION_MISMATCH) ]] ||
    [[ ! -d $DATA/db || (-x $DATA/db && (! -e $DATABASE || ! -e $LOCKOUTS)) ]] || log_is_damaged; then
    echo "damaged ${output:-kdb5_util crashed while reading it}"
  else
    echo "unreadable ${output:-kdb5_util ended with status $status}"
  fi
}

# set_aside PREFIX: moves the database to a new folder, and prints its path. The volume then counts as empty.
set_aside() {
  local folder=$DATA/$1-$EPOCHSECONDS
  rm -f "$VERIFIED"
  # Until realm-id is gone the database counts as damaged, so a move that is interrupted is tried again.
  { [[ ! -e $DATA/db ]] || mv -T "$DATA/db" "$folder"; } && rm -f "$DATA/realm-id" && sync "$DATA" && echo "$folder"
}

# A KDC starts as soon as this file names its realm, so it is written last, and atomically.
write_realm_id() {
  echo "$1" >"$DATA/realm-id.new" && sync "$DATA/realm-id.new" && mv "$DATA/realm-id.new" "$DATA/realm-id"
}

# MIT's programs go on using files that were moved or deleted. Keeping the files open lets
# files_are_unchanged detect that.
open_database_files() {
  exec 5<"$DATABASE" 6<"$UPDATE_LOG" 7<"$LOCKOUTS"
}

files_are_unchanged() {
  [[ $DATABASE -ef /dev/fd/5 && $UPDATE_LOG -ef /dev/fd/6 && $LOCKOUTS -ef /dev/fd/7 ]]
}

# Of two databases, the one with the higher epoch is the fresher, and then the one with the higher serial.
# The epoch counts the resets of the primary's update log, each of which starts the serial again at 1.
# The epoch file has its format's version, the epoch, and the time of that epoch's first log entry.

# Without the file, as on a volume of release 1, the epoch is not known and counts as -1.
stored_epoch() {
  local text=
  [[ -e $EPOCH_FILE ]] && read -r text <"$EPOCH_FILE"
  if [[ $text =~ ^1\ ([0-9]+\ [0-9.]+)$ ]]; then echo "${BASH_REMATCH[1]}"; else echo -1; fi
}

# Writes in place and at a fixed length, so that it also works on a full volume.
store_epoch() {
  printf '%-63s\n' "1 $1 $2" 1<>"$EPOCH_FILE" && sync "$EPOCH_FILE"
}

# primary_epoch [ABOVE]: prints the epoch, after counting a reset that has happened since the last call.
# A reset from before the primary serves does not count, or an old copy without its log would pass for fresh.
# With ABOVE, it always starts a new epoch, which is also higher than ABOVE.
# shellcheck disable=SC2120 # Only session.sh passes ABOVE.
primary_epoch() (
  flock 4 && header=$(log_header) || exit
  read -r -d '' -a words <<<"$header"
  read -r epoch log < <(stored_epoch)
  oldest=${words[3]}.${words[4]}
  if (($# > 0)); then
    epoch=$((($1 > epoch ? $1 : epoch) + 1))
    store_epoch "$epoch" "$oldest" || exit
  elif [[ ! $log ]]; then
    epoch=0
    # A full volume may have no room for the first file, in which case the next call tries again.
    store_epoch "$epoch" "$oldest" 2>/dev/null
  elif [[ ${words[7]} == 1 && $log != "$oldest" ]]; then
    [[ ! -e $VERIFIED ]] || ((++epoch))
    store_epoch "$epoch" "$oldest" || exit
  fi
  echo "$epoch"
) 4>>/tmp/epoch.lock

# Prints a replica's epoch and serial.
freshness() {
  local epoch header
  read -r epoch _ < <(stored_epoch)
  header=$(log_header) && echo "$epoch ${header##* }"
}
