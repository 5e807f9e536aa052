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

# How often everything is listed again, and each KDC checked.
resyncInterval: 30s
clusterDomain: cluster.local
logLevel: info

# The requests cover the memory of a small installation, and the CPU of 10,000 objects at rest.
# The limit is three times what 10,000 objects take. See docs/performance.md.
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
