# containerd, the kubelet, kube-proxy and CoreDNS.

# container_runtime IMAGE-ARCHIVE
container_runtime() {
  cat >cni/bridge.conflist <<EOT
{"cniVersion": "1.0.0", "name": "sandbox", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "$POD_SUBNET"}]], "routes": [{"dst": "0.0.0.0/0"}]}}]}
EOT
  # In rootless mode runc accepts read-only cgroups, so resource limits are not enforced here.
  printf '#!/bin/sh\nexec runc --rootless=true "$@"\n' >runc-without-cgroups
  chmod +x runc-without-cgroups
  cat >containerd.toml <<EOT
version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "$DIR/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:dev"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = {bin_dir = "$CNI_PLUGINS", conf_dir = "$DIR/cni"}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {BinaryName = "$DIR/runc-without-cgroups"}
EOT
  start containerd -c containerd.toml
  await ctr version
  ctr -n k8s.io images import "$1" >/dev/null
}

node() {
  echo "nameserver $DNS_IP" >resolv.conf
  cat >kubelet.yaml <<EOT
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
protectKernelDefaults: true
# With resizing on, a pod with a memory limit that is deleted at once can make this kubelet panic.
featureGates: {KubeletInUserNamespace: true, InPlacePodVerticalScaling: false}
clusterDNS: [$DNS_IP]
clusterDomain: cluster.local
resolvConf: $DIR/resolv.conf
volumePluginDir: /run/flex
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
containerLogMaxSize: 200Mi
maxPods: 200
syncFrequency: 3s
EOT
  start kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip "$NODE_IP"
  start kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr "$ALL_POD_SUBNETS" --conntrack-max-per-core 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0 --iptables-min-sync-period 200ms
  await kubectl wait --for condition=Ready "node/$NODE" --timeout 5s
}

cluster_dns() {
  cat >Corefile <<EOT
. {
  bind $DNS_IP
  log
  kubernetes cluster.local in-addr.arpa {
    kubeconfig $KUBECONFIG sandbox
  }
}
EOT
  start coredns -conf Corefile
}
