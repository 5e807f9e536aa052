# A Samba domain controller to try things on, with an ExternalKdc for it.

in_dc() { kubectl --namespace "$1" exec dc -- cat "/srv/samba/$2"; }

# start_dc NAMESPACE IMAGE
start_dc() {
  ensure_namespace "$1"
  # Pods are refused until it exists.
  kubectl --namespace "$1" wait --for=create serviceaccount/default --timeout 1m
  # A new image would restart the container over the data of the old one, so a pod that exists is left as it is.
  [[ $(kubectl --namespace "$1" get pod dc --ignore-not-found -o name) ]] ||
    sed "s|image: IMAGE|image: $2|" "$ROOT/test/samba/dc.yaml" | kubectl --namespace "$1" apply -f -
  kubectl --namespace "$1" wait --for=condition=Ready pod/dc --timeout 3m
}

# apply_secret NAMESPACE NAME KUBECTL-ARGUMENT...
apply_secret() {
  kubectl --namespace "$1" create secret generic "${@:2}" --dry-run=client -o json |
    kubectl --namespace "$1" apply --server-side -f -
}

connect_dc() {
  in_dc "$1" ca.crt | apply_secret "$1" corp-ca --from-file ca.crt=/dev/stdin
  in_dc "$1" bind-password | apply_secret "$1" corp-bind --from-literal username=krb-operator@corp.example \
    --from-file password=/dev/stdin
  kubectl --namespace "$1" wait --for=create crd/externalkdcs.krb-operator.novakov-alexey.github.io --timeout 1m
  sed "s/NAMESPACE/$1/" "$ROOT/test/samba/external-kdc.yaml" | kubectl --namespace "$1" apply -f -
  kubectl --namespace "$1" wait --for=condition=Ready externalkdc/corp --timeout 3m || {
    kubectl --namespace "$1" describe externalkdc corp
    return 1
  }
}

active_directory() {
  [[ $1 =~ ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$ ]] ||
    fail "active-directory needs a namespace of lower-case letters, digits and -, as in: npm run sandbox -- active-directory corp"
  local reference
  need_cluster
  samba_image
  load samba
  reference=$(image samba)
  target_sandbox
  [[ $(kubectl get deployments "${PODS[@]}" -o name) ]] ||
    fail "the operator is not installed. Install it with: npm run sandbox -- up"
  step "starting the domain controller in the namespace $1" start_dc "$1" "$reference"
  step "waiting for the ExternalKdc corp" connect_dc "$1"
  say "ready. A Principals in $1 gets accounts in CORP.EXAMPLE with: serverRef: {kind: ExternalKdc, name: corp}"
}
