#!/bin/bash
# With spec.failover, the primary serves only while it knows that it has not been replaced. The operator confirms
# that every 2 s. While it does not, the cluster's DNS can, since a successor takes over this pod's name.

OPERATOR_SILENT_SECONDS=4

# Fails once the last confirmation is older than failover.after, which is before a successor can start.
is_confirmed() {
  local after confirmed
  [[ -s $FAILOVER_AFTER ]] && read -r after <"$FAILOVER_AFTER" && read -r confirmed <"$CONFIRMED_AT" || return 0
  ((EPOCHSECONDS - confirmed < after))
}

wait_until_confirmed() {
  is_confirmed || echo "Neither the operator nor DNS confirms that this is still the primary, so it does not serve"
  until is_confirmed; do sleep 0.2; done
}

# addresses_of SOURCE NAME
addresses_of() {
  timeout 2 getent -s "$1" ahosts "$2" | cut -d ' ' -f 1 | sort -u
}

confirm_by_dns() {
  local asked_at confirmed named
  while sleep 1; do
    [[ -s $FAILOVER_AFTER ]] || continue
    read -r confirmed <"$CONFIRMED_AT"
    ((EPOCHSECONDS - confirmed >= OPERATOR_SILENT_SECONDS)) || continue
    asked_at=$EPOCHSECONDS
    named=$(addresses_of dns "$PRIMARY.")
    # The kubelet has put this pod's own addresses into /etc/hosts.
    if [[ $named ]] && grep -qxFf <(addresses_of files "$HOSTNAME") <<<"$named"; then
      store_confirmation "$asked_at"
    elif [[ $named && $(<"$CONFIRMED_AT") == "$confirmed"* ]]; then
      store_confirmation 0
    fi
  done
}
