#!/bin/bash
# The readiness probe: a real login at this pod's KDC. A replica must also be in sync with the primary.
# shellcheck source=common.sh
source /etc/kdc/common.sh

if [[ $HOSTNAME != "${PRIMARY%%.*}" ]] && ! replica_may_serve; then
  echo "This replica has been behind the primary for more than $MAX_LAG_SECONDS s"
  exit 1
fi
log_in 5 4 && exit
restart_kdc_if_master_key_changed
exit 1
