#!/usr/bin/env bash
# Tests the feature `sqlx` against SQLite and a PostgreSQL of its own. Arguments go to `cargo test`.
set -euo pipefail

.ci/install postgresql

cd tests/databases
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/../../target}
cargo fmt --check
cargo clippy --all-targets --locked -- -D warnings

POSTGRES_DIR=$(mktemp -d)
export POSTGRES_DIR
trap 'bash postgres.sh kill || true; rm -rf "$POSTGRES_DIR"' EXIT
bash postgres.sh create

cargo test --locked "$@"
