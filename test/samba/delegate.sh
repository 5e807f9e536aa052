#!/bin/bash
# delegate.sh ACCOUNT UNIT: the rights that docs/active-directory.md asks for, and no more.
set -euo pipefail
account=$1 unit=$2

sid=$(samba-tool user show "$account" --attributes objectSid | sed -n 's/^objectSid: //p')
user=bf967aba-0de6-11d0-a285-00aa003049e2
reset_password=00299570-246d-11d0-a768-00aa006e0529
samba-tool dsacl set --objectdn "$unit" \
  --sddl "(OA;;CCDC;$user;;$sid)(OA;CIIO;RPWP;;$user;$sid)(OA;CIIO;CR;$reset_password;$user;$sid)"
