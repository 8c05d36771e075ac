{{- $gvc := .Values.gvc.name | default .Values.global.cpln.gvc }}
{{- if not (regexMatch "^[0-9]+[mh]$" .Values.interval) }}
{{- fail "interval must be in minutes or hours" }}
{{- end }}
kind: workload
name: {{ .Release.Name }}-notes
tags:
  team: chart
  cpln/checksum: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum | quote }}
  {{- range $name, $value := .Values.labels }}
  {{ $name }}: {{ $value | quote }}
  {{- end }}
spec:
  type: stateful
  identityLink: //identity/{{ .Release.Name }}-notes
  containers:
    - name: notes
      image: {{ .Values.image }}
      env:
        - {name: GREETING, value: {{ .Values.greeting | b64enc | quote }}}
        - {name: INTERVAL, value: {{ .Values.interval }}}
        - {name: PLACE, value: "{{ .Values.cpln.org }} {{ .Values.globals.cpln.gvc }}"}
        - {name: PASSWORD, value: "cpln://secret/{{ .Release.Name }}-login.password"}
        {{- with .Values.auth.licenceSecretName }}
        - {name: LICENCE, value: "cpln://secret/{{ . }}.key"}
        {{- end }}
        {{- if .Values.debug }}
        - {name: DEBUG, value: "1"}
        {{- end }}
      {{- if .Values.storage.enabled }}
      volumes: [{path: /data, uri: "cpln://volumeset/{{ .Release.Name }}-data"}]
      {{- end }}
  defaultOptions:
    capacityAI: false
    autoscaling: {metric: disabled, minScale: {{ .Values.replicas }}, maxScale: {{ .Values.replicas }}}
---
kind: identity
name: {{ .Release.Name }}-notes
---
kind: policy
name: {{ .Release.Name }}-notes
targetKind: secret
targetLinks:
  - //secret/{{ .Release.Name }}-login
  {{- with .Values.auth.licenceSecretName }}
  - //secret/{{ . }}
  {{- end }}
bindings:
  - permissions: [reveal]
    principalLinks: [//gvc/{{ $gvc }}/identity/{{ .Release.Name }}-notes]
{{- if .Values.storage.enabled }}
---
kind: volumeset
name: {{ .Release.Name }}-data
{{- if .Values.storage.keep }}
tags: {helm.sh/resource-policy: keep}
{{- end }}
spec: {initialCapacity: 10, performanceClass: general-purpose-ssd}
{{- end }}
{{- with .Values.gvc.name }}
---
kind: gvc
name: {{ . }}
spec: {staticPlacement: {locationLinks: [//location/aws-eu-central-1]}}
{{- end }}
