# The primary's KDC.
source /etc/kdc/common.sh

keep_running await_verified krb5kdc -n
