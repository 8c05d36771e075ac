{{- $login := .Values.redis.auth.fromSecret }}
{{- range $part, $port := dict "redis" 6379 "sentinel" 26379 }}
{{- $name := printf "%s-%s" $.Release.Name $part }}
{{- $own := get $.Values $part }}
---
kind: secret
name: {{ $name }}-config
type: opaque
data: {encoding: plain, payload: "# This is a stand-in."}
---
kind: identity
name: {{ $name }}-identity
---
kind: policy
name: {{ $name }}-policy
targetKind: secret
targetLinks:
  - //secret/{{ $name }}-config
  {{- if $login.enabled }}
  - //secret/{{ $login.name }}
  {{- end }}
bindings:
  - permissions: [reveal]
    principalLinks: [//gvc/{{ $.Values.global.cpln.gvc }}/identity/{{ $name }}-identity]
{{- if $own.persistence.enabled }}
---
kind: volumeset
name: {{ $name }}-vs
spec:
  initialCapacity: {{ $own.persistence.volumes.data.initialCapacity }}
  performanceClass: general-purpose-ssd
  fileSystemType: ext4
  snapshots: {schedule: 0 0 * * *}
{{- end }}
---
kind: workload
name: {{ $name }}
spec:
  type: stateful
  identityLink: //identity/{{ $name }}-identity
  containers:
    - name: {{ $part }}
      image: {{ $own.image | quote }}
      cpu: {{ $own.resources.cpu | quote }}
      memory: {{ $own.resources.memory | quote }}
      ports: [{number: {{ $port }}, protocol: tcp}]
      readinessProbe: {tcpSocket: {port: {{ $port }}}}
      {{- if $login.enabled }}
      env: [{name: CUSTOM_REDIS_PASSWORD, value: "cpln://secret/{{ $login.name }}.{{ $login.passwordKey }}"}]
      {{- end }}
      volumes:
        - {path: /config/{{ $part }}.conf, uri: "cpln://secret/{{ $name }}-config"}
        {{- if $own.persistence.enabled }}
        - {path: {{ ternary "/data" "/etc/sentinel" (eq $part "redis") }}, uri: "cpln://volumeset/{{ $name }}-vs"}
        {{- end }}
  defaultOptions:
    capacityAI: false
    autoscaling: {metric: disabled, minScale: {{ $own.replicas }}, maxScale: {{ $own.replicas }}}
  firewallConfig: {internal: {inboundAllowType: same-gvc}}
{{- end }}
