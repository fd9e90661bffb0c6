#!/usr/bin/env bash
# Every test that needs no other program.
set -euo pipefail

# Cargo does not find the suites by itself, so one that no manifest lists would never run.
targets=$(cargo metadata --no-deps --format-version 1)
for suite in tests/*.rs tests/*/main.rs; do
    if [[ $targets != *"/$suite\""* ]]; then
        echo "tests: add $suite to tests/Cargo.toml, or make it a member of the workspace" >&2
        exit 1
    fi
done

# A later check that says `--workspace` reuses this build. With `-p` it would get other features.
cargo test --workspace
