#!/usr/bin/env bash
# Each feature builds alone, has its released paths, and brings in only the crates that it needs.
set -euo pipefail

features=$(sed -n '/^\[features\]/,/^\[dependencies\]/s/^\([a-z-]*\) = .*/\1/p' resilience-core/Cargo.toml)
for feature in "" $features tower,axum tower,http tower,reqwest tower,tonic; do
    echo "-- features: $feature"
    RUSTFLAGS="-D warnings" cargo check -p resilience-api-tests --no-default-features --features "$feature" \
        --target-dir target/features
done

# An example in the rustdoc needs only the feature that it documents. These builds are each used once, so
# they keep nothing for a debugger or a later build.
for feature in "" $features; do
    echo "-- doctests: $feature"
    CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false \
        cargo test --quiet --doc -p resilience-core --features "$feature" --target-dir target/features
done

# Only the feature `reqwest` builds that crate.
tree=$(cargo tree --locked -p resilience-core --features axum,http,tonic,tower --edges normal)
if grep reqwest <<<"$tree"; then exit 1; fi

# The default members are the examples and the tests of the policies. They must stay quick to build.
tree=$(cargo tree --locked --prefix none)
if grep -E '^(opentelemetry|redis|tonic) ' <<<"$tree"; then exit 1; fi
