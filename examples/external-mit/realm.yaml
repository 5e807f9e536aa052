apiVersion: v1
kind: Namespace
metadata:
  name: example-corp
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: krb-operator.novakov-alexey.github.io/v1
kind: ExternalKdc
metadata:
  name: corp
  namespace: example-corp
spec:
  realm: CORP.EXAMPLE
  kdcs: [kdc1.corp.example, kdc2.corp.example]
  mit:
    adminServer: kdc1.corp.example
    adminPrincipal: k8s/operator
    keytabSecretRef: { name: corp-admin, key: keytab }
  # The KDC's ACL covers every HTTP/*, so this is what keeps a tenant to its own names.
  grants:
    - namespaces: [example-corp-shop]
      principals: ["HTTP/*.shop.corp.example"]
