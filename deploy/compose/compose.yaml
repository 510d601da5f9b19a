# A trial on one machine: PostgreSQL with two Replicas, Tidemark, a load, Prometheus and Grafana.
#   export DB_PASSWORD=$(openssl rand -hex 16)
#   docker compose -f deploy/compose/compose.yaml up
# The dashboard is at http://127.0.0.1:3000, and the database at 127.0.0.1:6432 (user app, database shop).
name: tidemark

x-password: &password ${DB_PASSWORD:?set DB_PASSWORD to a password for the trial}

x-postgres: &postgres
  image: postgres:17
  healthcheck:
    test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
    interval: 1s
    retries: 120

x-replica: &replica
  <<: *postgres
  user: postgres
  entrypoint: [bash, /replica.sh]
  environment: {PGPASSWORD: *password}
  volumes: [./replica.sh:/replica.sh:ro]
  depends_on:
    source: {condition: service_healthy}

x-tidemark: &tidemark
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  read_only: true
  cap_drop: [ALL]

services:
  source:
    <<: *postgres
    environment: {POSTGRES_PASSWORD: *password}
    volumes: [./source.sh:/docker-entrypoint-initdb.d/source.sh:ro]
  replica1: *replica
  replica2: *replica

  tidemark:
    <<: *tidemark
    environment:
      TIDEMARK_SOURCE: postgres://app@source/shop
      TIDEMARK_PASSWORD: *password
      TIDEMARK_REPLICAS: replica1,replica2
      TIDEMARK_LISTEN: 0.0.0.0:6432
      TIDEMARK_HTTP: 0.0.0.0:9480
    ports: [127.0.0.1:6432:6432]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, tidemark, status]
      interval: 5s
    depends_on:
      replica1: {condition: service_healthy}
      replica2: {condition: service_healthy}

  load:
    <<: *tidemark
    command: [verify, "postgres://app:$${DB_PASSWORD}@tidemark:6432/shop", --operations=0, --think=20ms]
    environment: {DB_PASSWORD: *password}
    depends_on:
      tidemark: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports: [127.0.0.1:9090:9090]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/tidemark.json
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ../grafana/dashboard.json:/etc/grafana/tidemark.json:ro
    ports: [127.0.0.1:3000:3000]
