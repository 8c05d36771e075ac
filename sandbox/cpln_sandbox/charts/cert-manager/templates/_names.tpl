{{- define "name" -}}
{{- $own := contains "cert-manager" .Release.Name | ternary .Release.Name (print .Release.Name "-cert-manager") -}}
{{- .Values.fullnameOverride | default $own -}}
{{- end -}}
