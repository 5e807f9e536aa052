# Both images are required, as full references with a tag or a digest. Build them from the
# Dockerfile's targets `operator` and `kdc`, and push them to a registry of yours.
image: ""
kdcImage: ""
imagePullPolicy: IfNotPresent
# For the operator's pods. A KrbServer names its own, in spec.pod.imagePullSecrets.
imagePullSecrets: []

# One replica works at a time. The others wait for its lease.
replicas: 2
podDisruptionBudget:
  # Made only when there is more than one replica.
  enabled: true

# Confines the operator to these namespaces, which must exist. The chart then makes Roles only, and
# the operator does not manage its CRDs: kubectl apply --server-side -f crds/
namespaces: []
# Confines KrbServers and ExternalKdcs, and with them pods/exec and the right to create workloads, to
# these namespaces, which must exist. Principals are still served wherever the operator watches.
serverNamespaces: []
# The operator creates and upgrades its CRDs when it starts. An uninstall never removes them.
manageCrds: true
# Lets a namespace's viewers read every kind, and its editors write Principals. These are
# ClusterRoles, so `namespaces` leaves them out.
aggregatedRoles: true

# The server of a new Principals that names none, as [KIND/]NAMESPACE/NAME.
defaultServer: ""

# A webhook that gives labelled pods their keytab, krb5.conf and ticket. Its pods share the operator's
# image, pull secrets, security context, labels, annotations, node placement and priority.
injection:
  # Unless set, it is on, but off with `namespaces` or `serverNamespaces`. See docs/security.md.
  enabled: null
  replicas: 2
  # The control plane must be able to reach the pods on this port.
  port: 9443
  # The limit leaves room for the largest pod that the API server takes.
  resources:
    requests: { cpu: 50m, memory: 96Mi }
    limits: { memory: 512Mi }
  # By default, the replicas prefer different nodes, and follow the operator's nodeAffinity.
  affinity: {}
  # The container that keeps a pod's ticket.
  sidecar:
    # By default kdcImage. Tenants' pods pull it, with their own pull secrets.
    image: ""
    # If set, these replace the small defaults. See docs/injection.md.
    resources: {}
# Rolls labelled Deployments, StatefulSets and DaemonSets when their pods need a new key.
restarts:
  # Unless set, it is on, but off with `namespaces` or `serverNamespaces`. See docs/security.md.
  enabled: null

# How often everything is listed again, and each KDC checked.
resyncInterval: 30s
clusterDomain: cluster.local
logLevel: info

# The requests cover the memory of a small installation, and the CPU of 10,000 objects at rest.
# The limit is three times what 10,000 objects take while they all rotate. See docs/performance.md.
resources:
  requests: { cpu: 100m, memory: 128Mi }
  limits: { memory: 1Gi }
# With no runAsUser, the image's own user or one that the platform assigns is used.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
# By default, the replicas prefer different nodes.
affinity: {}
priorityClassName: ""
# More environment variables for the operator, as in a container's `env`.
env: []

# These two need the Prometheus Operator's CRDs. Set the labels that your Prometheus selects by.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap, with the label that Grafana's sidecar looks for.
grafanaDashboard:
  enabled: false
  labels: { grafana_dashboard: "1" }
