# Gives each KDC pod a DNS name, also before it is ready, since the primary must send a new replica its database.
apiVersion: v1
kind: Service
spec:
  type: ClusterIP
  clusterIP: None
  publishNotReadyAddresses: true
  sessionAffinity: None
  internalTrafficPolicy: Cluster
