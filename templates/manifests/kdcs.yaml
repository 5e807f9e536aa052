# Has the address of each ready KDC, and exists only with replicas. Until Kubernetes notices that a node is down, the
# main Service goes on sending some clients there. They then try these addresses, one after the other.
apiVersion: v1
kind: Service
spec:
  type: ClusterIP
  clusterIP: None
  sessionAffinity: None
  internalTrafficPolicy: Cluster
  ports:
    - { name: tcp-kdc, port: 8088, protocol: TCP, appProtocol: tcp, targetPort: 8088 }
    - { name: udp-kdc, port: 8088, protocol: UDP, targetPort: 8088 }
