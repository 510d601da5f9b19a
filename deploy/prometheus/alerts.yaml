# Give the proxies and relays of each database cluster a job of their own, with "tidemark" in its name.
groups:
  - name: tidemark
    rules:
      - alert: TidemarkDown
        expr: up{job=~".*tidemark.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: TidemarkNoSource
        expr: max by (job, instance) (tidemark_server_is_source) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} finds no writable server, or two. Run tidemark check."

      - alert: TidemarkWritesLost
        expr: sum by (job) (increase(tidemark_errors_total{sqlstate="TM002"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A failover lost writes that clients had seen.

      - alert: TidemarkReadsFailing
        expr: sum by (job) (rate(tidemark_errors_total{sqlstate="TM001"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Reads fail because no server shows their floor in time.

      - alert: TidemarkReplicaOutOfService
        expr: count by (job, server) (tidemark_replica_serving == 0 unless tidemark_server_is_source == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.server }} serves no reads. tidemark status says why."

      - alert: TidemarkReplicaLagging
        expr: max by (job, server) (tidemark_replica_lag_seconds) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.server }} is more than a second behind the Source."

      - alert: TidemarkReadsNotMoving
        expr: |
          sum by (job) (rate(tidemark_statements_total{role="source", reason=~"lag|no_replica|replica_refused"}[5m]))
            > sum by (job) (rate(tidemark_statements_total{role="replica"}[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Most reads that could run on Replicas fall back to the Source.

      - alert: TidemarkSessionStoreFailing
        expr: sum by (job) (rate(tidemark_session_store_failures_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The session store fails, so named sessions are slower.

      - alert: TidemarkReloadRefused
        expr: increase(tidemark_config_reloads_total{result="refused"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused new settings, and would not start with them. See its log."

  - name: tidemark-outbox
    rules:
      - alert: TidemarkOutboxNoLeader
        expr: max by (job) (tidemark_outbox_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No relay publishes the outbox.

      - alert: TidemarkOutboxKafkaStalled
        expr: max by (job) (tidemark_outbox_kafka_stalled) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Kafka leaves events unanswered.

      - alert: TidemarkOutboxBehind
        expr: max by (job) (tidemark_outbox_oldest_event_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An event has waited more than five minutes to be published.

      - alert: TidemarkOutboxEventsFailed
        expr: max by (job) (tidemark_outbox_failed_events) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Events have failed, and hold up their keys. Run tidemark relay --list-failed.
