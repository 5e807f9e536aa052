# The pod in which `check` runs kinit for someone who may not use the server's pods. It is deleted after use.
apiVersion: v1
kind: Pod
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  terminationGracePeriodSeconds: 0
  restartPolicy: Never
  securityContext:
    runAsNonRoot: true
    seccompProfile: { type: RuntimeDefault }
  volumes:
    - name: tmp
      emptyDir: { medium: Memory }
  containers:
    - name: check
      command:
        - bash
        - -c
        # It ends once it has been the only process for 30 s, as when the command was killed.
        - |
          while ((SECONDS < 30)); do
            sleep 1
            set -- /proc/[0-9]*
            (($# == 1)) || SECONDS=0
          done
      env:
        # Each login brings its own configuration.
        - { name: KRB5_CONFIG, value: /dev/null }
        # MIT's tools need a user name, and the pod's UID may have none.
        - { name: USER, value: check }
      # A quota may demand both, and a LimitRange that they are equal.
      resources:
        requests: { cpu: 100m, memory: 64Mi }
        limits: { cpu: 100m, memory: 64Mi }
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
      imagePullPolicy: IfNotPresent
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
