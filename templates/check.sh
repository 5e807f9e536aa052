#!/bin/bash
# Tries logins at the KDC that this pod's krb5.conf names. It takes no lock and changes nothing.
# It prints `NAME<tab>VERSION` for each key, unless its argument is --no-database, and then an empty line.
# It then reads these requests:
#   keytab BASE64          the keytab for the logins that follow
#   settings BASE64        a krb5.conf for the logins that follow, which is read before the pod's own
#   key NAME               answers with kinit's exit code and output, on one line
#   password NAME BASE64   likewise
#   end
set -uo pipefail
export LC_ALL=C

# The files are in memory and have no names, so nothing stays behind however this ends.
file=$(mktemp) && exec 3<>"$file" && rm "$file" || exit
file=$(mktemp) && exec 4<>"$file" && rm "$file" || exit

log_in() {
  local output
  output=$(KRB5_CONFIG=/dev/fd/4:$KRB5_CONFIG timeout 10 kinit -c MEMORY:check "$@" 2>&1)
  echo "$? ${output//$'\n'/ }"
}

if [[ ${1:-} != --no-database ]]; then kdb5_util tabdump -H keyinfo | cut -f 1,3 || exit; fi
echo

# A dropped connection does not always close stdin.
while read -r -t 60 request first second; do
  case $request in
    keytab) printf %s "$first" | base64 -d >/dev/fd/3 ;;
    settings) printf %s "$first" | base64 -d >/dev/fd/4 ;;
    key) log_in -k -t /dev/fd/3 -- "$first" </dev/null ;;
    password) printf %s "$second" | base64 -d | log_in -- "$first" ;;
    *) exit 0 ;;
  esac
done
