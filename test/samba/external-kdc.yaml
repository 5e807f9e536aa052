# For the domain controller of dc.yaml, in the namespace NAMESPACE.
apiVersion: krb-operator.novakov-alexey.github.io/v1
kind: ExternalKdc
metadata:
  name: corp
spec:
  realm: CORP.EXAMPLE
  kdcs: [dc.NAMESPACE.svc]
  activeDirectory:
    urls: ["ldaps://dc.NAMESPACE.svc"]
    caSecretRef: { name: corp-ca, key: ca.crt }
    bindSecretRef: { name: corp-bind }
    organizationalUnit: OU=k8s,DC=corp,DC=example
