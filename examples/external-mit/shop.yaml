apiVersion: v1
kind: Namespace
metadata:
  name: example-corp-shop
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: krb-operator.novakov-alexey.github.io/v1
kind: Principals
metadata:
  name: web
  namespace: example-corp-shop
spec:
  serverRef: { kind: ExternalKdc, name: corp, namespace: example-corp }
  list:
    - name: HTTP/www.shop.corp.example
  rotation: { every: 30d }
