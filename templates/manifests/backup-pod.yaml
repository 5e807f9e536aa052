# The pod that mounts a backup volume, or that connects `restore` to an S3 service inside the cluster.
# It only waits, and is deleted after use. If whoever made it is killed, it ends by itself.
apiVersion: v1
kind: Pod
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  terminationGracePeriodSeconds: 1
  restartPolicy: Never
  securityContext:
    runAsNonRoot: true
    seccompProfile: { type: RuntimeDefault }
    fsGroupChangePolicy: OnRootMismatch
  containers:
    - name: backup
      # Process 1 ignores a signal for which it has no handler.
      command: [bash, -c, "trap 'exit 0' TERM; sleep 900 & wait"]
      imagePullPolicy: IfNotPresent
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
