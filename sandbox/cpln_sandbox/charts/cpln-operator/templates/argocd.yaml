{{- /* The real chart merges health checks into Argo CD's settings, by a hook. Here the hook does nothing. */}}
apiVersion: v1
kind: ConfigMap
metadata: {namespace: controlplane, name: argocd-cm-patch}
data:
  argocd-cm-patch.yaml: |
    data:
      resource.customizations: |
        cpln.io/workload:
          health.lua: return {status = "Healthy"}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: controlplane, name: argocd-cm-patcher-sa}
{{- if lookup "v1" "Namespace" "" "argocd" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: argocd, name: argocd-cm-patcher-role}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: argocd, name: argocd-cm-patcher-rb}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: argocd-cm-patcher-role}
subjects:
  - {kind: ServiceAccount, namespace: controlplane, name: argocd-cm-patcher-sa}
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: controlplane
  name: argocd-cm-patcher
  annotations: {helm.sh/hook: "post-install,post-upgrade", helm.sh/hook-delete-policy: hook-succeeded}
spec:
  template:
    spec:
      serviceAccountName: argocd-cm-patcher-sa
      restartPolicy: OnFailure
      containers:
        - {name: patcher, image: "bitnami/kubectl:latest"}
{{- end }}
