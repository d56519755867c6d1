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
              summary: "full: input is paused at the memory limit."
              runbook: docs/operations.md#paneminewindowfull
