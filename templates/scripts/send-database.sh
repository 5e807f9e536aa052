#!/bin/bash
# kadmind runs this in place of kprop, with kprop's arguments, when a replica needs the whole database.
# It adds the epoch to the dump's first line, where MIT ignores it and load-database.sh reads it.
# shellcheck source=common.sh
source /etc/kdc/common.sh

# kadmind's lock is inherited. With it, a restart of kadmind would have to wait for this transfer, or kill it.
for descriptor in "/proc/$$/fd"/*; do
  number=${descriptor##*/}
  [[ ! $descriptor -ef $KADMIND_LOCK ]] || exec {number}<&-
done

folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT

# If the log is reset meanwhile, nothing is sent, and the replica asks again.
epoch=$(primary_epoch) && kdb5_util dump -i1 "$folder/dump" && [[ $(primary_epoch) == "$epoch" ]] &&
  sed -i "1s/\$/ $epoch/" "$folder/dump" && touch "$folder/dump.dump_ok" &&
  kprop "${@:1:$#-1}" -f "$folder/dump" "${!#}"
