{{- $name := .Release.Name }}
{{- $login := .Values.config.credentialsSecretName }}
kind: identity
name: {{ $name }}-pg-identity
---
kind: policy
name: {{ $name }}-pg-policy
targetKind: secret
targetLinks: [//secret/{{ $login }}]
bindings:
  - permissions: [reveal]
    principalLinks: [//gvc/{{ .Values.global.cpln.gvc }}/identity/{{ $name }}-pg-identity]
---
kind: volumeset
name: {{ $name }}-pg-vs
spec: {initialCapacity: {{ .Values.volumeset.capacity }}, performanceClass: general-purpose-ssd, fileSystemType: ext4}
---
kind: workload
name: {{ $name }}-postgres
spec:
  type: stateful
  identityLink: //identity/{{ $name }}-pg-identity
  containers:
    - name: postgresql
      image: {{ .Values.image | quote }}
      {{- with .Values.resources }}
      cpu: {{ .maxCpu | quote }}
      memory: {{ .maxMemory | quote }}
      minCpu: {{ .minCpu | quote }}
      minMemory: {{ .minMemory | quote }}
      {{- end }}
      ports: [{number: 5432, protocol: tcp}]
      readinessProbe: {tcpSocket: {port: 5432}}
      env:
        {{- range $variable, $key := dict "DB" "database" "PASSWORD" "password" "USER" "username" }}
        - {name: POSTGRES_{{ $variable }}, value: "cpln://secret/{{ $login }}.{{ $key }}"}
        {{- end }}
      volumes: [{path: /var/lib/postgresql/data, uri: "cpln://volumeset/{{ $name }}-pg-vs"}]
  defaultOptions: {capacityAI: false, autoscaling: {metric: disabled, minScale: 1, maxScale: 1}}
  firewallConfig:
    internal: {inboundAllowType: same-gvc}
    external: {outboundAllowCIDR: [0.0.0.0/0]}
