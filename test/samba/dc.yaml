# The domain controller, for any namespace. IMAGE is that of the Dockerfile beside this file.
apiVersion: v1
kind: Service
metadata:
  name: dc
spec:
  selector: { app.kubernetes.io/name: samba }
  ports:
    - { name: ldaps, port: 636 }
    - { name: kerberos, port: 88 }
    - { name: kerberos-udp, port: 88, protocol: UDP }
---
apiVersion: v1
kind: Pod
metadata:
  name: dc
  labels: { app.kubernetes.io/name: samba }
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  securityContext:
    runAsNonRoot: true
    seccompProfile: { type: RuntimeDefault }
    # Samba's LDAP ports cannot be changed.
    sysctls: [{ name: net.ipv4.ip_unprivileged_port_start, value: "0" }]
  containers:
    - name: samba
      image: IMAGE
      env:
        - { name: NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
      startupProbe: { tcpSocket: { port: 636 }, periodSeconds: 1, failureThreshold: 180 }
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
      volumeMounts: [{ name: data, mountPath: /srv/samba }]
  volumes: [{ name: data, emptyDir: {} }]
