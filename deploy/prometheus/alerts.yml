# One job is the replicas of one `name`. docs/operations.md is the runbook.
groups:
  - name: panemine
    rules:
      - alert: PanemineIncident
        # For the `causes` schedules whose id starts with "incident": see deploy/incidents.toml.
        # While a firing name is missing from the result, a new name waits, since it is likely the
        # same incident in other words. So one incident is one alert.
        expr: |
          max by (job, schedule, pattern) (
            panemine_cause_rate{schedule=~"incident.*"} > 2 * panemine_cause_expected_rate
            and panemine_cause_baskets >= 10
          )
          unless on (job, schedule, pattern) (
            (
              panemine_cause_rate
              unless on (job, schedule, pattern) ALERTS{alertname="PanemineIncident", alertstate="firing"}
            )
            and on (job, schedule) (
              ALERTS{alertname="PanemineIncident", alertstate="firing"}
              unless on (job, schedule, pattern) panemine_cause_rate
            )
          )
        for: 2m
        keep_firing_for: 6m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }}: {{ $labels.pattern }}: {{ $value | humanizePercentage }} of these fail ({{ $labels.schedule }})."
          runbook: docs/operations.md#panemineincident

      - alert: PanemineNoOwner
        # The look back keeps it firing when every replica is gone, and its series with it.
        expr: |
          max by (job) (max_over_time(panemine_shards_expected[1d]))
          unless
          sum by (job) (panemine_shards) >= clamp_min(max by (job) (panemine_shards_expected), 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }}: a shard has no owner, so nothing is mined for it."
          runbook: docs/operations.md#paneminenoowner

      - alert: PanemineInputStopped
        # The look back outlasts a restart. With lag, or with no owner, other alerts say more.
        expr: |
          time() - max by (job) (max_over_time(panemine_last_record_timestamp_seconds[1d]) > 0) > 900
          and
          sum by (job) (panemine_lag) == 0
          and
          sum by (job) (panemine_shards) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: no record has arrived for {{ $value | humanizeDuration }}."
          runbook: docs/operations.md#panemineinputstopped

      - alert: PanemineLagGrowing
        # Comparing the least lag of two spans ignores bursts, and a backlog that is draining.
        expr: |
          min_over_time(sum by (job) (panemine_lag)[5m:15s]) > 10000
          and
          min_over_time(sum by (job) (panemine_lag)[5m:15s])
            > min_over_time(sum by (job) (panemine_lag)[5m:15s] offset 5m)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: over {{ $value | humanize }} records behind, and falling further back."
          runbook: docs/operations.md#paneminelaggrowing

      - alert: PanemineScheduleBehind
        expr: max by (job) (panemine_schedule_delay_seconds) > 60
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: a due window has waited {{ $value | humanizeDuration }} to be mined."
          runbook: docs/operations.md#panemineschedulebehind

      - alert: PanemineResultsStale
        # A worker with no schedule, or with no input, owes no result.
        expr: |
          sum by (job) (increase(panemine_results_total{trigger="schedule"}[15m])) == 0
          and
          max by (job) (panemine_schedules) > 0
          and
          (
            sum by (job) (increase(panemine_baskets_total[5m])) > 0
            or
            min_over_time(sum by (job) (panemine_lag)[5m:15s]) > 0
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: input is arriving, but no schedule has published for 25 minutes."
          runbook: docs/operations.md#panemineresultsstale

      - alert: PanemineDeadLetters
        expr: sum by (job, reason) (increase(panemine_dead_letters_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: records are going to the dead-letter topic as {{ $labels.reason }}."
          runbook: docs/operations.md#paneminedeadletters

      - alert: PanemineQueriesFailing
        # Any failure of a schedule matters. One mistyped request doesn't.
        expr: |
          sum by (job, trigger) (increase(panemine_results_total{trigger="schedule", status="error"}[10m])) > 0
          or
          sum by (job, trigger) (increase(panemine_results_total{trigger="request", status="error"}[10m]))
            > clamp_min(sum by (job, trigger) (increase(panemine_results_total{trigger="request", status="ok"}[10m])), 5)
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: {{ $labels.trigger }} queries are failing."
          runbook: docs/operations.md#paneminequeriesfailing

      - alert: PanemineWindowFull
        expr: max by (job) (panemine_window_full) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }}: the windows are over the memory limit."
          runbook: docs/operations.md#paneminewindowfull
