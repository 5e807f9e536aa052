#!/bin/bash
# Runs a read replica: a KDC, and kpropd, which copies the primary's changes into the KDC's database.
# shellcheck source=common.sh
source /etc/kdc/common.sh
# shellcheck source=kdc-log.sh
source /etc/kdc/kdc-log.sh

KPROP_PORT=8754
# kpropd is asked to stop when it has neither applied an update nor received a dump for this long. Left alone, it
# backs off for minutes after a failure, and waits as long for a dump that was sent to this pod's former address.
STOP_AFTER_SECONDS=5
KILL_AFTER_SECONDS=30
# Nothing counts as progress after this long, so a load that hangs is ended too.
MAX_POLL_SECONDS=300

# The primary stays connected from the first byte of a full dump until it is loaded. State 01 is ESTABLISHED.
is_receiving_dump() {
  grep -qsE "^ *[0-9]+: \w+:$(printf %04X "$KPROP_PORT") \S+ 01 " /proc/net/tcp /proc/net/tcp6
}

# Fetches what this replica lacks, and succeeds if the primary has answered and no full dump is outstanding.
# That is when `kpropd -t` exits with 0. Its output is never interpreted: it goes to the log, for people to
# read, when a poll is slow or fails.
poll_primary() (
  # In a pod of release 1, which gets these files too until it is replaced, they are not executable.
  loader=(-p /etc/kdc/load-database.sh)
  [[ -x /etc/kdc/load-database.sh ]] || loader=()
  exec 3< <(KRB5_CONFIG=/etc/kdc/primary.conf exec setsid kpropd -t -d -P "$KPROP_PORT" -s "$KEYTAB" \
    -a /etc/kdc/kpropd.acl -f /tmp/primary.dump "${loader[@]}" 2>&1 </dev/null)
  kpropd=$! elapsed=0 idle=0 header=

  # The pipe closes only when kpropd and all its children have ended. Until then, each read times out.
  while read -r -d '' -t 1 -u 3 output || (($? > 128)); do
    [[ ! $output ]] || echo "$output"
    previous=$header header=$(log_header)
    if ((idle < STOP_AFTER_SECONDS && ++elapsed < MAX_POLL_SECONDS)) &&
      { [[ $header != "$previous" ]] || is_receiving_dump; }; then
      idle=0
    else
      ((++idle))
    fi
    ((idle != STOP_AFTER_SECONDS)) || kill -TERM -- "-$kpropd"
    ((idle < KILL_AFTER_SECONDS)) || kill -KILL -- "-$kpropd"
  done
  wait "$kpropd" && ((idle < STOP_AFTER_SECONDS)) && exit
  echo "$output"
  exit 1
)

# kpropd also exits with 0 when the primary answers with an error. So a volume is marked as this realm's only
# once its database opens with this realm's master key.
record_successful_poll() {
  has_database || kdb5_util list_mkeys >/dev/null || return
  record_in_sync
  [[ -e $EPOCH_FILE ]] || store_epoch 0 0
  has_database || write_realm_id "$REALM_ID"
}

follow_primary() {
  while true; do
    until primary_is_up; do
      record_in_sync
      sleep 1
    done
    while poll_primary; do
      record_successful_poll
      sleep 1
    done
    echo "This replica could not sync with the primary, and tries again"
    sleep 1
  done
}

# One damaged page fails only some logins, which no probe would see, so this reads the whole database again
# and again. When it finds damage, it sets the database aside in place of any earlier one, and returns.
watch_for_damage() {
  local result began
  while true; do
    began=${EPOCHREALTIME/./}
    if [[ -e $DATA/realm-id ]] && result=$(check_database) && [[ $result == damaged* ]]; then
      rm -rf "$DATA"/damaged-*
      echo "The database is $result. It is now in $(set_aside damaged), and this replica starts over."
      return
    fi
    # The pause is 20 times as long as the reading, so a large database does not keep a core busy.
    sleep $((5 + (${EPOCHREALTIME/./} - began) / 50000))
  done
}

# shellcheck disable=SC2317,SC2329 # keep_running calls it by name.
wait_until_in_sync() {
  wait_for_database
  until replica_may_serve; do sleep 0.5; done
}

mkdir -p "$DATA/db"
# This is process 1 of the container, so all others end with it. That is safe, since LMDB's writes are atomic.
trap 'exit 0' TERM
follow_primary &
keep_kdc_running wait_until_in_sync > >(filter_kdc_log /etc/kdc/kdc-log.awk) 2>&1 &
watch_for_damage &
wait -n
exit 1
