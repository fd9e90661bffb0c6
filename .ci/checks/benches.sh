#!/usr/bin/env bash
# The benchmarks are outside the workspace. They must build; their figures decide nothing here.
set -euo pipefail

cd benches
cargo fmt --check
cargo clippy --all-targets --all-features --locked -- -D warnings
