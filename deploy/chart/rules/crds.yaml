# RBAC cannot limit a create to certain names.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [create]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
    - krbservers.krb-operator.novakov-alexey.github.io
    - principalss.krb-operator.novakov-alexey.github.io
    - externalkdcs.krb-operator.novakov-alexey.github.io
  verbs: [get, update]
