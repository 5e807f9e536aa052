# The pod of an ExternalKdc. It only waits, and the operator runs kadmin and kinit in it.
# The API server's defaults are spelled out, so that what it stores can be compared with this.
apiVersion: apps/v1
kind: StatefulSet
spec:
  replicas: 1
  podManagementPolicy: Parallel
  # The operator replaces the pod, also one that never became ready.
  updateStrategy: { type: OnDelete }
  revisionHistoryLimit: 10
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Retain, whenScaled: Retain }
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - name: tmp
          emptyDir: { medium: Memory }
      containers:
        - name: client
          # Process 1 ignores a signal for which it has no handler. bash also reaps what a dropped exec leaves.
          command: [bash, -c, "trap 'exit 0' TERM; sleep infinity & wait"]
          env:
            - { name: KRB5_CONFIG, value: /etc/krb5/krb5.conf }
            # MIT's tools need a user name, and the pod's UID may have none.
            - { name: USER, value: client }
          volumeMounts:
            - { name: config, mountPath: /etc/krb5, readOnly: true }
            - { name: tmp, mountPath: /tmp }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          imagePullPolicy: IfNotPresent
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
