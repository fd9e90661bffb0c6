#!/usr/bin/env bash
# The reference builds without a warning, with no feature and with all.
set -euo pipefail

export RUSTDOCFLAGS="-D warnings"
cargo doc --no-deps -p resilience-core -p resilience-grammar -p resilience-macros -p resilience-marker
cargo doc --no-deps -p resilience-core --all-features
