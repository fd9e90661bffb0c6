# promtool test rules monitoring/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a breaker that alternates between open and half-open fires, until it closes
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment", instance="a"}
        values: 0+60x14 0x10
      - series: resilience_circuitbreaker_state{name="payment", instance="a", state="open"}
        values: 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0x10
      - series: resilience_circuitbreaker_open_seconds{name="payment", instance="healthy"}
        values: 0x25
      - series: resilience_circuitbreaker_calls_total{name="payment", instance="healthy", kind="failed"}
        values: 0+1x25
    alert_rule_test:
      - { alertname: CircuitBreakerOpenTooLong, eval_time: 10m }
      - &open
        alertname: CircuitBreakerOpenTooLong
        eval_time: 11m
        exp_alerts:
          - exp_labels: { name: payment, instance: a, severity: critical }
            exp_annotations: { summary: Circuit breaker payment has hardly been closed for ten minutes. }
      - { <<: *open, eval_time: 13m }
      - { alertname: CircuitBreakerOpenTooLong, eval_time: 20m }

  - name: failing trials fire, though every scrape finds the breaker half-open
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment", instance="a"}
        values: 0+60x15
      - series: resilience_circuitbreaker_calls_total{name="payment", instance="a", kind="failed"}
        values: 0+3x15
    alert_rule_test: [*open]

  - name: probes that hang while other calls are refused fire
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment", instance="a"}
        values: 0+60x15
      - series: resilience_circuitbreaker_not_permitted_calls_total{name="payment", instance="a", kind="not_permitted"}
        values: 0+100x15
    alert_rule_test: [*open]

  - name: one failing call in two minutes fires without a gap
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment", instance="a"}
        values: 0+60x16
      - series: resilience_circuitbreaker_calls_total{name="payment", instance="a", kind="failed"}
        values: 1 1 2 2 3 3 4 4 5 5 6 6 7 7 8 8 9
    alert_rule_test:
      - { <<: *open, eval_time: 11m }
      - { <<: *open, eval_time: 12m }
      - { <<: *open, eval_time: 13m }
      - { <<: *open, eval_time: 14m }
      - { <<: *open, eval_time: 15m }

  - name: one failing call in eight minutes fires without a gap
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment", instance="a"}
        values: 0+60x31
      - series: resilience_circuitbreaker_calls_total{name="payment", instance="a", kind="failed"}
        values: 1x7 2x7 3x7 4x7
    alert_rule_test:
      - { <<: *open, eval_time: 11m }
      - { <<: *open, eval_time: 13m }
      - { <<: *open, eval_time: 15m }
      - { <<: *open, eval_time: 16m }
      - { <<: *open, eval_time: 23m }
      - { <<: *open, eval_time: 24m }

  - name: a key that opened once and was never called again is quiet, though other keys see failures
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="hosts"}
        values: 0+60x10 0x5
      - series: resilience_circuitbreaker_calls_total{name="hosts", kind="failed"}
        values: 0+1x16
    alert_rule_test:
      - { alertname: CircuitBreakerOpenTooLong, eval_time: 10m }
      - { alertname: CircuitBreakerOpenTooLong, eval_time: 11m }

  - name: a keyed name keeps firing while another key opens for a moment
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment", instance="a"}
        values: 0+60x11 20 780
      - series: resilience_circuitbreaker_calls_total{name="payment", instance="a", kind="failed"}
        values: 0+1x13
    alert_rule_test: [{ <<: *open, eval_time: 12m }, { <<: *open, eval_time: 13m }]

  - name: a half-open breaker stops firing when its traffic stops
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment", instance="a"}
        values: 0+60x60
      - series: resilience_circuitbreaker_state{name="payment", instance="a", state="open"}
        values: 1x12 0x47
      - series: resilience_circuitbreaker_state{name="payment", instance="a", state="half_open"}
        values: 0x12 1x47
      - series: resilience_circuitbreaker_calls_total{name="payment", instance="a", kind="failed"}
        values: 0+3x12 36x47
      - series: resilience_circuitbreaker_not_permitted_calls_total{name="payment", instance="a", kind="not_permitted"}
        values: 0+10x12 120x47
    alert_rule_test:
      - *open
      - { alertname: CircuitBreakerOpenTooLong, eval_time: 23m }
      - { alertname: CircuitBreakerOpenTooLong, eval_time: 60m }

  - name: a breaker that is forced open warns after an hour, and does not page
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment"}
        values: 0x60
      - series: resilience_circuitbreaker_state{name="payment", state="forced_open"}
        values: 1x60
      - series: resilience_circuitbreaker_not_permitted_calls_total{name="payment", kind="not_permitted"}
        values: 0+10x60
    alert_rule_test:
      - { alertname: CircuitBreakerOpenTooLong, eval_time: 60m }
      - { alertname: CircuitBreakerLeftForcedOpen, eval_time: 59m }
      - alertname: CircuitBreakerLeftForcedOpen
        eval_time: 60m
        exp_alerts:
          - exp_labels: { name: payment, state: forced_open, severity: warning }
            exp_annotations: { summary: Circuit breaker payment has been forced open for an hour. }

  - name: a bulkhead that keeps refusing or stays full fires, and one burst does not
    interval: 1m
    input_series:
      - series: resilience_bulkhead_calls_total{name="refusing", kind="admitted"}
        values: 0+90x10
      - series: resilience_bulkhead_calls_total{name="refusing", kind="rejected"}
        values: 0+10x10
      - series: resilience_bulkhead_available_concurrent_calls{name="refusing"}
        values: 0 1 0 2 0 1 0 3 0 1 0
      - series: resilience_bulkhead_available_concurrent_calls{name="stuck"}
        values: 0x10
      - series: resilience_bulkhead_calls_total{name="burst", kind="admitted"}
        values: 0+90x10
      - series: resilience_bulkhead_calls_total{name="burst", kind="rejected"}
        values: 0 500x9
      - series: resilience_bulkhead_available_concurrent_calls{name="burst"}
        values: 5 0 5x8
    alert_rule_test:
      - { alertname: BulkheadSaturated, eval_time: 4m }
      - alertname: BulkheadSaturated
        eval_time: 6m
        exp_alerts:
          - exp_labels: { name: refusing, severity: warning }
            exp_annotations: { summary: "Bulkhead refusing is full, or refuses more than 5% of its calls." }
          - exp_labels: { name: stuck, severity: warning }
            exp_annotations: { summary: "Bulkhead stuck is full, or refuses more than 5% of its calls." }

  - name: the forms of a fallback add up, and a small share or no traffic is quiet
    interval: 1m
    input_series:
      - series: resilience_fallback_calls_total{name="price"}
        values: 0+100x15
      - series: resilience_fallback_served_total{name="price", form="stale"}
        values: 0+8x15
      - series: resilience_fallback_served_total{name="price", form="value"}
        values: 0+7x15
      - series: resilience_fallback_calls_total{name="rating"}
        values: 0+100x15
      - series: resilience_fallback_served_total{name="rating", form="fn"}
        values: 0+9x15
      - series: resilience_fallback_calls_total{name="idle"}
        values: 50x15
      - series: resilience_fallback_served_total{name="idle", form="fn"}
        values: 50x15
    alert_rule_test:
      - { alertname: FallbackShareHigh, eval_time: 9m }
      - alertname: FallbackShareHigh
        eval_time: 12m
        exp_alerts:
          - exp_labels: { name: price, severity: warning }
            exp_annotations: { summary: The fallback of price answers 15% of its calls. }

  - name: errors in settings and declarations fire while they stand
    interval: 1m
    input_series:
      - series: resilience_config_error
        values: 1x6 0
      - series: resilience_declaration_errors
        values: 2x6 0
    alert_rule_test:
      - alertname: ResilienceSettingsRejected
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "The latest settings were rejected, and the earlier ones still hold." }
      - alertname: ResilienceDeclarationErrors
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Some functions are declared wrongly, and panic when called." }
      - { alertname: ResilienceSettingsRejected, eval_time: 7m }
      - { alertname: ResilienceDeclarationErrors, eval_time: 7m }

  - name: trips of half a second are quiet, though they recur and scrapes catch them
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment"}
        values: 0 0.3 0 0 0.1 0.4 0 0 0 0.2 0 0.3 0.3 0.1 0 0 0.2 0 0 0.4 0 0.1 0.2 0 0 0.3
      - series: resilience_circuitbreaker_state{name="payment", state="open"}
        values: 0 1 0 0 1 1 0 0 0 1 0 1 1 1 0 0 1 0 0 1 0 1 1 0 0 1
      - series: resilience_circuitbreaker_openings_total{name="payment", cause="errors"}
        values: 0+1x25
      - series: resilience_circuitbreaker_not_permitted_calls_total{name="payment", kind="not_permitted"}
        values: 0+250x25
      - series: resilience_circuitbreaker_calls_total{name="payment", kind="failed"}
        values: 0+500x25
      - series: resilience_fallback_calls_total{name="price"}
        values: 0+30000x25
      - series: resilience_fallback_served_total{name="price", form="stale"}
        values: 0+750x25
    promql_expr_test:
      - { expr: "count_over_time(ALERTS[25m])", eval_time: 25m, exp_samples: [] }

  - name: keys that trip once each are quiet, though they keep their name half-open
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="hosts"}
        values: 30+60x9 330+60x4 330+60x4 330+60x4 330+60x4
      - series: resilience_circuitbreaker_openings_total{name="hosts", cause="errors"}
        values: 1x4 2x4 3x4 4x4 5x4 6x4
      - series: resilience_circuitbreaker_calls_total{name="hosts", kind="failed"}
        values: 0+4x29
    promql_expr_test:
      - { expr: "count_over_time(ALERTS[29m])", eval_time: 29m, exp_samples: [] }

  - name: a process that starts during an outage waits as long as the others
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment"}
        values: 30+60x9
      - series: resilience_circuitbreaker_openings_total{name="payment", cause="errors"}
        values: 40+10x9
      - series: resilience_circuitbreaker_calls_total{name="payment", kind="failed"}
        values: 100+20x9
    promql_expr_test:
      - { expr: "count_over_time(ALERTS[9m])", eval_time: 9m, exp_samples: [] }

  - name: a long outage fires without a gap, though it closes briefly and its age starts again
    interval: 1m
    input_series:
      # Closed for a moment at minute 13, and for long enough to start again at 20, 27, 28 and 35.
      - series: resilience_circuitbreaker_open_seconds{name="payment", instance="a"}
        values: 0+60x12 0 840+60x5 0 40+60x5 0 0 40+60x5 0 40+60x9 0x10
      - series: resilience_circuitbreaker_openings_total{name="payment", instance="a", cause="errors"}
        values: 0+3x45 135x10
      - series: resilience_circuitbreaker_openings_total{name="payment", instance="a", cause="silence"}
        values: 0x56
      - series: resilience_circuitbreaker_not_permitted_calls_total{name="payment", instance="a", kind="not_permitted"}
        values: 0+100x45 4500x10
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS{alertstate="firing"}[34m30s]))
        eval_time: 45m
        exp_samples: [{ labels: "{}", value: 35 }]
    alert_rule_test:
      - *open
      - { alertname: CircuitBreakerOpenTooLong, eval_time: 52m }

  - name: an outage fires, though brief closings keep it from ever being ten minutes old
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="payment", instance="a"}
        values: 0x5 40+60x5 0 40+60x5 0 40+60x5 0 40+60x5
      - series: resilience_circuitbreaker_openings_total{name="payment", instance="a", cause="silence"}
        values: 0x5 5+5x26
    alert_rule_test: [{ <<: *open, eval_time: 21m }, { <<: *open, eval_time: 26m }, { <<: *open, eval_time: 32m }]

  - name: many keys that trip once each are quiet
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_open_seconds{name="hosts"}
        values: 540x30
      - series: resilience_circuitbreaker_open_keys{name="hosts"}
        values: 5x30
      - series: resilience_circuitbreaker_state{name="hosts", state="open"}
        values: 1x30
      - series: resilience_circuitbreaker_openings_total{name="hosts", cause="errors"}
        values: 0+1x30
    promql_expr_test:
      - { expr: "count_over_time(ALERTS[30m])", eval_time: 30m, exp_samples: [] }

  - name: a breaker or a key that cannot open warns, whichever mode holds it, unless that ends in an hour
    interval: 1m
    input_series:
      - series: resilience_circuitbreaker_state{name="payment", state="disabled"}
        values: 1x29 0x40
      - series: resilience_circuitbreaker_state{name="payment", state="metrics_only"}
        values: 0x29 1x40
      - series: resilience_circuitbreaker_state{name="hosts", state="disabled"}
        values: 0x70
      - series: resilience_circuitbreaker_unprotected_keys{name="hosts"}
        values: 2x70
      - series: resilience_circuitbreaker_state{name="for an hour", state="disabled"}
        values: 1x60 0x9
    alert_rule_test:
      - { alertname: CircuitBreakerLeftUnprotected, eval_time: 64m }
      - alertname: CircuitBreakerLeftUnprotected
        eval_time: 65m
        exp_alerts:
          - exp_labels: { name: payment, severity: warning }
            exp_annotations: { summary: "Circuit breaker payment, or a key of it, has been unable to open for over an hour." }
          - exp_labels: { name: hosts, severity: warning }
            exp_annotations: { summary: "Circuit breaker hosts, or a key of it, has been unable to open for over an hour." }

  - name: a replica that stays alone warns, or one that mostly is, and not one that is soon back
    interval: 1m
    input_series:
      - series: resilience_fleet_connected{instance="cut off"}
        values: 1x9 0x9 1x9
      - series: resilience_fleet_connected{instance="flapping"}
        values: 1x9 0 0 0 1 0 0 0 1 0 0 1x9
      - series: resilience_fleet_connected{instance="soon back"}
        values: 1x9 0 0 1x17
    alert_rule_test:
      - { alertname: ResilienceReplicaAlone, eval_time: 14m }
      - alertname: ResilienceReplicaAlone
        eval_time: 17m
        exp_alerts:
          - exp_labels: { instance: cut off, severity: warning }
            exp_annotations: &alone
              summary: This replica is out of touch with its fleet, and shares no outage, rate or control.
          - exp_labels: { instance: flapping, severity: warning }
            exp_annotations: *alone
      - { alertname: ResilienceReplicaAlone, eval_time: 23m }
