#!/bin/bash
# The filter between krb5kdc and the container's log. The operator sends this file too, ahead of metrics.sh.

# It outlives the container, and starts empty in a new pod.
REQUEST_COUNTS=/tmp/request-counts

# filter_kdc_log PROGRAM: runs kdc-log.awk until the input ends. A KDC waits while its log is not read, so after
# any failure the lines pass unfiltered for a while. If the filter hangs, the liveness probe restarts the container.
filter_kdc_log() {
  # Without this option, mawk waits until its input buffer is full.
  local awk=(mawk -W interactive)
  type -P mawk >/dev/null || awk=(awk)
  # While all cores are busy, the filter then waits for its turn and reads many lines, rather than interrupt for each.
  chrt --batch --pid 0 "$BASHPID" 2>/dev/null
  until COUNTS=$REQUEST_COUNTS LC_ALL=C "${awk[@]}" -f "$1"; do
    echo "The log's filter ended with status $?. For 5 s, requests are logged but not counted"
    timeout 5 cat && return
  done
}
