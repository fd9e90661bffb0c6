#!/usr/bin/env bash
# Runs every example, and fails unless each shows what it says it does.
set -euo pipefail

.ci/install curl redis-server
# First as a reader builds them. Those that need Redis then reuse the build of the tests.
cargo build --examples --locked
cargo build --workspace --example fleet --features resilience-examples/fleet --locked
bin=${CARGO_TARGET_DIR:-target}/debug/examples
out=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server" || true; rm -rf "$out"' EXIT

fail() {
    echo "examples: $*" >&2
    exit 1
}

# shows EXAMPLE TEXT...: it succeeds, and prints each text. The limit only ends one that hangs.
shows() {
    local example=$1 text
    shift
    printf '\n-- %s\n' "$example"
    timeout 600 "$bin/$example" | tee "$out/$example" || fail "$example failed or hung"
    for text in "$@"; do
        grep -qF -- "$text" "$out/$example" || fail "$example did not print: $text"
    done
}

shows bulkhead 'report 3: done after 6s' 'report 4: bulkhead `reports` is full'
shows circuit_breaker 'circuit breaker `inventory` is open' 'of 1000 calls, 20 reached' 'closed     12 in stock'
shows fallback 'last good price:  Ok(399)' 'nothing to serve: Err' 'list price:       Ok(450)'
shows hedge 'of 10000 calls took over 100 ms' 'more attempts, each after 1'
shows keys 'down.example is open' 'up.example is closed'
shows metrics 'resilience_circuitbreaker_state{name="inventory",state="open"} 1'
shows priorities 'ok  with priorities, a search waits' 'ok  the batch job takes at most 1% longer'
shows rate_limit 'message 4: sent after 1s' 'message 5: rate limit `sms` is used up'
shows retry_timeout 'attempt 2 starts at 2.1s' 'only the answer: 1.08'
shows settings 'as written: `search` timed out' 'the nearest is `search`' 'mistake: 3 results'
shows without_macros 'after two failures: open' 'held: false' 'afterwards: true'

# It starts a server of its own, or says how to get one.
unset REDIS_URL
shows fleet '5 replicas have joined' 'the provider got' 'all are open after' 'all are closed after' \
    'all are forced open after' 'closes all after'
messages=$(sed -n 's/.*the provider got .* = //p' "$out/fleet")
((messages >= 100 && messages <= 400)) || fail "the fleet sent $messages of 1000 messages"
advice=$(PATH=$out "$bin/fleet" 2>&1) && fail "fleet ran without a server"
[[ $advice == *'set REDIS_URL'* ]] || fail "fleet does not say how to get a server: $advice"

# It checks these against its own measurements, in `harness/claims.rs`.
shows order_service \
    'ok      the unrelated endpoint serves at least 99%' \
    'ok      payment gets no new call while its breaker is open' \
    'ok      silence alone opens the breaker of a provider that hangs' \
    'ok      no order is falsely confirmed'

gateway_claims=(
    'ok      at least 99% of the interactive calls are served while alpha is down'
    'ok      at least 99% of the interactive calls are served while beta is hung'
    'ok      at least 99% of the interactive calls are served while gamma is throttling'
    'ok      at least 99% of the interactive calls are served while alpha is stalled'
    'ok      '{enterprise,team,trial}' is charged once for each token'
    'ok      only the tenant over its plan is refused'
    'ok      interactive calls go first'
)
shows gateway "${gateway_claims[@]}"

for source in examples/*; do
    [[ -f $out/$(basename "$source" .rs) ]] || fail "$source is not run by this check"
done

# eventually TEXT COMMAND...: the command prints the text within about a minute.
eventually() {
    local text=$1 deadline=$((SECONDS + 60)) answer
    shift
    until answer=$("$@") && [[ $answer == *"$text"* ]]; do
        ((SECONDS < deadline)) || fail "expected \"$text\" from \`$*\`, got: $answer"
        sleep 0.2
    done
}

printf '\n-- order_service --serve\n'
log=$out/serve
: >"$log"
TMPDIR=$out "$bin/order_service" --serve >>"$log" &
server=$!
eventually 'Save a change' cat "$log"

printed() { sed -n "s/^  $1  *//p" "$log"; }
shop=$(printed Shop) page=$(printed 'Status page') token=$(printed 'Control token')
settings=$(printed 'Settings file')

http() { curl --noproxy '*' --silent --include --max-time 10 "$@"; }
order() { http "${shop}orders" -H 'content-type: application/json' -d "{\"id\": $1, \"sku\": \"$2\"}"; }
switch() { http -X POST "${page%resilience/}providers/$1"; }
control() {
    http "${page}control" -H "authorization: Bearer $token" -H 'content-type: application/json' \
        -d "{\"name\": \"payment\", \"action\": \"$1\"}"
}

eventually 'text/html' http "$page"
eventually '"amount":450' order 1 tea
# The provider answers 409, as it might to the retry of a charge that went through.
eventually 'may have moved money' order 1 mug
eventually '402 Payment Required' order 2 samovar
eventually 'no such product' order 3 unicorn

eventually 'payment is down' switch payment/down
eventually 'retry-after' order 4 tea
eventually 'degraded' http "${page}health"
eventually '9 to 5' http "${shop}hours"

eventually 'payment is healthy' switch payment/healthy
eventually '200 OK' control reset
eventually '"amount":450' order 4 tea

printf '[circuit_breaker.payment]\nmode = "forced_open"\n' >"$settings"
eventually '-> forced_open' cat "$log"
eventually 'Payments are paused' order 5 tea

kill -INT "$server"
wait "$server" || fail "--serve did not stop cleanly"
server=
cat "$log"

printf '\n-- gateway --serve\n'
: >"$log"
"$bin/gateway" --serve >>"$log" &
server=$!
eventually 'Ctrl-C stops it' cat "$log"
gateway=$(printed Gateway) page=$(printed 'Status page')

ask() { http "$gateway$1/answers" -H 'content-type: application/json' -d "{\"max_tokens\": $2}"; }

eventually 'text/html' http "$page"
eventually 'no such tenant' ask nobody 100
eventually '400 Bad Request' ask trial 1000
eventually 'alpha is down' switch alpha/down
eventually '-> open' cat "$log"
eventually $'word\nend' ask team 100
eventually '429 Too Many Requests' ask trial 200

kill -INT "$server"
wait "$server" || fail "gateway --serve did not stop cleanly"
server=
cat "$log"

# Last, as this build takes the place of the one without the feature.
cargo build --workspace --example gateway --features resilience-examples/fleet --locked
# Redis cannot choose a free port itself, so this tries until it gets one.
for port in $(shuf -i 20000-29999 -n 10); do
    redis-server --bind 127.0.0.1 --port "$port" --save '' --dir "$out" >"$out/redis-$port" &
    server=$!
    until grep -qs 'Ready to accept' "$out/redis-$port"; do
        kill -0 "$server" 2>/dev/null || { server= && continue 2; }
        sleep 0.1
    done
    break
done
[[ -n $server ]] || fail "redis-server did not start: $(cat "$out/redis-$port")"

REDIS_URL=redis://127.0.0.1:$port shows gateway "${gateway_claims[@]}"
[[ $(tail -n 1 "$out/gateway") == 'Connected to the fleet'* ]] || fail "gateway ended outside its fleet"
plans=$(redis-cli -h 127.0.0.1 -p "$port" --scan --pattern '*:plan' | wc -l)
((plans == 3)) || fail "the server counts the tokens of $plans tenants, not of 3"
