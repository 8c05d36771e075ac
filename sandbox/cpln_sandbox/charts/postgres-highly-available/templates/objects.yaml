{{- $name := .Release.Name }}
{{- $login := .Values.config.credentialsSecretName }}
{{- range list "etcd-startup" "patroni-startup" "postgres-proxy-startup" "wal-g-backup-script" }}
---
kind: secret
name: {{ $name }}-{{ . }}
type: opaque
data: {encoding: plain, payload: "echo This is a stand-in."}
{{- end }}
{{- $scripts := dict "etcd" (list "etcd") "postgres-ha" (list "patroni" "postgres-proxy") }}
{{- range $part, $revealed := $scripts }}
---
kind: identity
name: {{ $name }}-{{ $part }}-identity
---
kind: policy
name: {{ $name }}-{{ $part }}-policy
targetKind: secret
targetLinks:
  {{- range $revealed }}
  - //secret/{{ $name }}-{{ . }}-startup
  {{- end }}
  {{- if ne $part "etcd" }}
  - //secret/{{ $login }}
  {{- end }}
bindings:
  - permissions: [reveal]
    principalLinks: [//gvc/{{ $.Values.global.cpln.gvc }}/identity/{{ $name }}-{{ $part }}-identity]
---
kind: volumeset
name: {{ $name }}-{{ $part }}-vs
spec:
  initialCapacity: {{ ternary 10 $.Values.volumeset.capacity (eq $part "etcd") }}
  performanceClass: general-purpose-ssd
  fileSystemType: ext4
{{- end }}
---
kind: workload
name: {{ $name }}-etcd
spec:
  type: stateful
  identityLink: //identity/{{ $name }}-etcd-identity
  containers:
    - name: etcd
      image: controlplanecorporation/etcd:0.1
      cpu: 500m
      memory: 512Mi
      ports: [{number: 2379, protocol: tcp}, {number: 2380, protocol: tcp}]
      volumes:
        - {path: /var/lib/etcd, uri: "cpln://volumeset/{{ $name }}-etcd-vs"}
        - {path: /etcd/start.sh, uri: "cpln://secret/{{ $name }}-etcd-startup"}
  defaultOptions: {capacityAI: false, autoscaling: {metric: disabled, minScale: 3, maxScale: 3}}
  firewallConfig: {internal: {inboundAllowType: same-gvc}}
---
kind: workload
name: {{ $name }}-postgres-ha
spec:
  type: stateful
  identityLink: //identity/{{ $name }}-postgres-ha-identity
  containers:
    - name: patroni-postgres
      image: controlplanecorporation/patroni-postgres:0.7
      cpu: "1"
      memory: 2Gi
      ports: [{number: 8008, protocol: tcp}, {number: 5432, protocol: tcp}]
      readinessProbe: {tcpSocket: {port: 5432}}
      env:
        {{- range $variable, $key := dict "APP_DATABASE" "database" "PGPASSWORD" "password" "PGUSER" "username" }}
        - {name: {{ $variable }}, value: "cpln://secret/{{ $login }}.{{ $key }}"}
        {{- end }}
      volumes:
        - {path: /var/lib/postgresql/data, uri: "cpln://volumeset/{{ $name }}-postgres-ha-vs"}
        - {path: /patroni/start.sh, uri: "cpln://secret/{{ $name }}-postgres-proxy-startup.payload"}
  defaultOptions:
    capacityAI: false
    autoscaling: {metric: disabled, minScale: {{ .Values.replicas }}, maxScale: {{ .Values.replicas }}}
  firewallConfig: {internal: {inboundAllowType: same-gvc}}
{{- if .Values.proxy.enabled }}
---
kind: workload
name: {{ $name }}-postgres-ha-proxy
spec:
  type: standard
  identityLink: //identity/{{ $name }}-postgres-ha-identity
  containers:
    - name: haproxy
      image: haproxy:2.9
      cpu: 100m
      memory: 128Mi
      ports: [{number: 5432, protocol: tcp}, {number: 8404, protocol: http}, {number: 8405, protocol: http}]
      volumes: [{path: /proxy/start.sh, uri: "cpln://secret/{{ $name }}-patroni-startup.payload"}]
  defaultOptions: {capacityAI: false, autoscaling: {metric: rps, minScale: 2, maxScale: 2}}
  firewallConfig: {internal: {inboundAllowType: same-gvc}}
{{- end }}
