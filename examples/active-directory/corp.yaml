apiVersion: krb-operator.novakov-alexey.github.io/v1
kind: ExternalKdc
metadata:
  name: corp
spec:
  realm: CORP.EXAMPLE
  kdcs: [dc1.corp.example, dc2.corp.example]
  activeDirectory:
    urls: ["ldaps://dc1.corp.example", "ldaps://dc2.corp.example"]
    caSecretRef: { name: corp-ca, key: ca.crt }
    bindSecretRef: { name: corp-bind }
    organizationalUnit: OU=k8s,DC=corp,DC=example
  # The unit does not limit names, so give other namespaces only names that are plainly theirs.
  grants:
    - namespaces: [shop, billing]
      principals:
        - "app/{namespace}"
        - "HTTP/*.{namespace}.svc.cluster.local"
