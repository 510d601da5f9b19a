# Tidemark as a native sidecar (Kubernetes 1.29 or later): it is ready before the application starts, and stops after it.
# First: kubectl create secret generic shop-database --from-file=password
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-tidemark
data:
  tidemark.yaml: |
    source: postgres://app@db-primary:5432/shop
    password_file: /secrets/database/password
    # A headless Service: each of its addresses is a Replica.
    replicas: [db-replicas]
    # Only this pod can connect, by loopback or by the socket in /run/tidemark.
    listen: [127.0.0.1:6432, /run/tidemark]
    # The kubelet and Prometheus come from outside the pod.
    http: 0.0.0.0:9480
    # Every pod has a pool of its own.
    pool: {replica_connections: 16}
    log: {format: json}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: shop}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shop}
    spec:
      # The application and Tidemark share this time, in that order.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: tidemark
          image: tidemark:0.1.0
          restartPolicy: Always
          args: [run]
          env:
            - {name: TIDEMARK_CONFIG, value: /etc/tidemark/tidemark.yaml}
          ports:
            - {name: tidemark-http, containerPort: 9480}
          startupProbe:
            httpGet: {path: /readyz, port: 9480}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /livez, port: 9480}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tidemark-config, mountPath: /etc/tidemark, readOnly: true}
            - {name: database, mountPath: /secrets/database, readOnly: true}
            - {name: tidemark-socket, mountPath: /run/tidemark}
      containers:
        - name: shop
          image: shop:1.0.0 # your application
          env:
            - {name: PGHOST, value: /run/tidemark} # or 127.0.0.1
            - {name: PGPORT, value: "6432"}
            - {name: PGUSER, value: app}
            - {name: PGDATABASE, value: shop}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: shop-database, key: password}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tidemark-socket, mountPath: /run/tidemark}
      volumes:
        - name: tidemark-config
          configMap: {name: shop-tidemark}
        - name: database
          secret: {secretName: shop-database}
        - name: tidemark-socket
          emptyDir: {}
