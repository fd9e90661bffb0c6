#!/usr/bin/env bash
# Only the feature `reqwest` builds that crate. A program that uses it without the feature still has
# its errors judged, and is told to turn the feature on.
set -euo pipefail

root=$PWD
user=$(mktemp -d)
trap 'rm -rf "$user"' EXIT

tree=$(cargo tree --locked -p resilience-core --features axum,http,tonic,tower --edges normal)
if grep reqwest <<<"$tree"; then exit 1; fi

mkdir "$user/src"
cp Cargo.lock "$user"
cat >"$user/Cargo.toml" <<END
[package]
name = "app"
edition = "2024"

[dependencies]
http = "1"
reqwest = { version = "0.13", default-features = false }
resilience-core = { path = "$root/resilience-core", features = ["http"] }
tracing-subscriber = { version = "0.3", default-features = false, features = ["fmt"] }

[profile.dev]
debug = false
END
cat >"$user/src/main.rs" <<'END'
fn main() {
    tracing_subscriber::fmt().init();
    for status in [404, 404, 429, 503] {
        let response = http::Response::builder().status(status).body("").unwrap();
        let error = reqwest::Response::from(response).error_for_status().unwrap_err();
        assert_eq!(resilience_core::http::is_callers_fault(&error), status == 404);
    }
}
END
(cd "$user" && cargo run --quiet --target-dir "$root/target/package-user") | tee "$user/output"
test "$(grep -c 'turn on the feature `reqwest`' "$user/output")" = 1
