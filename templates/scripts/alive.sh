#!/bin/bash
# alive.sh PROGRAM: the liveness probe, which fails only if the program hangs.
# shellcheck source=common.sh
source /etc/kdc/common.sh

TIMED_OUT=124

# The kernel accepts connections for a frozen process, so this waits for an answer. The request is an RPC
# to program 0, which kadmind rejects without a login.
kadmind_answers() {
  exec 3<>/dev/tcp/127.0.0.1/8749 || return
  { printf '\x80\0\0\x28\0\0\0\1\0\0\0\0\0\0\0\2' && printf '\0\0\0\0%.0s' {1..7}; } >&3
  read -r -t 8 -N 1 <&3
}

case $1 in
  kadmind) kadmind_answers ;;
  # A login that is refused is an answer too, and a restart would not change it.
  krb5kdc)
    log_in 8 10
    (($? != TIMED_OUT))
    ;;
esac
