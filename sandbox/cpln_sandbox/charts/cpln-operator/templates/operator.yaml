{{- /* A trap of the real chart: it holds its own namespace, so `--create-namespace` collides with it. */}}
apiVersion: v1
kind: Namespace
metadata:
  name: controlplane
  labels: {skip-webhook: "true"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: controlplane, name: operator}
spec:
  replicas: 1
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      labels: {app: operator}
    spec:
      serviceAccountName: operator
      volumes:
        - {name: tls-certs, secret: {secretName: webhook-cert}}
      containers:
        - name: operator
          image: {{ quote .Values.image }}
          ports:
            - {name: https, containerPort: 9443}
          volumeMounts:
            - {name: tls-certs, readOnly: true, mountPath: {{ quote .Values.env.TLS_CERT_DIR }}}
          env:
            {{- range $name, $setting := .Values.env }}
            - {name: {{ quote $name }}, value: {{ quote $setting }}}
            {{- end }}
