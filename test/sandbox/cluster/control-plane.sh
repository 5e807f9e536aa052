# etcd, the API server, the controller manager and the scheduler.

write_kubeconfig() (
  umask 077
  cat >"$1" <<EOT
apiVersion: v1
kind: Config
clusters: [{name: sandbox, cluster: {server: "$2", certificate-authority-data: $(base64 -w0 api.crt)}}]
users: [{name: admin, user: {token: "$3"}}]
contexts: [{name: sandbox, context: {cluster: sandbox, user: admin}}]
current-context: sandbox
EOT
)

credentials() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj /CN=sandbox \
    -addext "subjectAltName=IP:$NODE_IP,IP:10.96.0.1,IP:127.0.0.1,DNS:kubernetes.default.svc" \
    -keyout api.key -out api.crt 2>/dev/null
  openssl genrsa -out accounts.key 2048 2>/dev/null
  local token
  token=$(openssl rand -hex 16)
  (umask 077 && echo "$token,admin,admin,system:masters" >tokens.csv)
  write_kubeconfig kubeconfig "https://127.0.0.1:$PORT" "$token"
  write_kubeconfig "$KUBECONFIG" "https://$NODE_IP:6443" "$token"
}

control_plane() {
  credentials
  start etcd --data-dir etcd --unsafe-no-fsync --quota-backend-bytes $((8 << 30)) \
    --listen-peer-urls http://127.0.0.1:2380 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --advertise-address "$NODE_IP" --bind-address "$NODE_IP" --service-cluster-ip-range 10.96.0.0/16 \
    --tls-cert-file api.crt --tls-private-key-file api.key --token-auth-file tokens.csv \
    --authorization-mode RBAC --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --service-account-issuer https://kubernetes.default.svc --kubelet-preferred-address-types InternalIP \
    --audit-policy-file "$SCRIPTS/audit-policy.yaml" --audit-log-path log/audit --audit-log-maxsize 4096
  start socat -b 65536 UNIX-LISTEN:/run/api.sock,fork,backlog=256 "TCP:$NODE_IP:6443,nodelay"
  await kubectl get --raw /readyz
  start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --service-account-private-key-file accounts.key --root-ca-file api.crt \
    --flex-volume-plugin-dir /run/flex --kube-api-qps 200 --kube-api-burst 400 \
    --pvclaimbinder-sync-period 2s --node-monitor-grace-period 10m
  # The scheduler can miss that a pod's claim was bound, and would then try again only after 5 minutes.
  start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --pod-max-in-unschedulable-pods-duration 1s
}
