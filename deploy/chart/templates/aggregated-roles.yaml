{{- if and .Values.aggregatedRoles (not .Values.namespaces) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "krb-operator.name" . }}-view
  labels:
    {{- include "krb-operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [krb-operator.novakov-alexey.github.io]
    resources: [krbservers, principalss, externalkdcs]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "krb-operator.name" . }}-edit
  labels:
    {{- include "krb-operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [krb-operator.novakov-alexey.github.io]
    resources: [principalss]
    verbs: [create, update, patch, delete, deletecollection]
{{- end }}
