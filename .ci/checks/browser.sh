#!/usr/bin/env bash
# Drives the status page in Chromium.
set -euo pipefail

.ci/install chromium chromium-driver redis-server

# Chromium will not start as root with its sandbox on.
if [[ $EUID -eq 0 ]]; then
    export CHROMIUM_FLAGS="${CHROMIUM_FLAGS:-} --no-sandbox"
fi
cargo test --workspace --test admin browser:: -- --ignored --test-threads 1
