# Alert rules of resilience-core, for Prometheus 2.42 or later. Add this file to `rule_files`.
groups:
  - name: resilience
    rules:
      # The state gauge would not do: it dips at every trial. The first case asks for recent
      # trouble, since a breaker without traffic stays half-open for ever.
      # The second is an outage whose age starts again whenever lucky probes close the breaker: it
      # keeps opening, and three quarters of the scrapes of a full 15 minutes found it tripped.
      # It leaves out keyed names, whose openings may each be another key's.
      # `for` outlasts a key that opened once, which counts for ten minutes whatever its cooldown.
      # `keep_firing_for` spans the gaps between the calls of light traffic.
      - alert: CircuitBreakerOpenTooLong
        expr: |
          resilience_circuitbreaker_open_seconds >= 600
          and ignoring (state, kind) (
               max_over_time(resilience_circuitbreaker_state{state="open"}[5m]) == 1
            or rate(resilience_circuitbreaker_not_permitted_calls_total[5m]) > 0
            or rate(resilience_circuitbreaker_calls_total{kind="failed"}[5m]) > 0
          )
          or (
                resilience_circuitbreaker_open_seconds > 0
            and resilience_circuitbreaker_open_seconds offset 15m
            and quantile_over_time(0.25, resilience_circuitbreaker_open_seconds[15m]) > 0
            and sum without (cause) (increase(resilience_circuitbreaker_openings_total[15m])) >= 10
            unless resilience_circuitbreaker_open_keys
          )
        for: 1m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: Circuit breaker {{ $labels.name }} has hardly been closed for ten minutes.

      - alert: CircuitBreakerLeftForcedOpen
        expr: resilience_circuitbreaker_state{state="forced_open"} == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Circuit breaker {{ $labels.name }} has been forced open for an hour.

      # `for` outlasts a control of an hour, which ends by itself.
      - alert: CircuitBreakerLeftUnprotected
        expr: |
          sum without (state) (
               resilience_circuitbreaker_state{state="disabled"}
            or resilience_circuitbreaker_state{state="metrics_only"}
            or resilience_circuitbreaker_unprotected_keys
          ) > 0
        for: 65m
        labels:
          severity: warning
        annotations:
          summary: Circuit breaker {{ $labels.name }}, or a key of it, has been unable to open for over an hour.

      # Refusals show the bursts that scrapes miss; the gauge shows a pool whose calls queue or hang.
      - alert: BulkheadSaturated
        expr: |
          sum without (kind) (rate(resilience_bulkhead_calls_total{kind="rejected"}[3m]))
            / sum without (kind) (rate(resilience_bulkhead_calls_total[3m])) > 0.05
          or resilience_bulkhead_available_concurrent_calls == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Bulkhead {{ $labels.name }} is full, or refuses more than 5% of its calls.

      - alert: FallbackShareHigh
        expr: |
          sum without (form) (rate(resilience_fallback_served_total[5m]))
            / rate(resilience_fallback_calls_total[5m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The fallback of {{ $labels.name }} answers {{ $value | humanizePercentage }} of its calls.

      # By the share of the time, so that a connection which keeps breaking fires it too.
      - alert: ResilienceReplicaAlone
        expr: avg_over_time(resilience_fleet_connected[5m]) < 0.5 and resilience_fleet_connected
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: This replica is out of touch with its fleet, and shares no outage, rate or control.

      - alert: ResilienceSettingsRejected
        expr: resilience_config_error == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The latest settings were rejected, and the earlier ones still hold.

      - alert: ResilienceDeclarationErrors
        expr: resilience_declaration_errors > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Some functions are declared wrongly, and panic when called.
