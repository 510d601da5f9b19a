{{- $components := dict "proxy" .Values }}
{{- if .Values.relay.enabled }}{{ $_ := set $components "relay" .Values.relay }}{{ end }}
{{- range $component, $own := $components }}
{{- $proxy := eq $component "proxy" }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tidemark.name" . }}{{ if not $proxy }}-relay{{ end }}
  labels: {{- include "tidemark.labels" . | nindent 4 }}
spec:
  replicas: {{ $own.podCount }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "tidemark.selector" . | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels: {{- include "tidemark.labels" . | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
      annotations:
        checksum/config: {{ include "tidemark.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdown.delaySeconds .Values.shutdown.timeoutSeconds 5 }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tidemark.selector" . | nindent 14 }}
              app.kubernetes.io/component: {{ $component }}
      containers:
        - name: tidemark
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [{{ $proxy | ternary "run" "relay" }}]
          env:
            - {name: TIDEMARK_CONFIG, value: /etc/tidemark/tidemark.yaml}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: http, containerPort: 9480}
            {{- if $proxy }}
            - {name: database, containerPort: {{ include "tidemark.port" . }}}
            {{- end }}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tidemark, readOnly: true}
            - {name: password, mountPath: /etc/tidemark-password, readOnly: true}
            {{- range $index, $name := .Values.secrets }}
            - {name: secret-{{ $index }}, mountPath: {{ printf "/secrets/%s" $name | quote }}, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "tidemark.name" . }}}
        - name: password
          secret: {secretName: {{ .Values.passwordSecret.name | quote }}}
        {{- range $index, $name := .Values.secrets }}
        - name: secret-{{ $index }}
          secret: {secretName: {{ $name | quote }}}
        {{- end }}
{{- end }}
{{- end }}
