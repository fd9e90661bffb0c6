#!/usr/bin/env bash
# Links a static library into a C program as the README says, and looks for a declaration in a module
# that the program never refers to. A plain link drops it.
set -euo pipefail

root=$PWD
user=$(mktemp -d)
trap 'rm -rf "$user"' EXIT
mkdir -p "$user/src" "$user/queries/src"
cd "$user"

manifest() {
    printf '[package]\nname = "%s"\nedition = "2024"\n\n[dependencies]\n' "$1"
    printf 'resilience-core = { path = "%s/resilience-core" }\n' "$root"
}
manifest queries >queries/Cargo.toml
{ manifest service; printf 'queries = { path = "queries" }\n\n[lib]\ncrate-type = ["staticlib"]\n'; } >Cargo.toml

cat >queries/src/lib.rs <<'RUST'
#[resilience_core::circuit_breaker(name = "db", probes = 7)]
pub async fn never_called() -> std::io::Result<()> { Ok(()) }
RUST
cat >src/lib.rs <<'RUST'
pub use queries;

#[unsafe(no_mangle)]
pub extern "C" fn probes() -> u32 {
    resilience_core::registry().circuit_breaker("db").map_or(0, |db| db.snapshot().settings.probes)
}
RUST
echo 'unsigned probes(void); int main(void) { return probes() != 7; }' >main.c

cargo build --quiet --target-dir "$root/target/package-user"
cc main.c -Wl,--whole-archive "$root/target/package-user/debug/libservice.a" -Wl,--no-whole-archive -lm -o main
./main
