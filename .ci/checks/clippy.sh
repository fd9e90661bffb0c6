#!/usr/bin/env bash
# Clippy has nothing to say about the workspace.
set -euo pipefail

cargo clippy --workspace --all-targets --features resilience-examples/fleet --locked -- -D warnings
