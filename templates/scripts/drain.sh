#!/bin/bash
# The preStop hook. It keeps a KDC answering until the nodes have moved its clients to another one.
# A server without replicas has no other, so it stops at once.
# shellcheck source=common.sh
source /etc/kdc/common.sh

if [[ $HOSTNAME != "${PRIMARY%%.*}" ]] || timeout 1 getent hosts "$FIRST_REPLICA." >/dev/null; then
  sleep 3
fi
