#!/usr/bin/env bash
# Links a static library into a C program. Only a function that is never called says `critical`, so a
# plain link drops that. The program must then stop with a message, and it must work with --whole-archive.
set -euo pipefail

root=$PWD
user=$(mktemp -d)
trap 'rm -rf "$user"' EXIT
mkdir -p "$user/src" "$user/refunds/src"
cd "$user"

manifest() {
    printf '[package]\nname = "%s"\nedition = "2024"\n\n[dependencies]\n' "$1"
    printf 'resilience-core = { path = "%s/resilience-core" }\n' "$root"
}
manifest refunds >refunds/Cargo.toml
{ manifest service; printf 'refunds = { path = "refunds" }\n\n[lib]\ncrate-type = ["staticlib"]\n'; } >Cargo.toml

cat >refunds/src/lib.rs <<'RUST'
#[resilience_core::circuit_breaker(name = "payment", critical)]
pub async fn never_called() -> Result<u32, resilience_core::Unavailable> { Ok(1) }
RUST
cat >src/lib.rs <<'RUST'
use std::task::{Context, Poll, Waker};

pub use refunds;

#[resilience_core::circuit_breaker(name = "payment")]
async fn charge() -> std::io::Result<()> { Err(std::io::Error::other("connection reset")) }

#[resilience_core::fallback(value = ())]
async fn checkout() -> std::io::Result<()> { charge().await }

#[unsafe(no_mangle)]
pub extern "C" fn checkout_fails() -> bool {
    let result = std::pin::pin!(checkout()).poll(&mut Context::from_waker(Waker::noop()));
    matches!(result, Poll::Ready(Err(_)))
}
RUST
echo '_Bool checkout_fails(void); int main(void) { return !checkout_fails(); }' >main.c

# An optimised build has fewer and larger object files, so the linker drops other things from it.
for profile in dev release; do
    cargo build --quiet --profile "$profile" --target-dir "$root/target/package-user"
    library=$root/target/package-user/${profile/dev/debug}/libservice.a

    cc main.c -Wl,--whole-archive "$library" -Wl,--no-whole-archive -lm -o whole
    ./whole

    cc main.c "$library" -lm -o plain
    if ./plain 2>message; then exit 1; fi
    grep -e --whole-archive message
done
