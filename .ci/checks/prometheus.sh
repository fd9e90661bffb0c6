#!/usr/bin/env bash
# Has a real Prometheus scrape the admin router, and gives the metrics and alert rules to `promtool`.
set -euo pipefail

.ci/install prometheus

cargo test --workspace --test telemetry -- --ignored

# The lint reads only the older text format, so the same collector is encoded in that for it.
page=$(mktemp)
trap 'rm -f "$page"' EXIT

# The test fails if a rule names a metric or a label value that is not on the page which it saves.
SAVE_METRICS_TO=$page cargo test --workspace --test telemetry -- --exact metrics::the_alert_rules_use_only_exported_series
# An empty page would pass `promtool`.
grep '^resilience_circuitbreaker_state{name="payment",state="open"} 1$' "$page"

promtool check metrics <"$page"
promtool check rules --lint-fatal monitoring/alerts.yml
promtool test rules monitoring/alerts.test.yml
