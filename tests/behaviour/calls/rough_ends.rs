//! Calls at the edge of a thread, a task's budget, or a `tracing` subscriber that misbehaves.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use resilience_core::State::{Closed, ForcedOpen, HalfOpen, Open};
use resilience_core::{
    Bulkhead, CircuitBreaker, EventKind, RateLimit, State, bulkhead, circuit_breaker, fallback,
    rate_limit, registry, retry, timeout,
};
use tracing::Subscriber;
use tracing_subscriber::layer::{self, SubscriberExt};

use crate::support::*;

/// A subscriber that runs `on_line` for each line.
fn subscriber(on_line: impl Fn() + Send + Sync + 'static) -> impl Subscriber {
    struct Hook<F>(F);
    impl<S: Subscriber, F: Fn() + 'static> layer::Layer<S> for Hook<F> {
        fn on_event(&self, _: &tracing::Event<'_>, _: layer::Context<'_, S>) {
            self.0();
        }
    }
    // While there is only one, `tracing` lets a thread without it switch a line off for all.
    static SECOND: std::sync::OnceLock<tracing::Dispatch> = std::sync::OnceLock::new();
    SECOND.get_or_init(|| tracing_subscriber::registry().into());
    tracing_subscriber::registry().with(Hook(on_line))
}

fn states(events: &mut resilience_core::Events) -> Vec<State> {
    let to = |kind| if let EventKind::StateChanged { to, .. } = kind { Some(to) } else { None };
    drain(events).into_iter().filter_map(|event| to(event.kind)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_call_from_a_thread_locals_destructor_works_and_is_counted() {
    #[fallback(value = 0)]
    #[retry(idempotent, attempts = 1)]
    #[circuit_breaker(name = "ending", window = "10s", slow_call = "1h")]
    #[rate_limit(rate = 100)]
    #[bulkhead(name = "ending", max = 1)]
    #[timeout("1h")]
    async fn flush(result: Result) -> Result {
        result
    }
    struct Flush;
    impl Drop for Flush {
        fn drop(&mut self) {
            assert_eq!(flush(Ok(1)).now_or_never(), Some(Ok(1)));
            assert_eq!(flush(Err(Error::Down)).now_or_never(), Some(Ok(0)));
        }
    }
    thread_local!(static BUFFER: Flush = const { Flush });

    // Its destructor runs after the library's own, before them, or as the thread's first call.
    let threads: [fn(); 3] = [
        || (BUFFER.with(|_| ()), drop(Flush)).0,
        || (drop(Flush), BUFFER.with(|_| ())).0,
        || BUFFER.with(|_| ()),
    ];
    for thread in threads {
        std::thread::spawn(thread).join().unwrap();
    }
    let counts = breaker("ending").snapshot();
    assert_eq!((counts.successes, counts.failures, pool("ending").snapshot().admitted), (5, 5, 10));
}

#[test]
fn more_threads_than_one_block_of_seats_are_all_counted() {
    let _test = Test::begin();
    let breaker =
        CircuitBreaker::builder("crowded").window(100_000).min_calls(1).register().unwrap();
    let all_alive = std::sync::Barrier::new(150);

    std::thread::scope(|scope| {
        for _ in 0..150 {
            scope.spawn(|| {
                (0..10).for_each(|_| breaker.try_acquire().unwrap().success());
                all_alive.wait();
            });
        }
    });
    let counts = breaker.snapshot();
    assert_eq!((counts.successes, counts.window_calls), (1500, 1500));
}

#[tokio::test]
async fn a_loop_that_is_refused_at_once_lets_other_tasks_run() {
    #[circuit_breaker(name = "starving")]
    async fn call() -> Result {
        Ok(1)
    }
    async fn assert_yields<T>(refused: impl AsyncFn() -> T) {
        let other = tokio::spawn(async {});
        for _ in 0..1000 {
            refused().await;
        }
        assert!(other.is_finished());
    }
    let _test = Test::begin();
    breaker("starving").force_open();
    let pool = Bulkhead::builder("starving").max(1).register().unwrap();
    let limit = RateLimit::builder("starving").rate(1).per(ms(HOUR)).register().unwrap();
    let _permit = pool.try_acquire();

    assert_yields(call).await;
    assert_yields(async || pool.acquire().await).await;
    assert_yields(async || limit.call(answer(OK)).await).await;
    assert_eq!(breaker("starving").snapshot().rejected, 1000);
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_that_panics_as_a_probe_is_admitted_leaks_no_slot() {
    #[circuit_breaker(name = "panicking", window = 1, probes = 1, cooldown = "1s")]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    let mut events = registry().subscribe();
    let ways: [fn(); 2] =
        [|| _ = call(OK).now_or_never(), || drop(breaker("panicking").try_acquire())];

    for probe in ways {
        play("F", call).await;
        wait(SECOND).await;
        let panics = subscriber(|| panic!("the log is broken"));
        tracing::subscriber::with_default(panics, || std::panic::catch_unwind(probe)).unwrap_err();
        play("S", call).await;
        assert_eq!(states(&mut events), [Open, HalfOpen, Closed]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_permit_is_not_blamed_for_a_panic_elsewhere_in_its_task() {
    let _test = Test::begin();
    let breaker = CircuitBreaker::builder("bystander").register().unwrap();
    let permit = breaker.try_acquire().unwrap();

    assert_panics(async move {
        let _held = permit;
        answer(PANIC).await
    })
    .await;
    let counts = breaker.snapshot();
    assert_eq!((counts.dropped, counts.failures), (1, 0));
}

#[test]
fn changes_that_race_are_announced_in_order() {
    struct Stall(std::sync::mpsc::Sender<()>, std::sync::Mutex<std::sync::mpsc::Receiver<()>>);
    let _test = Test::begin();
    let breaker = CircuitBreaker::builder("racing")
        .window(1)
        .cooldown(std::time::Duration::from_nanos(1))
        .register()
        .unwrap();
    let mut events = registry().subscribe();
    let ((stalled, is_stalled), (go_on, may_go_on)) = (channel(), channel());
    let (stall, is_first) = (Stall(stalled, may_go_on.into()), AtomicBool::new(true));
    breaker.try_acquire().unwrap().failure();
    std::thread::sleep(std::time::Duration::from_nanos(1));

    // One control makes two changes, and its thread stalls between them while another makes a third.
    let stalls = subscriber(move || {
        if is_first.swap(false, SeqCst) {
            stall.0.send(()).unwrap();
            stall.1.lock().unwrap().recv().unwrap();
        }
    });
    std::thread::scope(|scope| {
        scope.spawn(|| tracing::subscriber::with_default(stalls, || breaker.force_open()));
        is_stalled.recv().unwrap();
        breaker.reset();
        go_on.send(()).unwrap();
    });
    assert_eq!(states(&mut events), [Open, HalfOpen, ForcedOpen, Closed]);
}

#[test]
fn a_refusal_outside_a_runtime_never_waits() {
    let _test = Test::begin();
    let breaker = CircuitBreaker::builder("no runtime").register().unwrap();
    breaker.force_open();
    for _ in 0..1000 {
        let call = pin!(breaker.call(answer(OK)));
        let poll = call.poll(&mut Context::from_waker(Waker::noop()));
        assert!(matches!(poll, Poll::Ready(Err(_))));
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_while_a_hedge_clones_an_argument_takes_nothing_from_the_policies() {
    struct Brittle;
    impl Clone for Brittle {
        fn clone(&self) -> Self {
            panic!("it cannot be cloned")
        }
    }
    #[resilience_core::hedge(idempotent)]
    #[circuit_breaker(name = "cloning")]
    #[rate_limit(name = "cloning", rate = 1, per = "1h")]
    async fn send(_order: Brittle) -> Result {
        Ok(1)
    }
    let _test = Test::begin();
    assert!(std::panic::AssertUnwindSafe(send(Brittle)).catch_unwind().await.is_err());
    let breaker = registry().circuit_breaker("cloning").unwrap().snapshot();
    assert_eq!((breaker.failures, breaker.dropped), (0, 0));
    assert!(registry().rate_limit("cloning").unwrap().try_acquire().is_ok());
}
