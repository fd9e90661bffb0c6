#!/usr/bin/env bash
# Builds the published crates with the oldest version of each dependency that their manifests allow.
set -euo pipefail

root=$PWD
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT

# Without the examples and the tests, whose dependencies would raise the versions.
cp -r resilience-* README.md "$copy"
sed '/^\[package\]/,$d; /"tests/d' Cargo.toml >"$copy/Cargo.toml"
cd "$copy"

# Only this step needs an unstable flag. It fails if another dependency rules out a bound.
RUSTC_BOOTSTRAP=1 cargo generate-lockfile -Z direct-minimal-versions
for features in --no-default-features --all-features; do
    cargo check --locked -p resilience-core "$features" --target-dir "$root/target/oldest-versions"
done
