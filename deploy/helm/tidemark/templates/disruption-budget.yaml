{{- if .Values.disruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "tidemark.name" . }}
  labels: {{- include "tidemark.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "tidemark.selector" . | nindent 6 }}
      app.kubernetes.io/component: proxy
{{- end }}
