#!/bin/bash
# The pod's end of a kadmin session (src/backends/managed/kadmin). The operator sends scripts/volume.sh,
# session-writers.sh and this text to bash, and then its requests. So a session never depends on the scripts that the
# pod has mounted.
#
# A request is a line, "NAME SIZE [ARGUMENT...]". Unless SIZE is 0, that many bytes and a line "end" follow.
# The reply is the output, a NUL, the exit status, a space, any error text, and another NUL.

export LC_ALL=C SS_READLINE_PATH=none
umask 077
set -o pipefail

DUMP_HEADER='kdb5_util load_dump version 7'
shared=/tmp/krb-operator
mkdir -p "$shared" && work=$(mktemp -d "$shared/session-XXXXXXXX") && : >"$work/payload" || exit

# A process that is killed with the database open leaves a slot in LMDB's reader table taken for good.
# So only these two `cat` relays touch the connection, and a session is ended by killing just them:
# the rest then finishes its request, reads an end of file, and exits in good order.
relay=${work##*/}
exec < <(exec -a "$relay" cat)
input=$!
exec > >(exec -a "$relay" cat)
output=$!
# shellcheck disable=SC2034 # It is used by session-writers.sh.
exec {session_errors}>&2
trap '' PIPE
trap 'rm -rf "$work"; stop "$relay" "$input"' EXIT

# stop NAME PID...: process IDs are reused, so only a process that has this name is ended.
stop() {
  local pid name
  for pid in "${@:2}"; do
    read -r -d '' name <"/proc/$pid/cmdline" && [[ $name == "$1" ]] && kill "$pid"
  done 2>/dev/null
}

fail() {
  echo "$1" >&2
  return 1
}

# kill_holders FILE: the last resort when a process hangs, and so would never release its lock on the file.
kill_holders() {
  local descriptor pid
  for descriptor in /proc/[0-9]*/fd/*; do
    pid=${descriptor#/proc/} pid=${pid%%/*}
    [[ $pid != "$$" && $descriptor -ef $1 ]] && kill -KILL "$pid"
  done 2>/dev/null
}

# Ends any earlier session and takes its lock. Child processes inherit the lock, so it is free only when that
# session's last write has ended.
lock() {
  local holder kill_at=$((SECONDS + 20)) deadline=$((SECONDS + 25))
  exec 9>>"$shared/lock" || return
  until flock -w 0.1 9; do
    read -r -a holder <"$shared/holder" && stop "${holder[@]}"
    ((SECONDS < kill_at)) || kill_holders "$shared/lock"
    ((SECONDS < deadline)) || fail "an earlier session is still writing" || return
  done
  # A session that was killed has left its files in memory.
  [[ -s $shared/holder ]] && read -r -a holder <"$shared/holder" && rm -rf "${shared:?}/${holder[0]:?}"
  echo "$relay $input $output" >"$shared/holder"
}

# Keeps kadmind from running until resume_kadmind or the end of this session. Logins go on meanwhile.
stop_kadmind() {
  local processes kill_at=$((SECONDS + 5)) deadline=$((SECONDS + 10))
  exec 3>>"$KADMIND_LOCK" || return
  until
    processes=(/proc/[0-9]*)
    stop kadmind "${processes[@]#/proc/}"
    flock -w 0.1 3
  do
    ((SECONDS < kill_at)) || kill_holders "$KADMIND_LOCK"
    ((SECONDS < deadline)) || fail "kadmind does not stop" || return
  done
}

resume_kadmind() {
  exec 3>&-
}

# set_admin_acl [FILE]: gives kadmind its fixed ACL and then the lines of the file, by default the payload. kadmind
# reads its ACL only when it starts. It is stopped first, so it never runs with other lines than the file has.
set_admin_acl() {
  local present=$KADMIND_ACL
  [[ -e $present ]] || present=/etc/kdc/kadm5.acl
  cat /etc/kdc/kadm5.acl "${1:-$work/payload}" >"$work/acl" || return
  [[ $(sha256sum <"$work/acl") != "$(sha256sum <"$present")" ]] || return 0
  stop_kadmind && mv "$work/acl" "$KADMIND_ACL" && resume_kadmind
}

# For a new database, in which a name that was a person's may be a workload's.
clear_admin_acl() {
  [[ ! -e $KADMIND_ACL ]] || set_admin_acl /dev/null
}

mounted_keys() {
  cat /etc/kdc/stash "$KEYTAB" | sha256sum
}

logs_in() {
  ! log_in 5 || echo yes
}

# Prints nothing for an empty volume. The added newline keeps a file that was emptied from looking like one.
realm_id() {
  [[ ! -e $DATA/realm-id ]] || { cat "$DATA/realm-id" && echo; }
}

# confirm_primary SECONDS: lets the primary serve for so long, or with 0 for good. Prints the realm's id.
confirm_primary() {
  if (($1 == 0)); then
    rm -f "$FAILOVER_AFTER"
  else
    store_confirmation "$EPOCHSECONDS" && printf '%-19s\n' "$1" 1<>"$FAILOVER_AFTER"
  fi && realm_id
}

reaches_primary() {
  ! primary_is_up || echo yes
}

mit_version() {
  klist -V || echo unknown
}

# mark_unready UPDATE-TIME: fails a replica's readiness probe until it has the update of that time. The mark
# expires, so that the replica serves again if the primary or the operator goes away. Release 1's probe reads
# only the first line.
mark_unready() {
  printf '%s\n' $((EPOCHSECONDS + 30)) "$1" 1<>"$UNREADY_MARK"
}

# Prints the epoch and the serial. The serial is read first, so a reset of the log in between cannot make the
# primary look older than it is. Nor can a damaged log, which the next session repairs.
primary_freshness() {
  local header epoch
  ! log_is_damaged || fail "the update log has no valid header" || return
  header=$(log_header) && epoch=$(primary_epoch) && echo "$epoch ${header##* }"
}

# A damaged update log is no reason to give up the database. MIT creates a new log, and the replicas then
# fetch a full dump.
repair_update_log() {
  ! log_is_damaged || mv "$UPDATE_LOG" "$DATA/damaged-$EPOCHSECONDS.ulog"
}

# The file that counts failed logins is not synced to disk, so a crash can damage it alone. This replaces it with
# an empty one from a scratch database, whose configuration has no update log that the load would reset.
repair_lockouts() {
  [[ -e $DATABASE ]] || return 0
  printf '%s\n' '[dbmodules]' 'EMPTY = {' 'db_library = klmdb' "database_name = $work/empty" '}' >"$work/empty.conf"
  echo "$DUMP_HEADER" >"$work/empty.dump"
  KRB5_CONFIG=$work/empty.conf KRB5_KDC_PROFILE=/dev/null kdb5_util -r EMPTY load "$work/empty.dump" || return
  [[ ! -e $LOCKOUTS ]] || mv "$LOCKOUTS" "$LOCKOUTS.damaged"
  rm -f "$LOCKOUTS-lock" && cp "$work/empty.lockout.mdb" "$LOCKOUTS.new" && mv "$LOCKOUTS.new" "$LOCKOUTS"
}

# Lets the KDC start, and waits up to 2 s until it listens. After a refill the pod may have been ready all
# along, so its status would not show that the KDC is still starting.
mark_verified() {
  local attempts=20
  [[ ! -e $VERIFIED ]] || attempts=0
  : >"$VERIFIED" || return
  while ((attempts-- > 0)); do
    (: <>/dev/tcp/127.0.0.1/8088) 2>/dev/null && return
    sleep 0.1
  done
}

# Prints a word if the KDC gave up waiting for mark_verified, and no session has called that since.
serves_unverified() {
  [[ ! -e $VERIFIED ]] || cat "$VERIFIED"
}

# Prints "full" if less than 1 MiB is free.
check_space() {
  local blocks
  blocks=$(stat -f -c '%a * %S' "$DATA") || return
  free=$((blocks >> 20))
  ((free >= 1)) || echo full
}

# Keeps a file of 4 MiB, and deletes it when the volume fills, so that revocations can still be written.
# Prints "full" until there is room for that file again.
update_reserve() {
  check_space >/dev/null || return
  if ((free < 1)); then
    rm -f "$DATA/reserve"
  elif ((free >= 6)) && [[ ! -e $DATA/reserve ]]; then
    head -c 4M /dev/zero >"$DATA/reserve" || rm -f "$DATA/reserve"
  fi
  [[ -e $DATA/reserve ]] || echo full
}

# The dump goes through a file, so that a slow reader does not keep a transaction open.
dump() {
  kdb5_util dump >"$work/dump" && cat "$work/dump" && rm "$work/dump"
}

# Without the right master key, kdb5_util complains and exits with 1, but dumps all the same.
dump_unopened() {
  kdb5_util dump >"$work/dump" 2>"$work/complaints"
  (($? <= 1)) && ! grep -v 'master key' "$work/complaints" >&2 && cat "$work/dump" && rm "$work/dump"
}

# Prints nothing for a volume without a database that can be read.
master_entry() {
  [[ -e $DATA/realm-id ]] || return 0
  kdb5_util dump - 'K/M@.*' | awk -F '\t' '$1 == "princ" && $7 ~ /^K\/M@/ && !found++'
  return 0
}

# Prints the update log's header on one line, and then the dump's lines that differ from the last inventory:
# removed ones as they were, and new ones after a tab. The header comes first, so that a write in between leads
# to another inventory and is never missed. An inventory that fails does not count as the last one.
inventory() {
  log_header | paste -s &&
    : >>"$work/inventory" &&
    kdb5_util dump | sort -T "$work" -S 16M >"$work/next" &&
    { ! grep -q "$ZEROED_ENTRY" "$work/next" || fail "an entry is zeroed"; } &&
    comm -3 "$work/inventory" "$work/next" &&
    mv "$work/next" "$work/inventory"
}

# Loads a dump with its header, in a kdb5_util of its own. Unlike put, it also takes policies.
update() {
  kdb5_util load -update "$work/payload"
}

# load COUNT [OPTION...]: loads a whole database, which must have COUNT records.
load() {
  kdb5_util "${@:2}" load -verbose "$work/payload" 2>"$work/loaded" ||
    fail "$(tail -n 3 "$work/loaded")" || return
  local count
  count=$(wc -l <"$work/loaded")
  ((count == $1)) || fail "$count records were loaded instead of $1"
}

finish_load() {
  write_realm_id "$1" && rm -f "$DATA/seeding" && sync "$DATA"
}

# fill COUNT REALM-ID EPOCH, where EPOCH is the highest among the replicas.
# It deletes nothing but what an unfinished fill left behind.
fill() {
  [[ ! -e $DATA/realm-id ]] || fail "the volume already holds a realm" || return
  [[ -e $DATA/seeding || ! -e $DATABASE ]] ||
    fail "the volume has a database but no file realm-id; restore a backup, or delete the volume" || return
  clear_admin_acl && : >"$DATA/seeding" && sync "$DATA" && rm -rf "$DATA/db" && mkdir "$DATA/db" &&
    load "$1" && primary_epoch "$3" >/dev/null && finish_load "$2"
}

# replace COUNT REALM-ID EPOCH. A load that fails makes kdb5_util destroy the database, so it is first
# tried in another folder. Files that cannot be read cannot be loaded into, and are kept.
replace() {
  local epoch
  read -r epoch _ < <(stored_epoch)
  [[ ! -e $DATA/realm-id || ! $(check_database) ]] || set_aside damaged >/dev/null || return
  rm -rf "$DATA/trial" && mkdir -p "$DATA/trial" "$DATA/db" && load "$1" -d "$DATA/trial/principal"
  local status=$?
  rm -rf "$DATA/trial"
  ((status == 0)) && clear_admin_acl &&
    load "$1" && primary_epoch $(($3 > epoch ? $3 : epoch)) >/dev/null && finish_load "$2"
}

# For a small payload, starting a process would take longer than the copy.
receive() {
  local text
  if (($1 > 16384)); then head -c "$1"; else IFS= read -r -N "$1" text && printf %s "$text"; fi
}

while read -r request size arguments; do
  # A payload that the connection cut short has no line after it, and is never used.
  if ((size > 0)); then
    receive "$size" >"$work/payload" && read -r end && [[ $end == end ]] || exit
  fi
  # Other files may be an older database, which writes would make look fresher than a replica's. The next session
  # compares them before it writes.
  [[ ! $started ]] || files_are_unchanged || fail "the database's files were replaced" || exit
  case $request in
    lock | realm_id | mit_version | log_header | freshness | primary_freshness | check_space | \
      update_reserve | dump | inventory | update | put | put_if_log_at | fill | replace | check_database | \
      repair_update_log | repair_lockouts | set_aside | mark_verified | serves_unverified | mark_unready | \
      stop_kadmind | resume_kadmind | mounted_keys | logs_in | dump_unopened | master_entry | confirm_primary | \
      reaches_primary | set_admin_acl | start_kadmin | ask_kadmin | create)
      # shellcheck disable=SC2086 # The arguments are meant to be split into words.
      "$request" $arguments </dev/null 2>"$work/errors"
      status=$? errors=
      read -r -d '' -n 1000 errors <"$work/errors"
      printf '\0%s %s\0' "$status" "$errors"
      ;;
    *) fail "unknown request" || exit ;;
  esac
  # The files here count against the container's memory.
  : >"$work/payload"
  # Bash keeps each finished background job in memory until it has listed it.
  jobs >/dev/null
done
