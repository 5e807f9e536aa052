# The primary. Read replicas have the same pod, with one container that runs replica.sh.
# The API server's defaults are spelled out, so that what it stores can be compared with this.
# The operator adds an fsGroup and small requests where the namespace admits them.
apiVersion: apps/v1
kind: StatefulSet
spec:
  podManagementPolicy: Parallel
  # The operator replaces the pods: one at a time across both StatefulSets, and a broken one at once.
  updateStrategy: { type: OnDelete }
  revisionHistoryLimit: 10
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Retain, whenScaled: Retain }
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: kdc
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # LMDB tells its readers apart by process id, so both containers must see the same ids.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 10
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - { topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway }
        - { topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway }
      volumes:
        - name: tmp
          emptyDir: { medium: Memory }
      containers:
        - &container
          name: kdc
          command: [bash, /etc/kdc/kdc.sh]
          ports:
            - { name: kdc-tcp, containerPort: 8088, protocol: TCP }
            - { name: kdc-udp, containerPort: 8088, protocol: UDP }
          # This probe is cheap while the pod waits for its database. The readiness probe runs once it passes.
          startupProbe: &listening
            tcpSocket: { port: kdc-tcp }
            periodSeconds: 1
            timeoutSeconds: 1
            successThreshold: 1
            failureThreshold: 86400
          readinessProbe:
            exec: { command: [bash, /etc/kdc/ready.sh] }
            periodSeconds: 10
            timeoutSeconds: 10
            successThreshold: 1
            failureThreshold: 2
          # A program that hangs is restarted within 45 s.
          livenessProbe: &answering
            exec: { command: [bash, /etc/kdc/alive.sh, krb5kdc] }
            periodSeconds: 15
            timeoutSeconds: 10
            successThreshold: 1
            failureThreshold: 2
          lifecycle:
            preStop:
              exec: { command: [bash, /etc/kdc/drain.sh] }
          env:
            - { name: KRB5_CONFIG, value: /etc/kdc/krb5.conf }
            - { name: KRB5_KDC_PROFILE, value: /etc/kdc/kdc.conf }
            - { name: KRB5RCACHEDIR, value: /tmp }
            # MIT's tools need a user name, and the pod's UID may have none.
            - { name: USER, value: kdc }
            # Without a limit, this is what the node has for pods.
            - name: MEMORY_LIMIT_MIB
              valueFrom:
                resourceFieldRef: { resource: limits.memory, divisor: 1Mi }
          volumeMounts:
            - { name: config, mountPath: /etc/kdc, readOnly: true }
            - { name: tmp, mountPath: /tmp }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          imagePullPolicy: IfNotPresent
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        - <<: *container
          name: kadmin
          command: [bash, /etc/kdc/kadmind.sh]
          # Only the primary has these names, so the Service sends their ports nowhere else.
          ports:
            - { name: kpasswd-tcp, containerPort: 8464, protocol: TCP }
            - { name: kpasswd-udp, containerPort: 8464, protocol: UDP }
            - { name: kadmin, containerPort: 8749, protocol: TCP }
            - { name: iprop, containerPort: 2121, protocol: TCP }
          startupProbe:
            <<: *listening
            tcpSocket: { port: kadmin }
          livenessProbe:
            <<: *answering
            exec: { command: [bash, /etc/kdc/alive.sh, kadmind] }
          readinessProbe: null
          lifecycle: null
