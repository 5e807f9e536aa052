# kadmind, which also feeds the replicas. It must never offer them an empty database.
source /etc/kdc/common.sh

# kprop, which sends a whole database, logs in with the default keytab.
export KRB5_KTNAME=$KEYTAB

# Each replica asks for updates every second, and kadmind logs several lines for each time, and for each probe.
exec > >(exec grep --line-buffered -v -e '^iprop_get_updates_1: ' -e UPDATE_NIL -e $'^\t.*princ=' -e 'closing down fd') 2>&1

# send-database.sh makes its own dump, so kadmind runs `true` in place of kdb5_util. A pod of release 1
# gets these files too until it is replaced, but may not run them.
sending=(-p true -K /etc/kdc/send-database.sh)
[[ -x /etc/kdc/send-database.sh ]] || sending=(-F /tmp/replica.dump)

keep_running await_verified env KRB5_CONFIG="$KRB5_CONFIG:/etc/kdc/kadmind.conf" \
  kadmind -nofork "${sending[@]}" -k 8754
