#!/bin/bash
# Serves the domain as the Service `dc` of NAMESPACE. While the file `stopped` exists, Samba is not started again.
set -euo pipefail
cd /srv/samba

if [[ ! -e tls.crt ]]; then
  cp -r --preserve=mode /srv/provisioned/* .
  printf 'Aa1-%s' "$(openssl rand -hex 16)" >bind-password
  samba-tool user setpassword krb-operator --newpassword "$(<bind-password)"
  names=DNS:dc,DNS:dc.$NAMESPACE,DNS:dc.$NAMESPACE.svc,DNS:dc.$NAMESPACE.svc.cluster.local,IP:127.0.0.1
  openssl req -x509 -newkey rsa:2048 -noenc -days 365 -subj /CN=dc -CA ca.crt -CAkey ca.key -keyout tls.key -out tls.crt \
    -addext "subjectAltName=$names" -addext basicConstraints=CA:FALSE 2>/dev/null
fi

while true; do
  [[ -e stopped ]] || samba --foreground --no-process-group --debug-stdout --model single || true
  sleep 0.1
done
