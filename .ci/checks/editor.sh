#!/usr/bin/env bash
# Has a real rust-analyzer complete the attributes' arguments, and the bodies under them.
set -euo pipefail

.ci/install python3 rust-web-analyzer rust-web-src

crate=target/editor
mkdir -p "$crate/src"
touch "$crate/src/lib.rs"
cp Cargo.lock "$crate"
cat >"$crate/Cargo.toml" <<'TOML'
[package]
name = "editor"
edition = "2024"

[dependencies]
resilience-core = { path = "../../resilience-core" }

[workspace]
TOML

# rustup's `rust-analyzer`, which may come first in PATH, is only a proxy.
RUST_SRC_PATH=$(dpkg --listfiles rust-web-src | sed -n '\|^/usr/src/rustc-[^/]*/library$|p') \
    timeout 600 python3 tests/editor/complete.py /usr/bin/rust-analyzer "$crate"
