#!/bin/bash
# The part of session.sh that writes principals. Starting one of MIT's programs takes longer than a few writes, so a
# kadmin.local and a `kdb5_util load` stay open. Both end when the session closes their input.
# shellcheck disable=SC2034,SC2154 # It shares variables with session.sh.

PROMPT='kadmin.local:  '

# If kadmin.local ends, so does the session.
start_kadmin() {
  open_database_files && started=yes
  mkfifo "$work/kadmin" || return
  exec {to_kadmin}> >(
    kadmin.local -p krb-operator >"$work/kadmin" 2>&1 || echo "kadmin.local ended with status $?" >&"$session_errors"
    stop "$relay" "$input"
  )
  exec {from_kadmin}<"$work/kadmin"
  read_answer
}

# Sets `answer` to what kadmin.local prints before its next prompt, on one line. Exits if no prompt comes.
read_answer() {
  local part
  answer=
  until [[ $answer == *"$PROMPT" ]]; do
    if [[ $answer == *"${PROMPT%  }" || $answer == *"${PROMPT% }" ]]; then
      IFS= read -r -N 1 -u "$from_kadmin" part
    else
      IFS= read -r -d : -u "$from_kadmin" part && part+=:
    fi || { echo "$answer$part" >&"$session_errors" && exit 1; }
    answer+=$part
  done
  answer=${answer%"$PROMPT"} answer=${answer//$'\n'/ }
}

# Runs the payload's lines in kadmin.local, and prints one line for each.
ask_kadmin() {
  local commands answers=() at
  mapfile -t commands <"$work/payload"
  # In the background, since it stops reading while its answers are not read.
  printf '%s\n' "${commands[@]}" >&"$to_kadmin" &
  for at in "${!commands[@]}"; do
    read_answer
    answers[at]=$answer
  done
  printf '%s\n' "${answers[@]}"
}

# The loader prints each name once that entry is on disk, and exits at the first entry that it refuses.
ensure_loader() {
  # An idle one has nothing to say, so something to read means that it has ended.
  [[ $to_loader ]] && read -r -t 0 -u "$from_loader" && close_loader
  [[ ! $to_loader ]] || return 0
  [[ -p $work/loader ]] || mkfifo "$work/loader" || return
  exec {to_loader}> >(exec kdb5_util load -update -verbose /dev/stdin >"$work/loader" 2>&1 3>&-)
  exec {from_loader}<"$work/loader"
  echo "$DUMP_HEADER" >&"$to_loader"
}

# Waits until it has ended, and adds what it still prints to `answer`.
close_loader() {
  exec {to_loader}>&-
  answer+=" $(tr '\n' ' ' <&"$from_loader")"
  exec {from_loader}<&-
  to_loader=
}

# await_loaded NAME: on a failure, `answer` has the reason.
await_loaded() {
  IFS= read -r -u "$from_loader" answer && [[ $answer == "$1" ]] && return
  answer=${answer:-kdb5_util has ended}
  close_loader
  return 1
}

# Sets `name` to that of the dump's line.
name_of() {
  local IFS=$'\t' -
  set -f
  # shellcheck disable=SC2086 # The line is meant to be split into its fields.
  set -- $1
  name=$7
}

# Stores the payload's lines, which are principals as a dump has them.
put() {
  local entries entry name
  mapfile -t entries <"$work/payload"
  ensure_loader || return
  printf '%s\n' "${entries[@]}" 1>&"$to_loader" 2>/dev/null &
  for entry in "${entries[@]}"; do
    name_of "$entry"
    await_loaded "$name" || fail "$answer" || return
  done
}

# put_if_log_at SERIAL TIME OLDEST-SERIAL OLDEST-TIME: prints a word in place of the put if someone else has written.
# This is `advancedBy` of update-log.ts, without a round trip between it and the write. A TIME of 0 matches any.
put_if_log_at() {
  local words
  read -r -d '' -a words < <(log_header)
  if ((words[8] == $1 && ($2 == 0 || words[5] * 1000000 + words[6] == $2) &&
    (words[7] > $3 || words[3] * 1000000 + words[4] == $4))); then
    put
  else
    echo changed
  fi
}

# create COUNT: the payload has COUNT commands that each add a placeholder, and then as many entries. An entry is loaded
# only once its placeholder has been added, so it never replaces somebody's principal. Prints a line for each entry:
# "stored", "reserved" if only the placeholder is known to be, or why that was not added.
create() {
  local lines name outcome outcomes=()
  mapfile -t lines <"$work/payload"
  ensure_loader || return
  while IFS= read -r outcome; do
    name_of "${lines[$1 + ${#outcomes[@]}]}"
    [[ $outcome == reserved && $to_loader ]] && await_loaded "$name" && outcome=stored
    outcomes+=("$outcome")
  done < <(reserve_and_load "$1")
  printf '%s\n' "${outcomes[@]}"
}

# It does not wait for the loader, so both programs work at once.
reserve_and_load() {
  local entry
  printf '%s\n' "${lines[@]:0:$1}" >&"$to_kadmin" &
  for entry in "${lines[@]:$1}"; do
    name_of "$entry"
    read_answer
    if [[ $answer == *"Principal \"$name\" created."* ]]; then
      printf '%s\n' "$entry" 1>&"$to_loader" 2>/dev/null
      answer=reserved
    fi
    printf '%s\n' "$answer"
  done
}
