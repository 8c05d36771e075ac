apiVersion: v1
kind: ServiceAccount
metadata: {namespace: controlplane, name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: controlplane-operator-crds}
rules:
  - {apiGroups: [cpln.io], resources: ["*"], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: controlplane-operator-base}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, update, delete]}
{{- range list "crds" "base" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: controlplane-operator-{{ . }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: controlplane-operator-{{ . }}}
subjects:
  - {kind: ServiceAccount, namespace: controlplane, name: operator}
{{- end }}
