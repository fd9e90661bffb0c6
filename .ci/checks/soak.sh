#!/usr/bin/env bash
# The long forms of the evidence in docs/correctness.md. `cargo test` runs the short ones.
set -euo pipefail

# Under thread churn glibc's arenas keep growing around a flat heap, which would look like a leak.
MALLOC_ARENA_MAX=1 cargo test --release -p resilience-tests --test soak -- --ignored --nocapture
LOOM_MAX_PREEMPTIONS=3 cargo test --release -p resilience-tests --test loom
CASES=5000 cargo test --release -p resilience-tests --test properties
.ci/install redis-server
CASES=3 cargo test --release -p resilience-core --features fleet --lib fleet -- --include-ignored
