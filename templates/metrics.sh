#!/bin/bash
# Answers each line of its input with one line, `COUNTS|HEADER|NOW`, and changes nothing. The operator sends
# scripts/volume.sh and scripts/kdc-log.sh ahead of it.
#   COUNTS  the line of kdc-log.awk, or `none` where that has not run, as in a pod of an earlier release
#   HEADER  that of the update log, or nothing while the volume has no database
#   NOW     this pod's clock, in microseconds

# The file is empty for a moment each time that it is written.
request_counts() {
  local line
  for _ in {1..20}; do
    [[ -e $REQUEST_COUNTS ]] || break
    read -r line <"$REQUEST_COUNTS" && echo "$line" && return
    sleep 0.01
  done
  echo none
}

# A dropped connection does not always close stdin.
while read -r -t 60; do
  header=
  [[ ! -e $DATA/realm-id ]] || header=$(log_header)
  echo "$(request_counts)|${header//$'\n'/ }|${EPOCHREALTIME//[^0-9]/}"
done
