apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: controlplane, name: operator}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: controlplane, name: webhook-cert}
spec:
  issuerRef: {kind: Issuer, name: operator}
  secretName: webhook-cert
  dnsNames: [operator.controlplane.svc, operator.controlplane.svc.cluster.local]
---
apiVersion: v1
kind: Service
metadata: {namespace: controlplane, name: operator}
spec:
  selector: {app: operator}
  ports:
    - {name: https, port: 443, targetPort: 9443}
---
{{- /* A trap of the real chart: every Secret write in the cluster needs the one operator pod. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: controlplane-operator
  annotations: {cert-manager.io/inject-ca-from: controlplane/webhook-cert}
webhooks:
  - name: webhook.cpln.io
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: controlplane, name: operator, port: 443, path: /mutate}
    namespaceSelector:
      matchExpressions:
        - {key: skip-webhook, operator: NotIn, values: ["true"]}
    rules:
      - {apiGroups: [cpln.io], apiVersions: [v1], resources: ["*"], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE], scope: Namespaced}
