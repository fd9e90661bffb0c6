//! The attributes, and the arguments of each. A new setting or gate needs nothing else in the macros.

use crate::parameter::{Parameter, Role, Shape, Unit, Word};

/// Hands the list of the attributes to the macro `$then`.
///
/// A row reads `variant: attribute, arguments;`. The rows stand as the policies nest, outermost first.
#[macro_export]
macro_rules! attributes {
    ($then:ident) => {
        $then! {
            Fallback: fallback, FALLBACK;
            Retry: retry, RETRY;
            Failover: failover, FAILOVER;
            Hedge: hedge, HEDGE;
            CircuitBreaker: circuit_breaker, CIRCUIT_BREAKER;
            RateLimit: rate_limit, RATE_LIMIT;
            Bulkhead: bulkhead, BULKHEAD;
            Timeout: timeout, TIMEOUT;
        }
    };
}

type Names = &'static [&'static str];

const fn row(
    name: &'static str,
    role: Role,
    shape: Shape,
    example: &'static str,
    resilience4j: Names,
) -> Parameter {
    Parameter { name, role, shape, example, resilience4j }
}

const fn setting(name: &'static str, shape: Shape, example: &'static str, r4j: Names) -> Parameter {
    row(name, Role::Setting, shape, example, r4j)
}

const fn flag(name: &'static str, role: Role) -> Parameter {
    row(name, role, Shape::Flag, "", &[])
}

const OFF: &[Word] = &[Word::Off];
const AUTO: &[Word] = &[Word::Auto];

const PERCENT: Shape = Shape::Setting(Unit::Percent, &[]);
const COUNT: Shape = Shape::Setting(Unit::Count, &[]);
const DURATION: Shape = Shape::Setting(Unit::Duration, &[]);

const NAME: Parameter = row("name", Role::Name, Shape::Name, "\"payment\"", &[]);
const CRATE: Parameter = row("crate", Role::Crate, Shape::Path, "my_resilience", &[]);
const BLOCKING: Parameter = flag("blocking", Role::Blocking);
const STREAM: Parameter = row("stream", Role::Stream, Shape::Choice, "", &[]);
const SHARED: Parameter = setting("shared", Shape::Switch, "", &[]);
const KEY: Parameter = row("key", Role::Key, Shape::Expr, "host", &[]);
const MAX_KEYS: Parameter = setting("max_keys", COUNT, "1000", &[]);
const KEY_LABELS: Parameter = setting("key_labels", COUNT, "8", &[]);
const RULES: Parameter = row("rules", Role::Rules, Shape::Expr, "http::Rules", &[]);
const IGNORE: Parameter = row(
    "ignore",
    Role::Ignore,
    Shape::Callable,
    "MyError::is_not_found",
    &["ignoreExceptions", "ignoreExceptionPredicate"],
);
const FAIL_IF: Parameter = row(
    "fail_if",
    Role::FailIf,
    Shape::Callable,
    "|reply| reply.is_empty()",
    &["recordResultPredicate", "resultPredicate"],
);
const RETRY_AFTER: Parameter = row(
    "retry_after",
    Role::RetryAfter,
    Shape::Callable,
    "requested_delay",
    &["intervalBiFunction"],
);

#[rustfmt::skip]
pub(crate) const FALLBACK: &[Parameter] = &[
    row("fn", Role::Function, Shape::Path, "cached_price", &["fallbackMethod"]),
    row("value", Role::Value, Shape::Expr, "Vec::new()", &[]),
    row("error", Role::Error, Shape::Callable, "|_| MyError::Busy", &[]),
    row("stale", Role::Stale, DURATION, "\"5m\"", &[]),
    row("capacity", Role::Capacity, COUNT, "1000", &[]),
    row("skip", Role::Skip, Shape::List, "client", &[]),
    row("scope", Role::Scope, Shape::Expr, "self.tenant", &[]),
    flag("only_unavailable", Role::OnlyUnavailable),
    RULES, IGNORE, FAIL_IF, BLOCKING, STREAM, CRATE,
];

#[rustfmt::skip]
pub(crate) const RETRY: &[Parameter] = &[
    NAME,
    setting("attempts", COUNT, "3", &["maxAttempts"]),
    setting("delay", DURATION, "\"100ms\"", &["waitDuration"]),
    setting("multiplier", Shape::Setting(Unit::Factor, &[]), "2", &["exponentialBackoffMultiplier", "enableExponentialBackoff"]),
    setting("max_delay", DURATION, "\"10s\"", &["exponentialMaxWaitDuration"]),
    setting("jitter", PERCENT, "50", &["randomizedWaitFactor", "enableRandomizedWait"]),
    setting("max_elapsed", Shape::Setting(Unit::Duration, OFF), "\"5s\"", &[]),
    setting("budget", Shape::Setting(Unit::Percent, OFF), "20", &[]),
    row("when", Role::When, Shape::Callable, "is_transient", &["retryExceptions", "retryExceptionPredicate"]),
    flag("idempotent", Role::Idempotent),
    RULES, IGNORE, FAIL_IF, RETRY_AFTER, BLOCKING, STREAM, CRATE,
];

#[rustfmt::skip]
pub(crate) const FAILOVER: &[Parameter] = &[
    NAME,
    row("over", Role::Over, Shape::Expr, "&self.providers", &[]),
    row("as", Role::Target, Shape::Expr, "provider", &[]),
    flag("spread", Role::Spread),
    setting("max_targets", COUNT, "3", &[]),
    flag("idempotent", Role::Idempotent),
    RULES, IGNORE, FAIL_IF, BLOCKING, STREAM, CRATE,
];

#[rustfmt::skip]
pub(crate) const HEDGE: &[Parameter] = &[
    NAME,
    setting("after", Shape::Setting(Unit::Duration, AUTO), "\"50ms\"", &[]),
    setting("attempts", COUNT, "2", &[]),
    setting("budget", Shape::Setting(Unit::Percent, OFF), "10", &[]),
    flag("idempotent", Role::Idempotent),
    RULES, IGNORE, FAIL_IF, CRATE,
];

#[rustfmt::skip]
pub(crate) const CIRCUIT_BREAKER: &[Parameter] = &[
    NAME,
    setting("failure_rate", PERCENT, "50", &["failureRateThreshold"]),
    setting("window", Shape::Setting(Unit::CountOrDuration, AUTO), "20", &["slidingWindowSize", "slidingWindowType"]),
    setting("min_calls", COUNT, "10", &["minimumNumberOfCalls"]),
    setting("slow_call", Shape::Setting(Unit::Duration, OFF), "\"2s\"", &["slowCallDurationThreshold"]),
    setting("slow_call_rate", PERCENT, "50", &["slowCallRateThreshold"]),
    setting("consecutive_failures", Shape::Setting(Unit::Count, OFF), "5", &[]),
    setting("cooldown", Shape::Setting(Unit::Duration, AUTO), "\"30s\"", &["waitDurationInOpenState"]),
    setting("max_cooldown", DURATION, "\"5m\"", &["exponentialMaxWaitDurationInOpenState"]),
    setting("probes", COUNT, "3", &["permittedNumberOfCallsInHalfOpenState"]),
    setting("probe_lease", Shape::Setting(Unit::Duration, AUTO), "\"60s\"", &["maxWaitDurationInHalfOpenState"]),
    setting("hang", Shape::Setting(Unit::Duration, &[Word::Auto, Word::Off]), "\"10s\"", &[]),
    setting("ramp_up", Shape::Setting(Unit::Duration, OFF), "\"30s\"", &[]),
    flag("critical", Role::Critical),
    SHARED,
    KEY, MAX_KEYS, KEY_LABELS, RULES, IGNORE, FAIL_IF, RETRY_AFTER, BLOCKING, STREAM, CRATE,
];

#[rustfmt::skip]
pub(crate) const RATE_LIMIT: &[Parameter] = &[
    NAME,
    row("rate", Role::RequiredSetting, COUNT, "100", &["limitForPeriod"]),
    setting("per", DURATION, "\"1s\"", &["limitRefreshPeriod"]),
    setting("wait", DURATION, "\"250ms\"", &["timeoutDuration"]),
    row("cost", Role::Cost, Shape::Expr, "tokens", &[]),
    row("settle", Role::Settle, Shape::Callable, "|reply| reply.tokens", &[]),
    SHARED,
    KEY, MAX_KEYS, KEY_LABELS, RULES, BLOCKING, STREAM, CRATE,
];

#[rustfmt::skip]
pub(crate) const BULKHEAD: &[Parameter] = &[
    NAME,
    row("max", Role::RequiredSetting, COUNT, "40", &["maxConcurrentCalls", "maxThreadPoolSize"]),
    row("adaptive", Role::Waiver, Shape::Switch, "", &[]),
    setting("wait", Shape::Setting(Unit::Duration, AUTO), "\"250ms\"", &["maxWaitDuration"]),
    setting("queue", COUNT, "100", &["queueCapacity"]),
    row("priority", Role::Priority, Shape::Expr, "Priority::High", &[]),
    row("fair", Role::Fair, Shape::Expr, "tenant", &[]),
    KEY, MAX_KEYS, KEY_LABELS, BLOCKING, STREAM, CRATE,
];

#[rustfmt::skip]
pub(crate) const TIMEOUT: &[Parameter] = &[
    NAME,
    row("after", Role::RequiredSetting, Shape::Setting(Unit::Duration, OFF), "\"2s\"", &["timeoutDuration"]),
    row("total", Role::Waiver, Shape::Setting(Unit::Duration, OFF), "\"3s\"", &[]),
    row("idle", Role::StreamLimit, Shape::Setting(Unit::Duration, OFF), "\"10s\"", &[]),
    row("lifetime", Role::StreamLimit, Shape::Setting(Unit::Duration, OFF), "\"5m\"", &[]),
    BLOCKING, STREAM, CRATE,
];
