# The programs that the sandbox is made of: what it expects, and what it fetches.

# COMMAND=PACKAGE: installed on the host when the command is missing. None starts a service.
HOST_TOOLS=(buildah=buildah catatonit=catatonit conntrack=conntrack ip=iproute2 iptables=iptables
  mmdebstrap=mmdebstrap openssl=openssl socat=socat sysctl=procps)
# Only unpacked: installed, they would start a service or displace Docker's own packages.
RUNTIME_PACKAGES=(containerd containernetworking-plugins etcd-server runc)
CONDA_PACKAGES=(kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 kubernetes-helm=4 coredns)

RUNTIME=$CACHE/runtime-$(digest <<<"${RUNTIME_PACKAGES[*]} $(cat /etc/os-release)")
KUBERNETES=$CACHE/kubernetes-$(digest <<<"${CONDA_PACKAGES[*]}")
PROMETHEUS=$CACHE/prometheus
AGE=$CACHE/age
MINIO=$CACHE/minio
# One version everywhere, since each release of shellcheck adds checks.
SHELLCHECK_VERSION=0.11
SHELLCHECK=$CACHE/shellcheck-$SHELLCHECK_VERSION
export PATH=$KUBERNETES/env/bin:$SHELLCHECK/env/bin:$RUNTIME/usr/bin:$RUNTIME/usr/sbin:$PROMETHEUS/usr/bin:$AGE/usr/bin:$MINIO/env/bin:$PATH:/usr/sbin:/sbin

need() { command -v "$1" >/dev/null || fail "$1 is missing. $2"; }

need_root() {
  ((EUID == 0)) || fail "root is needed to install Debian packages, to build images, and to run the kubelet and
containerd in network, mount and PID namespaces of their own. Put this before the command: sudo env \"PATH=\$PATH\"
To use a cluster that you already have instead, see docs/contributing.md."
}

need_micromamba() {
  need micromamba "It fetches Kubernetes and other tools from conda-forge. To install it, see https://mamba.readthedocs.io/"
}

check_prerequisites() {
  need apt-get "The sandbox runs on Debian 12 or later. Elsewhere, use another cluster: see docs/contributing.md."
  need_root
  need_micromamba
  unshare --mount --net --pid --fork true 2>/dev/null ||
    fail "cannot create namespaces. Use a machine, a virtual machine or a privileged container."
}

# Each environment has a package cache of its own, since a shared one lets only one download at a time.
conda_install() {
  need_micromamba
  CONDA_PKGS_DIRS=$PWD/downloads micromamba create --yes --prefix "$PWD/env" \
    --override-channels --channel conda-forge "$@"
  rm -rf downloads
}

unpack_debs() {
  apt-get download "$@"
  for package in *.deb; do dpkg-deb --extract "$package" .; done
  rm ./*.deb
}

# A source that is out of reach must not stop the install: a package that is missing says so itself.
refresh_apt() { step "refreshing Debian's package lists" flock "$CACHE/apt.lock" sh -c 'apt-get update || true'; }

debian_tools() {
  local tool missing=()
  for tool in "${HOST_TOOLS[@]}"; do type -P "${tool%=*}" >/dev/null || missing+=("${tool#*=}"); done
  if ((${#missing[@]})) || [[ ! -e $RUNTIME/.complete ]]; then refresh_apt; fi
  if ((${#missing[@]})); then
    DEBIAN_FRONTEND=noninteractive step "installing from Debian: ${missing[*]}" flock "$CACHE/apt.lock" \
      apt-get install --yes --no-install-recommends --no-remove -o DPkg::Lock::Timeout=120 "${missing[@]}"
  fi
  once "$RUNTIME" "unpacking from Debian: ${RUNTIME_PACKAGES[*]}" unpack_debs "${RUNTIME_PACKAGES[@]}"
}

kubernetes_tools() {
  once "$KUBERNETES" "fetching Kubernetes, Helm and CoreDNS from conda-forge" conda_install "${CONDA_PACKAGES[@]}"
}

# From Debian 13 on, promtool is a package of its own.
unpack_prometheus() {
  unpack_debs prometheus
  [[ -e usr/bin/promtool ]] || unpack_debs promtool
}

prometheus_tools() {
  [[ -e $PROMETHEUS/.complete ]] || refresh_apt
  once "$PROMETHEUS" "unpacking from Debian: prometheus" unpack_prometheus
}

shellcheck_tools() {
  once "$SHELLCHECK" "fetching shellcheck from conda-forge" conda_install "shellcheck=$SHELLCHECK_VERSION"
}

age_tools() {
  [[ -e $AGE/.complete ]] || refresh_apt
  once "$AGE" "unpacking from Debian: age" unpack_debs age
}

minio_tools() { once "$MINIO" "fetching MinIO from conda-forge" conda_install --always-copy minio-server; }
