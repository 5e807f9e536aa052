#!/bin/bash
# Runs kadmind, which also sends updates to the replicas. It waits for the database, so that it never offers
# them an empty one.
# shellcheck source=common.sh
source /etc/kdc/common.sh

# kprop, which sends a whole database, logs in with the default keytab.
export KRB5_KTNAME=$KEYTAB

# Each replica asks for updates every second, and kadmind logs several lines for each time, and for each probe.
exec > >(exec grep --line-buffered -v -e '^iprop_get_updates_1: ' -e UPDATE_NIL -e $'^\t.*princ=' -e 'closing down fd') 2>&1

# send-database.sh makes its own dump, so kadmind runs `true` in place of kdb5_util. In a pod of release 1,
# which gets these files too until it is replaced, they are not executable.
sender=(-p true -K /etc/kdc/send-database.sh)
[[ -x /etc/kdc/send-database.sh ]] || sender=(-F /tmp/replica.dump)

# kdc.conf itself names the fixed ACL, since a pod of an earlier release gets that file too, and has no other.
ln -s /etc/kdc/kadm5.acl "$KADMIND_ACL" 2>/dev/null
sed "s|acl_file = .*|acl_file = $KADMIND_ACL|" /etc/kdc/kdc.conf >/tmp/kadmind-kdc.conf || exit

keep_running wait_until_verified 1 \
  env KRB5_CONFIG="$KRB5_CONFIG:/etc/kdc/kadmind.conf" KRB5_KDC_PROFILE=/tmp/kadmind-kdc.conf \
  flock --shared --no-fork "$KADMIND_LOCK" kadmind -nofork "${sender[@]}" -k 8754
