# A plain Prometheus rule file. The chart puts the release's name in the place of job="krb-operator".
groups:
  - name: krb-operator
    rules:
      - alert: KrbOperatorNoLeader
        expr: absent(leader_election_master_status{job="krb-operator"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of krb-operator holds the lease.
          description: Logins still work, but nothing is created, repaired or rotated. Read the operator's log.
      - alert: KrbServerNotReady
        expr: sum by (namespace) (max by (namespace, state) (krb_operator_objects{job="krb-operator", kind="KrbServer", state!="Ready"})) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: A KrbServer is not Ready.
          description: Logins may fail. Run krb-operator status -A.
      - alert: KrbExternalKdcNotReady
        expr: sum by (namespace) (max by (namespace, state) (krb_operator_objects{job="krb-operator", kind="ExternalKdc", state!="Ready"})) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: An ExternalKdc is not Ready.
          description: Its principals may be neither created, rotated nor revoked. Run krb-operator status -A.
      - alert: KrbPrincipalsNotReady
        expr: sum by (namespace) (max by (namespace, state) (krb_operator_objects{job="krb-operator", kind="Principals", state!="Ready"})) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A Principals object is not Ready.
          description: A keytab is missing or out of date. Run krb-operator status -A.
      - alert: KrbLoginFailures
        # A realm that always has some failures needs a large share of them, or five times as many as usual.
        expr: |-
          sum by (namespace, server_namespace, server) (increase(krb_operator_kdc_requests_total{job="krb-operator", type="AS", result!~"success|preauth_required|password_expired"}[10m])) > 20
          and (
            sum by (namespace, server_namespace, server) (rate(krb_operator_kdc_requests_total{job="krb-operator", type="AS", result!~"success|preauth_required|password_expired"}[10m]))
              > 0.1 * sum by (namespace, server_namespace, server) (rate(krb_operator_kdc_requests_total{job="krb-operator", type="AS", result!~"preauth_required|password_expired"}[10m]))
            or
            sum by (namespace, server_namespace, server) (rate(krb_operator_kdc_requests_total{job="krb-operator", type="AS", result!~"success|preauth_required|password_expired"}[10m]))
              > 5 * sum by (namespace, server_namespace, server) (rate(krb_operator_kdc_requests_total{job="krb-operator", type="AS", result!~"success|preauth_required|password_expired"}[1h] offset 30m))
          )
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Many logins fail at {{ $labels.server_namespace }}/{{ $labels.server }}.
          description: A pod may have an old key, or someone may be guessing passwords. Run krb-operator logins {{ $labels.server }} -n {{ $labels.server_namespace }}.
      - alert: KrbReplicaLagging
        expr: max by (namespace, server_namespace, server, kdc) (krb_operator_replica_lag_seconds{job="krb-operator"}) > 30
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The replica {{ $labels.server_namespace }}/{{ $labels.kdc }} stays behind its primary.
          description: It is kept out of service, and lacks the latest changes if the primary's volume is lost. Read its log.
      - alert: KrbKeysOverdue
        expr: max by (namespace, server_namespace, server, rotatable) (krb_operator_keys_overdue{job="krb-operator"}) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Keys of {{ $labels.server_namespace }}/{{ $labels.server }} are older than their rotation.every.
          description: Their rotation is late, or with rotatable="false" they come from a password that only its owner can change. Run krb-operator list {{ $labels.server }} -n {{ $labels.server_namespace }}.
      - alert: KrbRotationOverdue
        expr: time() - max by (namespace) (krb_operator_next_rotation_timestamp_seconds{job="krb-operator"} > 0) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A scheduled rotation is more than an hour late.
          description: An object or its server may be suspended or not Ready. Run krb-operator status -A.
      - alert: KrbRotationStuck
        expr: max by (namespace) (krb_operator_rotations_staged{job="krb-operator"}) > 0 and time() - max by (namespace) (krb_operator_last_rotation_timestamp_seconds{job="krb-operator"}) > 3600
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: A key has been staged for six hours, and no rotation has finished.
          description: A suspended object may share the principal, or a rollout may be stuck. Run krb-operator status -A.
      - alert: KrbRolloutStuck
        expr: time() - max by (namespace) (krb_operator_oldest_rollout_timestamp_seconds{job="krb-operator"} > 0) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A workload has been rolling for new keys for more than an hour.
          description: Its rotation waits, or after a rekey its old pods cannot log in. Run krb-operator status -A, and look for RolloutStuck events.
      - alert: KrbBackupOverdue
        expr: time() - max by (namespace) (krb_operator_next_backup_timestamp_seconds{job="krb-operator"} > 0) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A backup has been due for more than an hour, and is not stored.
          description: The KrbServer's status.backup has the cause and the last success. Run kubectl get events -A --field-selector reason=BackupFailed.
      - alert: KrbOperatorReconcileErrors
        expr: sum by (namespace, controller) (rate(controller_runtime_reconcile_errors_total{job="krb-operator"}[10m])) / sum by (namespace, controller) (rate(controller_runtime_reconcile_total{job="krb-operator"}[10m])) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: More than a tenth of a controller's passes fail.
          description: Read the operator's log.
      - alert: KrbOperatorKadminErrors
        expr: sum by (namespace) (rate(krb_operator_kadmin_duration_seconds_count{job="krb-operator", result="error"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Calls to a KDC's pod keep failing.
          description: See that the operator may exec into the pod, and that its volume is not full.
