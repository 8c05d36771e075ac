{{- $name := include "name" . }}
{{- range $component, $suffix := dict "controller" "" "cainjector" "-cainjector" "webhook" "-webhook" }}
{{- $app := $suffix | trimPrefix "-" | default "cert-manager" }}
{{- $labels := dict "app" $app "app.kubernetes.io/name" $app "app.kubernetes.io/component" $component "app.kubernetes.io/instance" $.Release.Name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: {{ $.Release.Namespace }}
  name: {{ $name }}{{ $suffix }}
  labels: {{ toJson $labels }}
spec:
  replicas: {{ eq $component "controller" | ternary $.Values.replicaCount 1 }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
    spec:
      containers:
        - name: cert-manager-{{ $component }}
          image: quay.io/jetstack/cert-manager-{{ $component }}:{{ $.Chart.AppVersion }}
          {{- if eq $component "webhook" }}
          args:
            - --secure-port=10250
            - --dynamic-serving-ca-secret-name={{ $name }}-webhook-ca
            - --dynamic-serving-dns-names={{ $name }}-webhook.{{ $.Release.Namespace }}.svc
          ports:
            - {name: https, containerPort: 10250}
          {{- end }}
{{- end }}
{{- if .Values.startupapicheck.enabled }}
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ .Release.Namespace }}
  name: {{ $name }}-startupapicheck
  annotations: {helm.sh/hook: post-install, helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}
spec:
  backoffLimit: 4
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - {name: check, image: "quay.io/jetstack/cert-manager-startupapicheck:{{ .Chart.AppVersion }}"}
{{- end }}
