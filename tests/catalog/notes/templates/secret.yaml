{{- if contains " " .Values.auth.password }}
{{- fail (printf "the password %q has a space" .Values.auth.password) }}
{{- end }}
kind: secret
name: {{ .Release.Name }}-login
type: dictionary
data:
  password: {{ .Values.auth.password | quote }}
  encoded: {{ .Values.auth.password | b64enc | quote }}
