# Created only for a server with replicas. For a single KDC it could do nothing but block a drain.
apiVersion: policy/v1
kind: PodDisruptionBudget
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
