#!/usr/bin/env bash
# Every test that needs no other program.
set -euo pipefail

cargo test --workspace
