#!/bin/bash
# Makes the domain while the image is built, since that takes half a minute.
set -euo pipefail

mkdir -p /srv/samba/{private,bind-dns,state,cache,lock,run}
cd /srv/samba
# Administrator gets a random password, which is printed nowhere.
samba-tool domain provision --quiet --realm CORP.EXAMPLE --domain CORP --server-role dc --dns-backend NONE \
  --adminpass "Aa1-$(openssl rand -hex 16)"
samba-tool domain passwordsettings set --complexity on --account-lockout-threshold 5

samba-tool ou add OU=k8s
# start.sh gives it another password in each pod.
samba-tool user add krb-operator --random-password
samba-tool user setexpiry krb-operator --noexpiry
delegate.sh krb-operator OU=k8s,DC=corp,DC=example

openssl req -x509 -newkey rsa:2048 -noenc -days 3650 -subj '/CN=CORP.EXAMPLE test authority' -keyout ca.key -out ca.crt

chown -R 10001:10001 /srv/samba
mv /srv/samba /srv/provisioned
