apiVersion: v1
kind: Service
metadata:
  name: {{ include "tidemark.name" . }}
  labels: {{- include "tidemark.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "tidemark.selector" . | nindent 4 }}
    app.kubernetes.io/component: proxy
  ports:
    - name: database
      port: {{ .Values.service.port | default (include "tidemark.port" .) }}
      targetPort: database
