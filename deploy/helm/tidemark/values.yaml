# Required. The writable server, without the password: postgres://app@db-primary:5432/shop, or mysql://...
source: ""
# Required. An existing Secret with the password of that user. A change is picked up without a restart.
passwordSecret:
  name: ""
  key: password
# Hosts or host:port. A headless Service counts as one Replica for each of its addresses.
replicas: []

# Any other keys of Tidemark's configuration, such as reads, users or tls.
config:
  log:
    format: json
# Existing Secrets for `config` to name. Each is mounted at /secrets/NAME.
secrets: []
# Variables for ${NAME} in `config`, as in a container's `env`.
env: []

image:
  repository: tidemark
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Pods of the proxy.
podCount: 2
resources:
  requests: {cpu: 500m, memory: 128Mi}
  limits: {memory: 512Mi}
shutdown:
  # A stopping pod serves on for this long, until the Service no longer sends it new clients.
  delaySeconds: 5
  # Then open transactions have this long.
  timeoutSeconds: 25

service:
  type: ClusterIP
  port: 0 # 5432 or 3306, by the scheme of `source`
  annotations: {}

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Needs the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}

# Publishes the outbox to Kafka, as `config.outbox` says. One pod publishes, and the others stand by.
relay:
  enabled: false
  podCount: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}

podAnnotations: {}
# On OpenShift, set runAsUser to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
affinity: {}
