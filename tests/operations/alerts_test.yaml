# For `promtool test rules`. Each alert is quiet at minute 19, and fires by minute 38 on trouble that starts after 20.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="tidemark", instance="a"}', values: 1x20 0x20}
      - {series: 'up{job="other", instance="b"}', values: 0x40}
    alert_rule_test:
      - {alertname: TidemarkDown, eval_time: 19m}
      - alertname: TidemarkDown
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, instance: a, severity: critical}
            exp_annotations: {summary: "a does not answer scrapes."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_server_is_source{job="tidemark", instance="a", server="db1"}', values: 1x20 0x20}
      - {series: 'tidemark_server_is_source{job="tidemark", instance="a", server="db2"}', values: 0x40}
    alert_rule_test:
      - {alertname: TidemarkNoSource, eval_time: 19m}
      - alertname: TidemarkNoSource
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, instance: a, severity: critical}
            exp_annotations: {summary: "a finds no writable server, or two. Run tidemark check."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_errors_total{job="tidemark", sqlstate="TM002"}', values: 0x30 1x10}
      - {series: 'tidemark_errors_total{job="tidemark", sqlstate="TM003"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: TidemarkWritesLost, eval_time: 19m}
      - alertname: TidemarkWritesLost
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: critical}
            exp_annotations: {summary: "A failover lost writes that clients had seen."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_errors_total{job="tidemark", sqlstate="TM001"}', values: 0x15 1x4 60+60x20}
    alert_rule_test:
      - {alertname: TidemarkReadsFailing, eval_time: 19m}
      - alertname: TidemarkReadsFailing
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: critical}
            exp_annotations: {summary: "Reads fail because no server shows their floor in time."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_replica_serving{job="tidemark", instance="a", server="db1"}', values: 0x40}
      - {series: 'tidemark_server_is_source{job="tidemark", instance="a", server="db1"}', values: 1x40}
      - {series: 'tidemark_replica_serving{job="tidemark", instance="a", server="db2"}', values: 1x20 0x20}
      - {series: 'tidemark_server_is_source{job="tidemark", instance="a", server="db2"}', values: 0x40}
    alert_rule_test:
      - {alertname: TidemarkReplicaOutOfService, eval_time: 19m}
      - alertname: TidemarkReplicaOutOfService
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, server: db2, severity: warning}
            exp_annotations: {summary: "db2 serves no reads. tidemark status says why."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_replica_lag_seconds{job="tidemark", instance="a", server="db2"}', values: 0.5x20 3x20}
    alert_rule_test:
      - {alertname: TidemarkReplicaLagging, eval_time: 19m}
      - alertname: TidemarkReplicaLagging
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, server: db2, severity: warning}
            exp_annotations: {summary: "db2 is more than a second behind the Source."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_statements_total{job="tidemark", role="source", reason="write"}', values: 0+900x40}
      - {series: 'tidemark_statements_total{job="tidemark", role="replica", reason="plain_read"}', values: 0+10x40}
      - {series: 'tidemark_statements_total{job="tidemark", role="source", reason="lag"}', values: 0x20 60+60x20}
    alert_rule_test:
      - {alertname: TidemarkReadsNotMoving, eval_time: 19m}
      - alertname: TidemarkReadsNotMoving
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: warning}
            exp_annotations: {summary: "Most reads that could run on Replicas fall back to the Source."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_session_store_failures_total{job="tidemark", instance="a"}', values: 0x20 60+60x20}
    alert_rule_test:
      - {alertname: TidemarkSessionStoreFailing, eval_time: 19m}
      - alertname: TidemarkSessionStoreFailing
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: warning}
            exp_annotations: {summary: "The session store fails, so named sessions are slower."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_config_reloads_total{job="tidemark", instance="a", result="refused"}', values: 0x20 1x20}
      - {series: 'tidemark_config_reloads_total{job="tidemark", instance="a", result="ok"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: TidemarkReloadRefused, eval_time: 19m}
      - alertname: TidemarkReloadRefused
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, instance: a, result: refused, severity: warning}
            exp_annotations: {summary: "a refused new settings, and would not start with them. See its log."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_outbox_leader{job="tidemark", instance="a"}', values: 1x20 0x20}
      - {series: 'tidemark_outbox_leader{job="tidemark", instance="b"}', values: 0x40}
    alert_rule_test:
      - {alertname: TidemarkOutboxNoLeader, eval_time: 19m}
      - alertname: TidemarkOutboxNoLeader
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: critical}
            exp_annotations: {summary: "No relay publishes the outbox."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_outbox_kafka_stalled{job="tidemark", instance="a"}', values: 0x20 1x20}
    alert_rule_test:
      - {alertname: TidemarkOutboxKafkaStalled, eval_time: 19m}
      - alertname: TidemarkOutboxKafkaStalled
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: critical}
            exp_annotations: {summary: "Kafka leaves events unanswered."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_outbox_oldest_event_age_seconds{job="tidemark", instance="a"}', values: 0x20 60+60x20}
    alert_rule_test:
      - {alertname: TidemarkOutboxBehind, eval_time: 19m}
      - alertname: TidemarkOutboxBehind
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: warning}
            exp_annotations: {summary: "An event has waited more than five minutes to be published."}
  - interval: 1m
    input_series:
      - {series: 'tidemark_outbox_failed_events{job="tidemark", instance="a"}', values: 0x20 1x20}
    alert_rule_test:
      - {alertname: TidemarkOutboxEventsFailed, eval_time: 19m}
      - alertname: TidemarkOutboxEventsFailed
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: tidemark, severity: warning}
            exp_annotations: {summary: "Events have failed, and hold up their keys. Run tidemark relay --list-failed."}
