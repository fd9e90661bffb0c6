//! The paths that need no feature.

use std::time::Duration;

use resilience_core::Signature;
use resilience_core::deadline::{remaining, within};
use resilience_core::priority::{current, with, with_blocking};
use resilience_core::stream::started;
use resilience_core::testing::{
    Isolation, SharedIsolation, UnavailableBuilder, isolate, unavailable,
};
use resilience_core::{
    Builder, Bulkhead, BulkheadPermit, BulkheadSettings, BulkheadStats, Cause, CircuitBreaker,
    CircuitBreakerPermit, CircuitBreakerSettings, CircuitBreakerStats, Control, Cost,
    DeclarationError, EffectiveSetting, Event, EventKind, Events, Factor, FailoverSettings,
    FailoverStats, Fallback, FallbackForm, FallbackSettings, FallbackStats, GiveUp, Handle,
    Handling, Hedge, HedgeSettings, HedgeStats, Holder, InstanceSnapshot, Key, KeyStats,
    KeyedPolicy, Lagged, Mode, Policy, PolicyKind, Priority, RateLimit, RateLimitSettings,
    RateLimitStats, Reason, Registry, Reservation, Retry, RetrySettings, RetryStats, Rules,
    SettingValue, Snapshot, Source, State, Timeout, TimeoutSettings, TimeoutStats, Timing, Trouble,
    Unavailable, UnavailableKind, ValueRules, Window, Withheld, WrongScopeType, bulkhead,
    circuit_breaker, failover, fallback, hedge, rate_limit, registry, retry, timeout, unguarded,
};

use crate::{Body, Outcome};

type AnyCause = Cause<(), ()>;

variants!(AnyCause: Unavailable, Error, BadValue);
methods!(Builder<BulkheadSettings>: max, adaptive, wait(_, Duration), wait(_, Timing), queue, max_keys,
    key_labels, fair, computed_max);
methods!(Builder<CircuitBreakerSettings>: failure_rate, window(_, Window), min_calls,
    slow_call(_, Duration), slow_call_rate, consecutive_failures(_, u32), cooldown(_, Timing),
    max_cooldown, probes, probe_lease(_, Timing), hang(_, Timing), ramp_up(_, Duration), mode,
    max_keys, key_labels, shared, critical, register, keyed);
methods!(Builder<FailoverSettings>: max_targets);
methods!(Builder<FallbackSettings>: stale(_, Duration), capacity);
methods!(Builder<HedgeSettings>: after(_, Duration), attempts, budget(_, u32));
methods!(Builder<RateLimitSettings>: rate, per, wait, max_keys, key_labels, shared, computed_rate);
methods!(Builder<RetrySettings>: attempts, delay, multiplier(_, Factor), max_delay, jitter,
    max_elapsed(_, Duration), budget(_, u32));
methods!(Builder<TimeoutSettings>: after(_, Duration), total(_, Duration), idle(_, Duration),
    lifetime(_, Duration), computed_after, computed_total);
methods!(Bulkhead: call(_, Body), acquire, try_acquire, with_priority, for_tenant(_, u32),
    with_max(_, u32));
fields!(BulkheadSettings: max, adaptive, wait, queue, max_keys, key_labels);
fields!(BulkheadStats: in_flight, limit, available, queued, admitted, rejected);
methods!(BulkheadStats: rejected_with);
methods!(CircuitBreaker: call(_, Body), call_sync(_, fn() -> Outcome), try_acquire, ready, state,
    force_open, disable, metrics_only, reset, hold, set_control_if, builder(String), name, snapshot,
    for_key(_, u32), key_state(_, u32), keys);
methods!(CircuitBreakerPermit: success, failure, failure_with(_, String), ignore);
fields!(CircuitBreakerSettings: failure_rate, window, min_calls, slow_call, slow_call_rate,
    consecutive_failures, cooldown, max_cooldown, probes, probe_lease, hang, ramp_up, mode,
    max_keys, key_labels, shared);
fields!(CircuitBreakerStats: state, reason, since, failed_trial, trouble, error, holder,
    state_after_reset, version, cooldown_left, ramp_limit, open_keys, unprotected_keys,
    window_calls, window_failures, window_slow_calls, failure_rate, slow_call_rate, latency_median,
    latency_p99, successes, failures, ignored, dropped, rejected, slow_calls, opened_by_errors,
    opened_by_timeouts, opened_by_slow_calls, opened_by_silence);
methods!(Control: new, by(_, String), because(_, String), lasting, mode, who, why, set_at, duration,
    ends_at, is_fleet_wide);
methods!(Signature: who, why);
methods!(DeclarationError: messages);
fields!(EffectiveSetting: name, value, source, is_computed);
fields!(Event: policy, name, key, time, kind, error);
methods!(Event: give_up);
variants!(EventKind: StateChanged { from, to, reason, trouble, control, reset_by },
    ControlChanged { state, reason, control, reset_by }, SettingChanged { setting, from, to }, Refused,
    Retrying { attempt, delay }, GaveUp { attempt, why }, Hedging { attempt }, BudgetExhausted,
    FailingOver { target }, FallbackServed, FallbackFailed, Withheld);
methods!(Events: recv, try_recv);
methods!(Factor: get);
fields!(FailoverSettings: max_targets);
fields!(FailoverStats: answered_by_first, answered_by_later, failed, refused, after_failure,
    after_refusal, withheld);
methods!(Fallback: forget(_, &'static u32), forget_all);
methods!(FallbackForm: as_str);
variants!(FallbackForm: Function, Value, Error, Stale);
fields!(FallbackSettings: stale, capacity);
fields!(FallbackStats: calls, served_fn, served_value, served_error, served_stale, unanswered,
    stale_age, stale_entries);
methods!(FallbackStats: served);
methods!(GiveUp: as_str);
variants!(GiveUp: Attempts, Budget, Deadline, OpenBreaker, Refused, ServerDelay, NotIdempotent,
    Excluded);
methods!(Handling: new, not_counted, not_retried, in_doubt, retry_after(_, Duration));
methods!(Hedge: call_idempotent(_, fn() -> Body));
fields!(HedgeSettings: after, attempts, budget);
fields!(HedgeStats: after, calls, hedges, wins, budget_exhausted, budget_left);
variants!(Holder: Control { control, left, outranked }, Setting);
fields!(InstanceSnapshot<RetrySettings>: name, settings, effective, critical, functions, keys,
    stats);
fields!(KeyStats: tracked, evicted, overflowed);
fields!(Lagged: missed);
methods!(Mode: as_str);
variants!(Mode: Auto, ForcedOpen, Disabled, MetricsOnly);
methods!(PolicyKind: as_str);
variants!(PolicyKind: CircuitBreaker, Bulkhead, RateLimit, Timeout, Retry, Failover, Hedge,
    Fallback);
variants!(Priority: Low, Normal, High);
methods!(RateLimit: cost(_, u32), call(_, Body), acquire, try_acquire, reserve, with_rate(_, u32));
methods!(Reservation: settle(_, u32));
fields!(RateLimitSettings: rate, per, wait, max_keys, key_labels, shared);
fields!(RateLimitStats: available, waiting, admitted, rejected);
variants!(Reason: FailureRate { failures, calls }, SlowCallRate { slow, calls },
    ConsecutiveFailures, Silence { calls }, Fleet { voters, replicas }, Answered, Lapsed,
    CooldownOver, ProbesPassed, ByHand, ControlEnded, Configured);
methods!(Registry: bulkhead, circuit_breaker, fallback, hedge, rate_limit, retry, timeout, check,
    subscribe, snapshot);
methods!(Retry: idempotent, call(_, fn() -> Body),
    call_when(_, fn() -> Body, fn(&Unavailable) -> bool),
    call_sync(_, fn() -> Outcome, fn(&Unavailable) -> bool));
fields!(RetrySettings: attempts, delay, multiplier, max_delay, jitter, max_elapsed, budget);
fields!(RetryStats: successes_without_retry, successes_with_retry, failures_without_retry,
    failures_with_retry, ignored, retries, budget_exhausted, budget_left);
methods!(RetryStats: gave_up);
variants!(SettingValue: Number, Decimal, Duration, Off, Auto, Flag, Mode, Computed);
fields!(Snapshot: circuit_breakers, bulkheads, rate_limits, timeouts, retries, hedges, fallbacks,
    failovers, declaration_errors, config_error, unknown_names, recent_changes);
methods!(Source: as_str);
variants!(Source: BuiltIn, Defaults, EnvironmentDefaults, Attribute, Table, Environment);
methods!(State: as_str);
variants!(State: Closed, Open, HalfOpen, ForcedOpen, Disabled, MetricsOnly);
methods!(Timeout: call(_, Body), with_after, with_total);
fields!(TimeoutSettings: after, total, idle, lifetime);
fields!(TimeoutStats: successes, failures, ignored, timed_out);
variants!(Timing: Auto, Off, Fixed);
methods!(Trouble: as_str);
variants!(Trouble: Errors, Timeouts, SlowCalls, Silence);
methods!(Unavailable: kind, name, retry_after, may_have_run);
variants!(UnavailableKind: CircuitOpen, BulkheadFull, RateLimited, TimedOut, NoTargets);
variants!(Window: Auto, Calls, Time);
variants!(Withheld: RetryAfterCriticalCall, RetryAfterTimeout, RetryInDoubt, FallbackValue,
    Failover);

methods!(Isolation: extend_to, share);
methods!(SharedIsolation: adopt_thread, enter);
methods!(UnavailableBuilder: retry_after(_, Duration), may_have_run, build);

methods!(u32: turns, with_text(_, fn(&str)));

fn _traits<P: KeyedPolicy, R: Rules<()> + ValueRules<()>>(_: <P as Policy>::Stats, _: P::KeyState) {
    let _ = (R::ignore, R::on_error, R::fail_if, R::on_bad_value, R::describe);
    let _ = (R::concerns_target, R::value_concerns_target);
}
