#!/bin/bash
# One operation on the files of a backup volume: FOLDER OPERATION [ARGUMENT...]
set -euo pipefail
shopt -s nullglob
# The next pod may have another user, as on OpenShift, but it has the volume's group.
umask 007
cd "$1"

list_files() {
  for file in *; do [[ ! -f $file ]] || printf '%s\0' "$file"; done
}

read_file() { cat -- "$1"; }

remove_file() { rm -f -- "$1"; }

# write_file NAME SIZE SHA256 PREFIX: also removes what earlier writes of names with that prefix left unfinished.
write_file() {
  partial=.$1.partial
  rm -f -- ".$4"*.partial
  trap 'rm -f -- "$partial"' EXIT
  head -c "$2" >"$partial"
  sync -- "$partial"
  [[ $(sha256sum <"$partial") == "$3  -" ]] || { echo "the file arrived cut short or altered" >&2 && exit 1; }
  mv -T -- "$partial" "$1"
  sync .
}

case $2 in
  list) list_files ;;
  read) read_file "$3" ;;
  remove) remove_file "$3" ;;
  write) write_file "${@:3}" ;;
  *) exit 2 ;;
esac
