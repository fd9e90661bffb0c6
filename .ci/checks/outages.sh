#!/usr/bin/env bash
# Every simulated trouble against its floor, on five seeds and at other rates and latencies.
set -euo pipefail

cargo test --release -p resilience-tests --test outages -- --include-ignored --nocapture
