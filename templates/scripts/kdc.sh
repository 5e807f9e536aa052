#!/bin/bash
# Runs the primary's KDC.
# shellcheck source=common.sh
source /etc/kdc/common.sh
# shellcheck source=kdc-log.sh
source /etc/kdc/kdc-log.sh

exec > >(filter_kdc_log /etc/kdc/kdc-log.awk) 2>&1

confirm_by_dns &
keep_kdc_running wait_until_verified
