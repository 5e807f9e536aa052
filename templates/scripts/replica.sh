# A read replica: a KDC, and kpropd, which keeps its database in step with the primary's.
source /etc/kdc/common.sh

SILENCE_SECONDS=30

# Whatever the volume held before, it now holds what this realm's primary sent.
in_step() {
  mark_current
  [[ -e $BENCHED ]] && rm "$BENCHED"
  [[ -e $EPOCH_FILE ]] || store_epoch 0 0
  has_database && return
  echo "$REALM_ID" >"$DATA/realm-id.new" && sync "$DATA/realm-id.new" && mv "$DATA/realm-id.new" "$DATA/realm-id"
}

# One damaged page fails only some logins, which no probe would see, so this reads the whole database.
# It returns once that is damaged, having set it aside in place of any earlier one.
watch_for_damage() {
  local verdict began
  while true; do
    began=${EPOCHREALTIME/./}
    if [[ -e $DATA/realm-id ]] && verdict=$(examine) && [[ $verdict == damaged* ]]; then
      rm -rf "$DATA"/damaged-*
      echo "The database is $verdict. It is now in $(set_aside damaged), and this replica starts over."
      return
    fi
    # The pause is 20 times as long as the reading, so a large database does not keep a core busy.
    sleep $((5 + (${EPOCHREALTIME/./} - began) / 50000))
  done
}

# Reads kpropd's output, and returns when it should be started again. Left alone, kpropd backs off
# for minutes after a failure, and waits as long for a whole database that was sent to an old address.
supervise() {
  local line patience=0
  while read -r -t "$SILENCE_SECONDS" line; do
    case $line in
      "KDC is synchronized"* | "Incremental updates:"*) in_step ;;
      "Full resync needed") patience=3 && echo "$line" ;;
      "Connection from"*) patience=300 ;;
      "Database load process"*) patience=3 ;;
      "Still waiting for full resync") ((patience-- > 0)) || return ;;
      "Sleeping "* | "Reinitializing iprop"*) return ;;
      "Calling iprop_get_updates"* | "Waiting for "* | "Got incremental updates"*) ;;
      *) echo "$line" ;;
    esac
  done
}

follow() {
  local output kpropd loading=(-p /etc/kdc/load-database.sh)
  # A pod of release 1 gets these files too until it is replaced, but may not run them.
  [[ -x /etc/kdc/load-database.sh ]] || loading=()
  while true; do
    until primary_serves; do
      mark_current
      sleep 1
    done
    exec {output}< <(KRB5_CONFIG=/etc/kdc/primary.conf exec setsid \
      kpropd -d -P 8754 -s "$KEYTAB" -a /etc/kdc/kpropd.acl -f /tmp/primary.dump \
      "${loading[@]}" 2>&1 </dev/null)
    kpropd=$!
    supervise <&"$output"
    echo "Starting kpropd again"
    kill -KILL -- "-$kpropd" 2>/dev/null
    exec {output}<&-
    sleep 1
  done
}

await_current() {
  await_database
  until is_current; do sleep 0.5; done
}

mkdir -p "$DATA/db"
# This is process 1 of the container, so the rest ends with it. LMDB's writes are atomic.
trap 'exit 0' TERM
follow &
keep_running await_current krb5kdc -n &
watch_for_damage &
wait -n
exit 1
