# For `promtool test rules`. Each alert fires for one job, and stays quiet for its look-alikes.
rule_files:
  - ../../deploy/prometheus/alerts.yml
evaluation_interval: 1m

tests:
  - name: no owner
    interval: 1m
    input_series:
      - { series: 'panemine_shards{job="well", instance="owner"}', values: 1x60 }
      - { series: 'panemine_shards{job="well", instance="standby"}', values: 0x60 }
      - { series: 'panemine_shards_expected{job="well"}', values: 1x60 }
      - { series: 'panemine_shards{job="handover"}', values: 1x18 0 0 1x40 }
      - { series: 'panemine_shards_expected{job="handover"}', values: 1x60 }
      - { series: 'panemine_shards{job="one-short"}', values: 4x10 3x20 4x30 }
      - { series: 'panemine_shards_expected{job="one-short"}', values: 4x60 }
      - { series: 'panemine_shards{job="gone"}', values: 1x10 stale }
      - { series: 'panemine_shards_expected{job="gone"}', values: 1x10 stale }
      - { series: 'panemine_shards{job="never-connected"}', values: 0x60 }
      - { series: 'panemine_shards_expected{job="never-connected"}', values: 0x60 }
    alert_rule_test:
      - eval_time: 20m
        alertname: PanemineNoOwner
        exp_alerts:
          - exp_labels: { job: one-short, severity: critical }
            exp_annotations:
              summary: "one-short: a shard has no owner, so nothing is mined for it."
              runbook: docs/operations.md#paneminenoowner
          - &gone
            exp_labels: { job: gone, severity: critical }
            exp_annotations:
              summary: "gone: a shard has no owner, so nothing is mined for it."
              runbook: docs/operations.md#paneminenoowner
          - &never-connected
            exp_labels: { job: never-connected, severity: critical }
            exp_annotations:
              summary: "never-connected: a shard has no owner, so nothing is mined for it."
              runbook: docs/operations.md#paneminenoowner
      - eval_time: 55m
        alertname: PanemineNoOwner
        exp_alerts: [*gone, *never-connected]

  - name: growing lag
    interval: 1m
    input_series:
      - { series: 'panemine_lag{job="growing"}', values: 0+10000x30 }
      - { series: 'panemine_lag{job="draining"}', values: 9000000-10000x30 }
      - { series: 'panemine_lag{job="small"}', values: 0+10x30 }
      - { series: 'panemine_lag{job="burst"}', values: 0x26 900000x3 }
    alert_rule_test:
      - { eval_time: 10m, alertname: PanemineLagGrowing }
      - eval_time: 30m
        alertname: PanemineLagGrowing
        exp_alerts:
          - exp_labels: { job: growing, severity: warning }
            exp_annotations:
              summary: "growing: over 250k records behind, and falling further back."
              runbook: docs/operations.md#paneminelaggrowing

  - name: stale results
    interval: 1m
    input_series:
      - { series: 'panemine_results_total{job="well", trigger="schedule"}', values: 0+1x40 }
      - { series: 'panemine_baskets_total{job="well"}', values: 0+100x40 }
      - { series: 'panemine_schedules{job="well"}', values: 1x40 }
      - { series: 'panemine_results_total{job="quiet", trigger="schedule"}', values: 7x40 }
      - { series: 'panemine_baskets_total{job="quiet"}', values: 100x40 }
      - { series: 'panemine_lag{job="quiet"}', values: 0x40 }
      - { series: 'panemine_schedules{job="quiet"}', values: 1x40 }
      - { series: 'panemine_results_total{job="unscheduled", trigger="schedule"}', values: 0x40 }
      - { series: 'panemine_baskets_total{job="unscheduled"}', values: 0+100x40 }
      - { series: 'panemine_schedules{job="unscheduled"}', values: 0x40 }
      - { series: 'panemine_results_total{job="reading", trigger="schedule"}', values: 0+1x5 5x35 }
      - { series: 'panemine_results_total{job="reading", trigger="request"}', values: 0+1x40 }
      - { series: 'panemine_baskets_total{job="reading"}', values: 0+100x40 }
      - { series: 'panemine_schedules{job="reading"}', values: 1x40 }
      - { series: 'panemine_results_total{job="stuck", trigger="schedule"}', values: 0+1x5 5x35 }
      - { series: 'panemine_baskets_total{job="stuck"}', values: 100x40 }
      - { series: 'panemine_lag{job="stuck"}', values: 500x40 }
      - { series: 'panemine_schedules{job="stuck"}', values: 1x40 }
    alert_rule_test:
      - { eval_time: 19m, alertname: PanemineResultsStale }
      - eval_time: 35m
        alertname: PanemineResultsStale
        exp_alerts:
          - exp_labels: { job: reading, severity: warning }
            exp_annotations:
              summary: "reading: input is arriving, but no schedule has published for 25 minutes."
              runbook: docs/operations.md#panemineresultsstale
          - exp_labels: { job: stuck, severity: warning }
            exp_annotations:
              summary: "stuck: input is arriving, but no schedule has published for 25 minutes."
              runbook: docs/operations.md#panemineresultsstale

  - name: dead letters
    interval: 1m
    input_series:
      - { series: 'panemine_dead_letters_total{job="shop", reason="late"}', values: 0x5 1x30 }
      - { series: 'panemine_dead_letters_total{job="shop", reason="future"}', values: 3x5 0x30 }
    alert_rule_test:
      - eval_time: 7m
        alertname: PanemineDeadLetters
        exp_alerts:
          - exp_labels: { job: shop, reason: late, severity: warning }
            exp_annotations:
              summary: "shop: records are going to the dead-letter topic as late."
              runbook: docs/operations.md#paneminedeadletters
      - { eval_time: 20m, alertname: PanemineDeadLetters }

  - name: failing queries
    interval: 1m
    input_series:
      - { series: 'panemine_results_total{job="a", trigger="schedule", status="error"}', values: 0x5 1x5 }
      - { series: 'panemine_results_total{job="typo", trigger="request", status="error"}', values: 0x5 2x5 }
      - { series: 'panemine_results_total{job="typo", trigger="request", status="ok"}', values: 0x10 }
      - { series: 'panemine_results_total{job="busy", trigger="request", status="error"}', values: 0+2x10 }
      - { series: 'panemine_results_total{job="busy", trigger="request", status="ok"}', values: 0+100x10 }
      - { series: 'panemine_results_total{job="b", trigger="request", status="error"}', values: 0+2x10 }
      - { series: 'panemine_results_total{job="b", trigger="request", status="ok"}', values: 0+1x10 }
    alert_rule_test:
      - eval_time: 10m
        alertname: PanemineQueriesFailing
        exp_alerts:
          - exp_labels: { job: a, trigger: schedule, severity: warning }
            exp_annotations:
              summary: "a: schedule queries are failing."
              runbook: docs/operations.md#paneminequeriesfailing
          - exp_labels: { job: b, trigger: request, severity: warning }
            exp_annotations:
              summary: "b: request queries are failing."
              runbook: docs/operations.md#paneminequeriesfailing

  - name: full window
    interval: 1m
    input_series:
      - { series: 'panemine_window_full{job="full"}', values: 0x2 1x8 }
      - { series: 'panemine_window_full{job="blip"}', values: 0x9 1 }
    alert_rule_test:
      - eval_time: 10m
        alertname: PanemineWindowFull
        exp_alerts:
          - exp_labels: { job: full, severity: critical }
            exp_annotations:
              summary: "full: the windows are over the memory limit."
              runbook: docs/operations.md#paneminewindowfull

  - name: stopped input
    interval: 1m
    input_series:
      - { series: 'panemine_last_record_timestamp_seconds{job="well"}', values: 0+60x30 }
      - { series: 'panemine_last_record_timestamp_seconds{job="stopped"}', values: 0+60x5 300x25 }
      - { series: 'panemine_last_record_timestamp_seconds{job="restarted"}', values: 0+60x5 0x25 }
      - { series: 'panemine_last_record_timestamp_seconds{job="paused"}', values: 0+60x5 300x25 }
      - { series: 'panemine_last_record_timestamp_seconds{job="new"}', values: 0x30 }
      - { series: 'panemine_lag{job="well"}', values: 0x30 }
      - { series: 'panemine_lag{job="stopped"}', values: 0x30 }
      - { series: 'panemine_lag{job="restarted"}', values: 0x30 }
      - { series: 'panemine_lag{job="paused"}', values: 500x30 }
      - { series: 'panemine_lag{job="new"}', values: 0x30 }
      - { series: 'panemine_shards{job="well"}', values: 1x30 }
      - { series: 'panemine_shards{job="stopped"}', values: 1x30 }
      - { series: 'panemine_shards{job="restarted"}', values: 1x30 }
      - { series: 'panemine_shards{job="paused"}', values: 1x30 }
      - { series: 'panemine_shards{job="new"}', values: 1x30 }
    alert_rule_test:
      - { eval_time: 20m, alertname: PanemineInputStopped }
      - eval_time: 25m
        alertname: PanemineInputStopped
        exp_alerts:
          - exp_labels: { job: stopped, severity: warning }
            exp_annotations:
              summary: "stopped: no record has arrived for 20m 0s."
              runbook: docs/operations.md#panemineinputstopped
          - exp_labels: { job: restarted, severity: warning }
            exp_annotations:
              summary: "restarted: no record has arrived for 20m 0s."
              runbook: docs/operations.md#panemineinputstopped

  - name: a schedule that is behind
    interval: 1m
    input_series:
      - { series: 'panemine_schedule_delay_seconds{job="slow"}', values: 77x15 }
      - { series: 'panemine_schedule_delay_seconds{job="burst"}', values: 0x10 200x4 }
    alert_rule_test:
      - eval_time: 15m
        alertname: PanemineScheduleBehind
        exp_alerts:
          - exp_labels: { job: slow, severity: warning }
            exp_annotations:
              summary: "slow: a due window has waited 1m 17s to be mined."
              runbook: docs/operations.md#panemineschedulebehind

  - name: incidents
    interval: 1m
    input_series:
      # For four minutes the result words the first incident otherwise. Later a second one joins it.
      - { series: 'panemine_cause_rate{job="j", schedule="incident", pattern="a"}', values: 0.3x4 stale _x3 0.3x12 }
      - { series: 'panemine_cause_expected_rate{job="j", schedule="incident", pattern="a"}', values: 0.01x30 }
      - { series: 'panemine_cause_baskets{job="j", schedule="incident", pattern="a"}', values: 90x30 }
      - { series: 'panemine_cause_rate{job="j", schedule="incident", pattern="a + b"}', values: _x5 0.4x3 stale }
      - { series: 'panemine_cause_expected_rate{job="j", schedule="incident", pattern="a + b"}', values: 0.01x30 }
      - { series: 'panemine_cause_baskets{job="j", schedule="incident", pattern="a + b"}', values: 80x30 }
      - { series: 'panemine_cause_rate{job="j", schedule="incident", pattern="c"}', values: _x12 0.5x9 }
      - { series: 'panemine_cause_expected_rate{job="j", schedule="incident", pattern="c"}', values: 0.01x30 }
      - { series: 'panemine_cause_baskets{job="j", schedule="incident", pattern="c"}', values: 50x30 }
      # Too few, and not a detector.
      - { series: 'panemine_cause_rate{job="j", schedule="incident", pattern="few"}', values: 1x30 }
      - { series: 'panemine_cause_expected_rate{job="j", schedule="incident", pattern="few"}', values: 0.01x30 }
      - { series: 'panemine_cause_baskets{job="j", schedule="incident", pattern="few"}', values: 6x30 }
      - { series: 'panemine_cause_rate{job="j", schedule="trends", pattern="jam"}', values: 0.9x30 }
      - { series: 'panemine_cause_expected_rate{job="j", schedule="trends", pattern="jam"}', values: 0.1x30 }
      - { series: 'panemine_cause_baskets{job="j", schedule="trends", pattern="jam"}', values: 90x30 }
    alert_rule_test:
      - eval_time: 8m
        alertname: PanemineIncident
        exp_alerts:
          - &first
            exp_labels: { job: j, schedule: incident, pattern: a, severity: critical }
            exp_annotations:
              summary: "j: a: 30% of these fail (incident)."
              runbook: docs/operations.md#panemineincident
      - eval_time: 15m
        alertname: PanemineIncident
        exp_alerts:
          - *first
          - exp_labels: { job: j, schedule: incident, pattern: c, severity: critical }
            exp_annotations:
              summary: "j: c: 50% of these fail (incident)."
              runbook: docs/operations.md#panemineincident
