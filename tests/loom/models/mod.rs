//! The models, and what they share.

mod adaptive;
mod automatic;
mod breaker;
mod bulkhead;
mod keys;
mod pipeline;
mod rate_limit;
mod shards;
mod slots;
mod tenants;

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use loom::sync::Notify;
use loom::thread::JoinHandle;

use crate::call::context::Priority;
use crate::call::gate::Watch;
use crate::observe::event::Bus;
use crate::observe::reporter::Reporter;
use crate::outcome::OutcomeKind;
use crate::outcome::failure_text::Remarks;
use crate::policy::bulkhead::pool::Pool;
use crate::policy::bulkhead::queue::{Claim, Ticket};
use crate::policy::bulkhead::{BulkheadSettings, Tenant};
use crate::policy::circuit_breaker::breaker::Breaker;
use crate::policy::circuit_breaker::control::Control;
use crate::policy::circuit_breaker::permit::{Caller, Permit};
use crate::policy::circuit_breaker::state::Mode;
use crate::policy::circuit_breaker::{CircuitBreakerSettings, Order};
use crate::policy::rate_limit::request::TokenRequest;
use crate::policy::rate_limit::{RateLimitSettings, limiter::Limiter};
use crate::policy::{Core, Deferred, Policy};
use crate::settings::{Timing, Window};
use crate::util::sync::as_thread;

/// How often a schedule may interrupt a running thread, unless `LOOM_MAX_PREEMPTIONS` is set.
const PREEMPTIONS: usize = 2;
/// Loom's default is too small for unoptimised code.
const STACK: usize = 1 << 16;

const COOLDOWN: Duration = Duration::from_secs(30);
const PROBE_LEASE: Duration = Duration::from_secs(60);

/// Runs `scenario` under every schedule, on a paused clock. A thread that waits for ever fails it.
fn model(scenario: impl Fn() + Copy + Send + Sync + 'static) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let _clock = runtime.enter();

    let mut loom = loom::model::Builder::new();
    loom.preemption_bound.get_or_insert(PREEMPTIONS);
    loom.max_branches = 10_000;
    loom.check(move || spawn(0, &(), move |()| scenario()).join().unwrap());
}

/// Starts the thread numbered `thread`, from 1 to 3, with a clone of `shared`.
fn spawn<S: Clone + Send + 'static, R: Send + 'static>(
    thread: usize,
    shared: &S,
    work: impl FnOnce(&S) -> R + Send + 'static,
) -> JoinHandle<R> {
    let shared = shared.clone();
    let builder = loom::thread::Builder::new().stack_size(STACK);
    builder.spawn(move || as_thread(thread, || work(&shared))).unwrap()
}

/// Runs each piece of work on its own thread, numbered from 1, and waits for all.
fn race<S: Clone + Send + 'static, R: Send + 'static, const N: usize>(
    shared: &S,
    work: [fn(&S) -> R; N],
) -> [R; N] {
    let threads: [_; N] = std::array::from_fn(|index| spawn(index + 1, shared, work[index]));
    threads.map(|thread| thread.join().unwrap())
}

/// Unlike `loom::future::block_on`, its waker can be cloned under one of tokio's real locks.
fn block_on<F: Future>(future: F) -> F::Output {
    struct Signal(Notify);

    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            self.0.notify();
        }
    }

    let signal = Arc::new(Signal(Notify::new()));
    let waker = Waker::from(Arc::clone(&signal));
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => signal.0.wait(),
        }
    }
}

fn poll_once<F: Future>(future: F) -> Poll<F::Output> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

fn advance(time: Duration) {
    // The first poll moves the clock; the rest only yields.
    let _ = poll_once(tokio::time::advance(time));
}

fn instance<P: Policy>(settings: &P, bus: Arc<Bus>, keyed: bool) -> Arc<P::Core> {
    Arc::new(P::Core::new(settings, Arc::new(Reporter::new(P::KIND, "model", bus)), keyed))
}

fn reconfigure<P: Policy>(core: &P::Core, settings: &P) {
    let mut deferred = Deferred::default();
    core.reconfigure(settings, &mut deferred);
    deferred.run();
}

/// A breaker that opens when half of its last `window` calls have failed, and has two probes.
fn breaker_settings(window: u32) -> CircuitBreakerSettings {
    CircuitBreakerSettings {
        failure_rate: 50,
        window: Window::Calls(window),
        min_calls: window,
        slow_call: None,
        slow_call_rate: 50,
        consecutive_failures: None,
        cooldown: COOLDOWN.into(),
        max_cooldown: COOLDOWN,
        probes: 2,
        probe_lease: PROBE_LEASE.into(),
        hang: Timing::Off,
        ramp_up: None,
        is_min_calls_written: true,
        is_failure_rate_written: true,
        mode: Mode::Auto,
        shared: false,
        max_keys: 1,
        key_labels: 0,
    }
}

/// A bulkhead with room for two waiters.
fn bulkhead_settings(max: u32) -> BulkheadSettings {
    BulkheadSettings {
        is_max_computed: false,
        is_queue_computed: false,
        max,
        adaptive: false,
        wait: Duration::from_secs(3600),
        is_wait_auto: false,
        queue: 2,
        max_keys: 1,
        key_labels: 0,
    }
}

/// The claim of a call with no priority and no tenant.
const PLAIN: Claim = Claim { tenant: Tenant::NONE, priority: Priority::Normal, must_wait: false };

/// Takes such a call out of a bulkhead's queue, if it is in it.
fn leave(pool: &Pool, place: Option<Ticket>) {
    if let Some(ticket) = place {
        pool.leave(ticket, Tenant::NONE);
    }
}

/// So many turns a second, for which a call may wait an hour.
fn rate_limit_settings(rate: u32) -> RateLimitSettings {
    let (per, wait) = (Duration::from_secs(1), Duration::from_secs(3600));
    RateLimitSettings {
        rate,
        per,
        wait,
        max_keys: 1,
        key_labels: 0,
        shared: false,
        is_rate_computed: false,
    }
}

fn admit(breaker: &Breaker) -> Option<Permit> {
    let mut permit = Permit::NONE;
    breaker.admit(&mut permit, || Caller::None).ok().map(|()| permit)
}

/// Makes one call, and tells whether it was admitted.
fn call(breaker: &Breaker, verdict: OutcomeKind) -> bool {
    admit(breaker)
        .map(|permit| breaker.finish(permit, verdict, None, Watch::Closely, Remarks::default()))
        .is_some()
}

fn order(mode: Option<Mode>) -> Order {
    Order::new(mode.map(Control::new), None)
}

fn set_by_hand(breaker: &Breaker, mode: Option<Mode>) {
    let mut deferred = Deferred::default();
    breaker.obey(&order(mode), &mut deferred);
    deferred.run();
}

impl Limiter {
    /// The charge of a call with no `cost`.
    fn one(&self) -> TokenRequest<'_> {
        TokenRequest { limiter: self, cost: 1 }
    }
}
