# The web-sso example, with its accounts in Active Directory: only serverRef changes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../web-sso]
patches:
  - target: { kind: Principals }
    patch: |
      - { op: replace, path: /spec/serverRef, value: { kind: ExternalKdc, name: corp } }
  - patch: |
      $patch: delete
      apiVersion: krb-operator.novakov-alexey.github.io/v1
      kind: KrbServer
      metadata: { name: krb }
