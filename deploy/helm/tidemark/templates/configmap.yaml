apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tidemark.name" . }}
  labels: {{- include "tidemark.labels" . | nindent 4 }}
data:
  tidemark.yaml: |
    {{- include "tidemark.config" . | nindent 4 }}
