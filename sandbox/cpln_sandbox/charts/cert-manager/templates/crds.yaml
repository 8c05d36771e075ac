{{- if or .Values.crds.enabled .Values.installCRDs }}
{{- range list "Certificate" "CertificateRequest" "ClusterIssuer" "Issuer" "Challenge" "Order" }}
{{- $group := has . (list "Challenge" "Order") | ternary "acme.cert-manager.io" "cert-manager.io" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower . }}s.{{ $group }}
  {{- if $.Values.crds.keep }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
spec:
  group: {{ $group }}
  scope: {{ eq . "ClusterIssuer" | ternary "Cluster" "Namespaced" }}
  names: {kind: {{ . }}, plural: {{ lower . }}s}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              {{- if eq . "Certificate" }}
              required: [issuerRef, secretName]
              {{- end }}
{{- end }}
{{- end }}
