#!/bin/bash
# ask-processes.sh COUNT: begins so many logins at this pod's KDC, each on its own connection, and fails if one is
# refused. It waits for as long as a process does not answer.
# The kernel gives each connection to any one of the KDC's processes, so it takes many to reach all of them, and
# starting kinit for each would cost too much.
export LC_ALL=C
trap '' PIPE

# How an AS-REP begins, and the field of a KRB-ERROR that says KDC_ERR_PREAUTH_REQUIRED.
GRANTED=$'\x6b\x82'
PREAUTH_REQUIRED=$'\xa6\x03\x02\x01\x19'

# The request is written for printf, with four characters for each byte.
# tag VARIABLE TAG...: puts the variable's value inside each of these ASN.1 tags in turn.
tag() {
  local -n value=$1
  local number size
  for number in "${@:2}"; do
    size=$((${#value} / 4))
    printf -v value '\\x%s\\x82\\x%02x\\x%02x%s' "$number" $((size >> 8)) $((size & 255)) "$value"
  done
}

# text VARIABLE TEXT TAG...
text() {
  local at codes=()
  for ((at = 0; at < ${#2}; at++)); do codes+=("'${2:at:1}"); done
  printf -v "$1" '\\x%02x' "${codes[@]}"
  tag "$1" "${@:3}"
}

# principal VARIABLE COMPONENT COMPONENT TAG
principal() {
  local first second components
  text first "$2" 1b
  text second "$3" 1b
  components=$first$second
  tag components 30 a1
  printf -v "$1" %s '\xa0\x03\x02\x01\x01' "$components"
  tag "$1" 30 "$4"
}

while read -r key _ realm_name && [[ $key != default_realm ]]; do :; done </etc/kdc/krb5.conf

# RFC 4120's AS-REQ: no options, the client, the realm, the service, no end time, the nonce, and the four AES types.
declare client realm service till nonce
principal client krb-operator probe a1
text realm "$realm_name" 1b a2
principal service krbtgt "$realm_name" a3
text till 19700101000000Z 18 a5
NONCE='\x01\xNN\xNN\xNN'
request='\xa0\x07\x03\x05\x00\x00\x00\x00\x00'$client$realm$service$till'\xa7\x06\x02\x04'$NONCE
request+='\xa8\x0e\x30\x0c\x02\x01\x12\x02\x01\x11\x02\x01\x14\x02\x01\x13'
tag request 30 a4
request='\xa1\x03\x02\x01\x05\xa2\x03\x02\x01\x0a'$request
tag request 30 6a
printf -v request '\\x00\\x00\\x%02x\\x%02x%s' $((${#request} / 4 >> 8)) $((${#request} / 4 & 255)) "$request"
before=${request%%"$NONCE"*} after=${request##*"$NONCE"}

connections=()
for ((left = $1; left > 0; left--)); do
  # A request that the KDC has seen before would be answered from its cache.
  printf -v nonce '\\x%02x' $((RANDOM % 127 + 1)) $((RANDOM & 255)) $((RANDOM & 255)) $((RANDOM & 255))
  exec {connection}<>/dev/tcp/127.0.0.1/8088 || exit
  printf %b "$before$nonce$after" >&"$connection"
  connections+=("$connection")
done

for connection in "${connections[@]}"; do
  reply=
  read -r -N 4096 -u "$connection" reply
  # A process that has too many connections closes the oldest without an answer.
  if [[ $reply && $reply != *"$PREAUTH_REQUIRED"* && ${reply:0:4} != *"$GRANTED"* ]]; then
    echo "One of the KDC's processes refuses the probe's login" >&2
    exit 1
  fi
done
