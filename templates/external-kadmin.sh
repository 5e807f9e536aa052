#!/bin/bash
# The pod's end of a session with the kadmind of an external KDC (src/backends/mit/session.ts).
#
# It reads one line, "PRINCIPAL password|keytab SECRET KRB5-CONF", of which the last two are in base64, and answers
# with kinit's exit code and output on one line. After a login, kadmin takes over stdin and stdout.

export LC_ALL=C SS_READLINE_PATH=none KRB5_CONFIG=/dev/fd/4 KRB5_KDC_PROFILE=/dev/null
umask 077
lock=/tmp/external-kadmin.lock

read -r -t 30 principal kind secret config && work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT

# These files are in memory and have no names, so nothing stays behind however this ends.
exec 3<>"$work/keytab" 4<>"$work/config" && rm "$work/keytab" "$work/config" || exit
printf %s "$config" | base64 -d >&4

# kinit makes exactly one attempt, and cannot take a command for the answer to a prompt, as kadmin could.
log_in() {
  timeout 10 kinit -S kadmin/admin -c "FILE:$work/ticket" "$@" -- "$principal" 2>&1
}

if [[ $kind == keytab ]]; then
  printf %s "$secret" | base64 -d >&3
  output=$(log_in -k -t /dev/fd/3 </dev/null)
else
  output=$(printf %s "$secret" | base64 -d | log_in)
fi
status=$?
unset secret
exec 3>&-
((status != 0)) || exec 5<"$work/ticket"
rm -rf "$work"
echo "$status ${output//$'\n'/ }"
((status == 0)) || exit

# An operator that has lost its lease may still have a session, and a dropped connection does not always close
# stdin. Process IDs are reused, so only a process that has the lock open is ended.
exec 9>>"$lock"
deadline=$((SECONDS + 10))
until flock -w 0.1 9; do
  read -r holder <"$lock" && [[ $holder != "$$" && /proc/$holder/fd/9 -ef $lock ]] && kill -KILL "$holder"
  ((SECONDS < deadline)) || { echo "an earlier session does not end" >&2 && exit 1; }
done

{ (echo "$BASHPID" >"$lock" && exec kadmin -c FILE:/dev/fd/5 -p "$principal" 2>&1); } 2>/dev/null
status=$?
# If kadmin could not start, a prompt ends what it has said.
if ((status == 1)); then printf 'kadmin has ended\nkadmin:  '; fi
if ((status != 137)); then echo "kadmin ended with status $status" >&2; fi
