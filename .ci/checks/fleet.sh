#!/usr/bin/env bash
# Tests the feature `fleet` against a Redis and a Valkey of its own. Arguments go to the tests.
set -euo pipefail

.ci/install redis-server faketime openssl procps

valkey=$(command -v valkey-server || true)
if [[ -z $valkey ]]; then
    prefix=$(realpath -m "${CARGO_TARGET_DIR:-target}/valkey")
    valkey=$prefix/bin/valkey-server
    if [[ ! -x $valkey ]]; then
        command -v micromamba >/dev/null || {
            echo "fleet: put valkey-server on the path, or micromamba to install it" >&2
            exit 1
        }
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge valkey-server
    fi
fi

cargo clippy --workspace --test fleet --features fleet-tls --locked -- -D warnings

# They run in real time and mostly wait, so a few at once do not disturb each other.
for server in redis-server "$valkey"; do
    "$server" --version
    FLEET_SERVER=$server cargo test --workspace --lib --locked -- --ignored fleet::simulation
    FLEET_SERVER=$server cargo test --workspace --test fleet --features fleet-tls --locked -- \
        --include-ignored --test-threads 4 "$@"
done
