#!/usr/bin/env bash
# Every simulated trouble and overload against its floors, on five seeds. The troubles also run at other rates and latencies.
set -euo pipefail

cargo test --release -p resilience-tests --test outages -- --include-ignored --nocapture
