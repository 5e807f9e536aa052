#!/bin/bash
# kpropd runs this in place of kdb5_util, with its arguments, to load a whole database from the primary.
# It refuses one that is older than this replica's, which may be the only copy of the latest changes.
# shellcheck source=common.sh
source /etc/kdc/common.sh

# A primary of release 1 sends no epoch, and is then trusted.
read -r _ _ serial _ _ epoch <"${!#}"

if [[ $epoch ]] && has_database && read -r own_epoch own_serial < <(freshness) &&
  ((epoch < own_epoch || (epoch == own_epoch && serial < own_serial))); then
  echo "The primary's database is older than this replica's. This one is kept for the operator to copy back."
  exit 1
fi
kdb5_util "$@" && store_epoch "${epoch:-0}" 0
