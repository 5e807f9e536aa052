#!/bin/bash
# Runs the primary's KDC.
# shellcheck source=common.sh
source /etc/kdc/common.sh

# Each replica logs in once a second to ask for updates. Only its failed logins are worth a line in the log.
exec > >(exec grep --line-buffered -Ev -e ': closing down fd [0-9]+$' \
  -e ': (NEEDED_PREAUTH:|ISSUE: authtime [0-9]+, etypes \{[^}]*\},) kiprop/\S+ for kiprop/') 2>&1

confirm_by_dns &
keep_running wait_until_verified run_kdc
