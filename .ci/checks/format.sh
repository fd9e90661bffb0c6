#!/usr/bin/env bash
# The code is as rustfmt writes it.
set -euo pipefail

cargo fmt --all --check
