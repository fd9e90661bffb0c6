#!/usr/bin/env bash
# Runs the README's example in a crate outside the checkout: first on the packaged crates, then by git.
# The packaged crate must also have the manual in its rustdoc.
set -euo pipefail

root=$PWD
user=$(mktemp -d)
trap 'rm -rf "$user"' EXIT

cargo package --allow-dirty --locked -p resilience-grammar -p resilience-macros -p resilience-marker -p resilience-core
for crate in target/package/resilience-{core,grammar,macros,marker}-*.crate; do
    name=$(basename "$crate")
    mkdir "$user/${name%-*}"
    tar -xzf "$crate" -C "$user/${name%-*}" --strip-components=1
done

first_block() {
    awk -v fence="\`\`\`$1" 'inside && /^```/ { exit } inside; index($0, fence) == 1 { inside = 1 }' README.md
}

# Takes what stands for the README's `git = "…"`, and lines to add to the manifest.
run_example() {
    mkdir -p "$user/app/src"
    first_block rust >"$user/app/src/main.rs"
    {
        printf '[package]\nname = "app"\nedition = "2024"\n\n'
        first_block toml | sed "s|git = \"[^\"]*\"|$1|"
        printf '%b' "${2:-}"
    } >"$user/app/Cargo.toml"
    rm -f "$user/app/Cargo.lock"
    (cd "$user/app" && cargo run --quiet --target-dir "$root/target/package-user") | tee "$user/output"
    grep -q 'the breaker refused [1-9]' "$user/output"
}

run_example 'path = "../resilience-core"' '[patch.crates-io]\nresilience-grammar = { path = "../resilience-grammar" }\nresilience-macros = { path = "../resilience-macros" }\nresilience-marker = { path = "../resilience-marker" }\n'
(cd "$user/app" && RUSTDOCFLAGS="-D warnings" cargo doc --quiet --no-deps -p resilience-core --target-dir "$root/target/package-user")
grep -q 'Protect one call' target/package-user/doc/resilience_core/guide/getting_started/index.html
run_example "git = \"file://$root\""
