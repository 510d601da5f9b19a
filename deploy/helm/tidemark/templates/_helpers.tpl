{{/* Short enough to take the suffix -relay. */}}
{{- define "tidemark.name" -}}
{{- contains "tidemark" .Release.Name | ternary .Release.Name (printf "%s-tidemark" .Release.Name) | trunc 57 | trimSuffix "-" -}}
{{- end }}

{{- define "tidemark.selector" -}}
app.kubernetes.io/name: tidemark
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tidemark.labels" -}}
{{ include "tidemark.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The port that the database's clients use by default. */}}
{{- define "tidemark.port" -}}
{{- hasPrefix "postgres" .Values.source | ternary 5432 3306 -}}
{{- end }}

{{- define "tidemark.config" -}}
{{- $store := dig "sessions" "store" (get .Values.config "sessions.store") .Values.config -}}
{{- if eq (lower (toString $store)) "memory" -}}
{{- fail "config.sessions.store: memory is for a single proxy, and a Deployment runs several, if only during a roll-out; use redis://" -}}
{{- end -}}
source: {{ .Values.source | quote }}
password_file: {{ printf "/etc/tidemark-password/%s" .Values.passwordSecret.key | quote }}
replicas: {{ toJson .Values.replicas }}
listen: 0.0.0.0:{{ include "tidemark.port" . }}
http: 0.0.0.0:9480
shutdown:
  delay: {{ .Values.shutdown.delaySeconds }}s
  timeout: {{ .Values.shutdown.timeoutSeconds }}s
{{- with .Values.config }}
{{ toYaml . }}
{{- end }}
{{- end }}
