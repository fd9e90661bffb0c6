//! The `tracing` output.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Write};
use std::rc::Rc;
use std::sync::Once;
use std::time::Duration;

use resilience_core::{CircuitBreaker, Control, Mode, State, testing};
use tokio::time::advance;
use tracing::field::Field;
use tracing::{Event, Instrument, Subscriber, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::service::{self, Reply, charge, charge_times, fetch, payment};
use crate::traces::export::exporting;

type Listener = Rc<dyn Fn(String)>;

thread_local! {
    static LISTENER: RefCell<Option<Listener>> = const { RefCell::new(None) };
}

/// Hands each event to its thread's listener, as `LEVEL span: message field=value`.
struct ToListener;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for ToListener {
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let Some(listener) = LISTENER.with_borrow(Clone::clone) else { return };
        assert_eq!(event.metadata().target(), "resilience");
        let mut line = event.metadata().level().to_string();
        if let Some(span) = context.event_span(event) {
            write!(line, " {}:", span.name()).unwrap();
        }
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => write!(line, " {value:?}").unwrap(),
            name => write!(line, " {name}={value:?}").unwrap(),
        });
        listener(line);
    }
}

/// The subscriber is global, as in a service: `tracing` guards only scoped ones against recursion.
pub fn install_subscriber() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let subscriber = tracing_subscriber::registry().with(ToListener).with(exporting());
        tracing::subscriber::set_global_default(subscriber).unwrap();
    });
    // Another test's thread may have met a call site while the subscriber was being installed.
    tracing::callsite::rebuild_interest_cache();
}

fn listen(listener: impl Fn(String) + 'static) {
    install_subscriber();
    LISTENER.set(Some(Rc::new(listener)));
}

pub struct Log(Rc<RefCell<Vec<String>>>);

impl Log {
    pub fn start() -> Self {
        let lines = Rc::new(RefCell::new(Vec::new()));
        let log = Self(Rc::clone(&lines));
        listen(move |line| lines.borrow_mut().push(line));
        log
    }

    fn take_all(&self) -> Vec<String> {
        self.0.take()
    }

    /// What a service that logs at the info level shows.
    pub fn take(&self) -> Vec<String> {
        self.take_all().into_iter().filter(|line| !line.starts_with("DEBUG")).collect()
    }
}

fn count(lines: &[String], text: &str) -> usize {
    lines.iter().filter(|line| line.contains(text)).count()
}

#[tokio::test(start_paused = true)]
async fn a_state_change_says_why() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    charge_times(4, Reply::Good).await;
    charge_times(6, Reply::Bad).await;
    advance(Duration::from_secs(30)).await;
    charge(Reply::Good).await.unwrap();
    assert_eq!(
        log.take_all(),
        [
            r#"WARN closed -> open: 6 of 10 calls failed policy="circuit_breaker" name="payment" cause="errors" error="down""#,
            r#"INFO open -> half_open: the cooldown ended policy="circuit_breaker" name="payment""#,
            r#"INFO half_open -> closed: the probes passed policy="circuit_breaker" name="payment""#,
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_suspicion_of_silence_warns_and_suspicions_hide_no_opening() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    for _ in 0..100 {
        service::look_up_in_vain(1).await;
        service::look_up_in_vain(9).await;
        service::look_up(Reply::Good).await.unwrap();
    }
    let lines = log.take();
    assert!(lines[0].starts_with("WARN closed -> half_open: silence: 6 calls hung"), "{lines:#?}");
    assert!(lines[0].ends_with(r#"cause="silence""#));
    assert!(lines[1].starts_with("INFO half_open -> closed: a call was answered"));
    assert_eq!(lines.len(), 2 * (10 + 39), "ten at once, then one in 10 s");

    for calls in [1, 9, 3] {
        service::look_up_in_vain(calls).await;
    }
    advance(Duration::from_secs(1)).await;
    service::look_up(Reply::Good).await.unwrap();
    let lines = log.take();
    assert_eq!(count(&lines, "WARN half_open -> open: silence"), 1, "{lines:#?}");
    assert_eq!(count(&lines, "INFO open -> half_open"), 1, "{lines:#?}");
}

#[tokio::test(start_paused = true)]
async fn retries_and_fallbacks_are_events_in_the_callers_span() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    for span in [info_span!("first"), info_span!("second")] {
        service::stock(&1.into()).instrument(span.clone()).await.unwrap();
        service::rating().instrument(span).await.unwrap();
    }
    let retry = r#"attempt 1 failed; retrying in 1ms policy="retry" name="stock" error="down""#;
    let served = r#"served the `fn` fallback policy="fallback" name="telemetry::service::rating" error="down""#;
    assert_eq!(
        log.take_all(),
        [
            format!("INFO first: {retry}"),
            format!("WARN first: {served}"),
            format!("DEBUG second: {retry}"),
            format!("DEBUG second: {served}"),
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn an_outage_does_not_flood_the_log() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    for _ in 0..60 {
        for _ in 0..100 {
            charge(Reply::Bad).await.unwrap_err();
            service::rating().await.unwrap();
        }
        advance(Duration::from_secs(1)).await;
    }
    let lines = log.take();
    assert_eq!(count(&lines, "payment"), 3, "opened, tried, opened again: {lines:#?}");
    assert_eq!(count(&lines, "fallback"), 6);
    assert_eq!(count(&lines, "suppressed=999"), 5);
    assert_eq!(lines.len(), 9);
}

#[tokio::test(start_paused = true)]
async fn a_very_short_cooldown_does_not_flood_the_log() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    let cooldown = Duration::from_millis(5);
    let builder = CircuitBreaker::builder("hasty").window(1).probes(1).cooldown(cooldown);
    let breaker = builder.register().unwrap();
    for _ in 0..1000 {
        breaker.try_acquire().unwrap().failure();
        advance(cooldown).await;
    }
    breaker.try_acquire().unwrap().success();
    let lines = log.take();
    assert_eq!(lines.len(), 1 + 10 + 10 + 1);
    assert!(lines[21].starts_with("INFO half_open -> closed"), "{lines:#?}");
}

#[tokio::test(start_paused = true)]
async fn retries_do_not_hide_an_exhausted_budget() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    for _ in 0..200 {
        service::stock(&2.into()).await.unwrap_err();
    }
    assert_eq!(
        log.take(),
        [
            r#"INFO attempt 1 failed; retrying in 1ms policy="retry" name="stock" error="down""#,
            r#"WARN attempt 2 failed; giving up: no attempt is left policy="retry" name="stock" cause="attempts" error="down""#,
            r#"WARN no further attempt: the budget is exhausted policy="retry" name="stock" cause="budget" error="down""#,
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn stale_answers_do_not_hide_a_miss() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    for (sku, reply) in [(1, Reply::Good), (1, Reply::Bad), (1, Reply::Bad), (2, Reply::Bad)] {
        service::price(sku, reply).await.unwrap();
    }
    let lines = log.take();
    assert_eq!((count(&lines, "`stale`"), count(&lines, "`value`")), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn keys_that_keep_failing_do_not_hide_one_that_opens() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    let fail_all = async || {
        for host in 0..40 {
            fetch(&format!("{host}.example"), Reply::Bad).await.unwrap_err();
        }
    };
    fail_all().await;
    assert_eq!(log.take().len(), 10);

    advance(Duration::from_secs(30)).await;
    fail_all().await;
    fetch("new\n.example", Reply::Bad).await.unwrap_err();
    assert_eq!(
        log.take().pop().unwrap(),
        "WARN closed -> open: 1 of 1 calls failed policy=\"circuit_breaker\" name=\"hosts\" \
         key=\"new\\n.example\" cause=\"errors\" error=\"down\" suppressed=30"
    );
}

#[tokio::test(start_paused = true)]
async fn a_control_is_logged_with_who_and_why_as_it_begins_and_ends() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    let control = Control::new(Mode::Disabled).by("ana").because("a migration");
    payment().hold(control.lasting(Duration::from_secs(60)));
    advance(Duration::from_secs(60)).await;
    charge(Reply::Good).await.unwrap();
    let fields =
        r#"policy="circuit_breaker" name="payment" who="ana" why="a migration" duration=60s"#;
    assert_eq!(
        log.take(),
        [
            format!("INFO closed -> disabled: set by hand {fields}"),
            format!("INFO disabled -> closed: the control ended {fields}"),
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_drill_warns_as_it_begins_and_ends_and_its_opening_names_it() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    payment().start_drill(resilience_core::Drill::fail(100).by("ana")).unwrap();
    charge_times(10, Reply::Good).await;
    payment().stop_drill();
    let (lines, fields) =
        (log.take(), r#"policy="circuit_breaker" name="payment" who="ana" duration=300s"#);
    assert_eq!(lines[0], format!("WARN a drill began: 100% of calls fail on purpose {fields}"));
    assert!(lines[1].ends_with(r#"error="a drill on `payment` made the call fail""#), "{lines:?}");
    assert_eq!(lines[2..], [format!("WARN the drill ended {fields}")]);
}

#[test]
fn what_an_operator_does_is_always_logged() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    for _ in 0..50 {
        payment().force_open();
        payment().reset();
    }
    assert_eq!(count(&log.take(), "set by hand"), 100);
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_can_read_the_breaker_and_call_through_it() {
    let _isolation = testing::isolate();
    let seen = Rc::new(RefCell::new(Vec::new()));
    listen({
        let seen = Rc::clone(&seen);
        move |_| {
            assert!(crate::exported::page().contains("payment"));
            let state = payment().state();
            let admitted = payment().try_acquire().is_ok();
            seen.borrow_mut().push((state, admitted));
        }
    });
    charge_times(10 + 1, Reply::Bad).await;
    advance(Duration::from_secs(30)).await;
    assert_eq!(payment().snapshot().state, State::HalfOpen);
    payment().force_open();
    payment().reset();
    assert_eq!(
        seen.take(),
        [
            (State::Open, false),
            (State::Open, false),
            (State::HalfOpen, true),
            (State::ForcedOpen, false),
            (State::Closed, true),
        ]
    );
}

#[test]
fn logging_goes_on_after_a_subscriber_panics() {
    let _isolation = testing::isolate();
    let heard = Rc::new(Cell::new(0));
    listen({
        let heard = Rc::clone(&heard);
        move |_| assert_ne!(heard.replace(heard.get() + 1), 0, "a bug in the subscriber")
    });
    std::panic::catch_unwind(|| payment().force_open()).unwrap_err();
    payment().try_acquire().unwrap_err();
    assert_eq!(heard.get(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_withheld_retry_or_fallback_says_why_and_what_lifts_it() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    let payment = CircuitBreaker::builder("withholding").critical().register().unwrap();
    let retry = resilience_core::Retry::builder("withholding").register().unwrap();

    retry
        .call_sync(|| payment.call_sync(|| Err::<(), _>(std::io::Error::other("down"))), |_| true)
        .unwrap_err();
    assert_eq!(
        log.take(),
        [
            "WARN no retry: a `critical` call started in this attempt; mark the retry `idempotent` if \
          running twice does no harm policy=\"retry\" name=\"withholding\" cause=\"not_idempotent\" \
          error=\"an error of type `std::io::error::Error`\""
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_fallback_that_fails_too_logs_both_errors_and_has_not_served() {
    #[resilience_core::fallback(fn = from_replica)]
    async fn read(error: &str) -> Result<u32, String> {
        tokio::task::yield_now().await;
        Err(error.into())
    }
    fn from_replica() -> Result<u32, String> {
        Err("the replica is behind".into())
    }
    let (_isolation, log) = (testing::isolate(), Log::start());
    let cut_in_a_url = format!("{} postgres://app:secret", "x ".repeat(2037));
    let cases = [
        ("no\nroute", "no route"),
        ("GET (https://app:secret@db.example/v1?key=secret): 503", "GET (https://db.example): 503"),
        (r"https:\/\/app:secret@db.example", "https://db.example"),
        (&format!("{cut_in_a_url}@db.example"), &format!("{}…", "x ".repeat(150))),
    ];

    for (error, logged) in cases {
        assert_eq!(read(error).await, from_replica());
        let lines = log.take();
        assert_eq!((lines.len(), count(&lines, "WARN the fallback failed too")), (1, 1));
        let both = format!("error=\"the replica is behind (it was called for: {logged})\"");
        assert!(lines[0].ends_with(&both), "{}", lines[0]);
        advance(Duration::from_secs(10)).await;
    }
    let fallbacks = resilience_core::registry().snapshot().fallbacks;
    let counts = fallbacks.iter().find(|fallback| fallback.name.ends_with("::read")).unwrap();
    assert_eq!((counts.calls, counts.served(), counts.unanswered), (4, 0, 4));
}

#[tokio::test(start_paused = true)]
async fn keys_that_overflow_give_a_throttled_warning_that_names_max_keys() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    let builder = resilience_core::RateLimit::builder("users").rate(1000).max_keys(1);
    let users = builder.keyed().register().unwrap();
    let _resident = users.for_key("resident");
    assert_eq!(log.take(), [""; 0]);

    (0..100).for_each(|user| drop(users.for_key(user)));
    advance(Duration::from_secs(10)).await;
    drop(users.for_key("late"));
    let warning = "WARN there is no room for a new key, so it has no lasting state of its own; \
                   raise `max_keys` policy=\"rate_limit\" name=\"users\"";
    assert_eq!(log.take(), [warning.to_owned(), format!("{warning} suppressed=99")]);
}

#[tokio::test(start_paused = true)]
async fn each_move_of_an_adaptive_limit_says_why() {
    let (_isolation, log) = (testing::isolate(), Log::start());
    let pool = resilience_core::Bulkhead::builder("moving").adaptive(true).register().unwrap();
    for (calls, millis) in [(16, 20), (16, 60), (1, 5000)] {
        advance(Duration::from_millis(1)).await;
        let permits: Vec<_> = (0..calls).map(|_| pool.try_acquire().unwrap()).collect();
        advance(Duration::from_millis(millis)).await;
        drop(permits);
    }
    let line = |limit, cause| {
        format!(r#"DEBUG the limit is now {limit} policy="bulkhead" name="moving" cause="{cause}""#)
    };
    assert_eq!(
        log.take_all(),
        [line(12, "latency_rose"), line(3, "queue"), line(10_000, "unused")]
    );
}
