{{- $name := print (include "name" .) "-webhook" }}
apiVersion: v1
kind: Service
metadata: {namespace: {{ .Release.Namespace }}, name: {{ $name }}}
spec:
  selector: {app.kubernetes.io/component: webhook, app.kubernetes.io/instance: {{ quote .Release.Name }}}
  ports:
    - {name: https, port: 443, targetPort: https}
---
{{- /* As with the real chart, no Issuer or Certificate can be written until the webhook's pod answers. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}
  annotations: {cert-manager.io/inject-ca-from-secret: {{ .Release.Namespace }}/{{ $name }}-ca}
webhooks:
  - name: webhook.cert-manager.io
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: {{ .Release.Namespace }}, name: {{ $name }}, path: /validate}
    rules:
      - apiGroups: [cert-manager.io, acme.cert-manager.io]
        apiVersions: [v1]
        resources: ["*/*"]
        operations: [CREATE, UPDATE]
