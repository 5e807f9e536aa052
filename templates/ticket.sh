#!/bin/bash
# The sidecar that keeps a ticket for a pod. It is set by these variables:
#   PRINCIPAL, KEYTAB, CONFIG   who logs in, with which keytab and krb5.conf
#   TICKET                      the ticket cache that the application reads
#   STATE                       a folder of its own, which outlives a restart of the container
#   SHARED_CONFIG               only if other users read the cache: where to put a krb5.conf for them
# It always logs in and never renews, since a KDC also renews the ticket of a principal that is disabled.
set -uo pipefail
: "${PRINCIPAL:?}" "${KEYTAB:?}" "${CONFIG:?}" "${TICKET:?}" "${STATE:?}"
# Process 1 ignores a signal for which it has no handler. Whatever is slow runs behind `wait`, which a signal ends.
trap 'exit 0' TERM INT
export LC_ALL=C TZ=UTC KRB5_CONFIG=$STATE/krb5.conf:$CONFIG KRB5CCNAME=FILE:$STATE/ticket
umask 077
cd "$STATE" || exit
# Asks for a ticket that cannot be renewed, so that no copy of it outlives its end.
printf '[libdefaults]\nrenew_lifetime = 0\nkdc_default_options = 0\n' >krb5.conf

WRONG_KEY='Preauthentication failed|Password incorrect|Decrypt integrity check failed'
NO_ANSWER='Cannot (contact any|find) KDC|Cannot resolve|temporarily unavailable|Connection re|no answer'

log() { printf '%(%FT%TZ)T %s\n' -1 "$1"; }

# Sets `now`. Times are in milliseconds, since a ticket may last only seconds.
read_clock() { now=$((${EPOCHREALTIME/./} / 1000)); }

# Runs a program that talks to the KDC, and leaves its words in `answer`. The limit is generous, since a login has
# up to three requests, and each waits 10 s for every KDC that hangs before it goes to the next.
ask() {
  timeout 90 "$@" >answer 2>&1 &
  wait $!
  local code=$?
  answer=$(<answer)
  answer=${answer//$'\n'/ }
  if ((code == 124)); then answer='no answer within 90 s'; fi
  return "$code"
}

# Sets `lowest` and `highest` to the principal's key versions in a keytab, `is_mixed` if they differ in their types,
# and `record` to the file that notes a refusal of its newest keys. Another principal's keys change none of them.
read_keytab() {
  local summary
  summary=$(klist -keK "$1" 2>/dev/null | awk '
    NR > 3 && ($2 == ENVIRON["PRINCIPAL"] || index($2, ENVIRON["PRINCIPAL"] "@") == 1) {
      if (!keys++ || $1 < lowest) lowest = $1
      if ($1 > highest) highest = $1
      if (!($1 in byVersion)) versions++
      if (!byType[$3]++) types++
      byVersion[$1] = byVersion[$1] $0
    }
    END {
      if (!keys) exit 1
      printf "%d %d %d ", lowest, highest, keys != versions * types
      fflush()
      print byVersion[highest] | "sha256sum"
    }') || return
  read -r lowest highest is_mixed record _ <<<"$summary"
  record=refused$record${1#"$KEYTAB"}
}

# Whether KEYTAB.next logs in with another key than the keytab. It may be there for another principal.
has_next() {
  read_keytab "$KEYTAB" || return
  local top=$highest
  read_keytab "$KEYTAB.next" && ((highest < top))
}

# A wrong key counts towards a lockout, and a request for a service ticket does not. So this asks for a ticket to the
# principal itself, which shows the KDC's key `version`, and fails if the keytab cannot decrypt it.
has_kdc_key() {
  version=
  ask kvno --no-store -k "$KEYTAB" -- "$PRINCIPAL"
  if [[ $answer =~ kvno\ =\ ([0-9]+) ]]; then version=${BASH_REMATCH[1]}; fi
  [[ $answer != *'keytab entry invalid'* ]]
}

# Notes the keys that the KDC would refuse, so that no replica has to try them.
note_wrong_keys() {
  # A version below the keytab's comes from a replica that is behind, and kinit then asks the primary.
  if ! has_kdc_key && ((version >= lowest)); then
    version=
    : >"$record"
    if has_next; then : >"$record"; fi
  elif [[ $version ]] && has_next && ((version == highest)); then
    read_keytab "$KEYTAB" && echo "$version" >"$record"
  fi
}

# Returns 2 for a wrong key, which is not sent again unless the KDC is seen to have changed its own.
try_keytab() {
  read_keytab "$1" || return 1
  if [[ -e $record && (-z $version || $(<"$record") == "$version") ]]; then return 2; fi
  if ask kinit -k -t "$1" -c FILE:new -- "$PRINCIPAL"; then
    used=$1
    return 0
  fi
  [[ $answer =~ $WRONG_KEY ]] || return 1
  # A switch to a key of another type fails the login that it interrupts, so that gets one more try.
  if ((is_mixed)) && [[ ! -e $record-once ]]; then
    : >"$record-once"
    return 1
  fi
  log "The KDC refused the key in ${1##*/}."
  echo "$version" >"$record"
  return 2
}

# Leaves a ticket in `new`, or fails with the reason in `problem`.
log_in() {
  version='' answer=''
  problem="there is no $CONFIG. Name the Secret's krb5.conf in the pod's annotation krb5-conf"
  [[ -r $CONFIG ]] || return
  problem="${KEYTAB##*/} has no key for it. Check the pod's annotations login and keytab, and the Principals"
  read_keytab "$KEYTAB" || return
  if [[ -e can-ask ]] && klist -s; then note_wrong_keys; fi

  local outcome=1
  if ! [[ $answer =~ $NO_ANSWER ]]; then
    try_keytab "$KEYTAB"
    outcome=$?
    if ((outcome == 2)) && has_next; then
      try_keytab "$KEYTAB.next"
      outcome=$?
    fi
  fi
  answer=${answer#k*: }
  answer=${answer% while getting *}
  if ((outcome == 2)); then
    problem="the KDC has another key than ${KEYTAB##*/}. Waiting for a new keytab, since a wrong key can lock the account"
  elif [[ $answer =~ $NO_ANSWER ]]; then
    problem="the KDC cannot be reached ($answer)"
  elif [[ $answer == *revoked* ]]; then
    problem="it is disabled or locked ($answer)"
  else
    problem=$answer
  fi
  return "$outcome"
}

# Replaces a file of the application with standard input in one step, so that no reader sees a part.
publish() {
  local file
  file=$(mktemp "$1.XXXXXX") || return
  cat >"$file" && chmod "$2" "$file" && mv -fT "$file" "$1" && return
  rm -f "$file"
  return 1
}

publish_ticket() {
  (umask 0 && mkdir -p "${TICKET%/*}") || return
  if [[ -z ${SHARED_CONFIG:-} ]]; then
    publish "$TICKET" 600 <ticket
  else
    # Without this setting, Heimdal opens only a cache that is its user's alone.
    { cat "$CONFIG" && printf '\n[libdefaults]\n  fcache_strict_checking = false\n'; } | publish "$SHARED_CONFIG" 644 &&
      publish "$TICKET" 666 <ticket
  fi && : >started
}

# Sets `life` from the KDC's own times, so the node's clock does not matter.
read_ticket() {
  local times
  read -ra times < <(klist | grep -m 1 ' krbtgt/')
  life=$((($(date -d "${times[2]} ${times[3]}" +%s) - $(date -d "${times[0]} ${times[1]}" +%s)) * 1000))
}

# Whether the keytab has lost every key that it had at the last login. After a rekey of the realm the KDC refuses
# that login's ticket, and the new keytab is the only sign of it.
was_rekeyed() {
  [[ $highest_at_login && $KEYTAB -nt ticket ]] && read_keytab "$KEYTAB" && ((lowest > highest_at_login))
}

due=0 life=240000 delay=500 reported='' highest_at_login=''
while :; do
  read_clock
  if was_rekeyed; then due=0 highest_at_login=''; fi
  if ((now < due)); then
    # The application may have run kdestroy, or kinit as another user, or the Secret may have a new krb5.conf.
    if [[ -e ticket && (! -s $TICKET || ! -O $TICKET || ${SHARED_CONFIG:-$CONFIG} -ot $CONFIG) ]]; then publish_ticket; fi
    pause=$((due - now < 10000 ? due - now : 10000))
    sleep "${pause}e-3" &
    wait $!
  elif log_in && problem="the ticket cannot be written to $TICKET" && mv -f new ticket && publish_ticket; then
    read_ticket
    highest_at_login=$highest
    log "Logged in as $PRINCIPAL with ${used##*/}, for $((life / 1000)) s."
    # Replicas spread out, and each has half of the ticket's life or more to ride out an outage.
    due=$((now + 200 + life * (350 + SRANDOM % 130) / 1000)) delay=500 reported=''
    # Not every KDC gives a ticket to a client's name, or one that its keytab can decrypt.
    if has_kdc_key && [[ $version ]]; then
      : >can-ask
    elif ! [[ $answer =~ $NO_ANSWER ]]; then
      rm -f can-ask
    fi
  else
    if klist -s; then problem+='. The present ticket is still valid'; else problem+='. The pod has no valid ticket'; fi
    if [[ $problem != "$reported" ]]; then log "Cannot log in as $PRINCIPAL: $problem."; fi
    reported=$problem
    read_clock
    delay=$((delay * 2 < life / 16 ? delay * 2 : life / 16))
    delay=$((delay < 500 ? 500 : delay > 30000 ? 30000 : delay))
    due=$((now + delay / 2 + SRANDOM % delay))
  fi
done
