//! The text of the failure that an opening or a retry carries.

use std::cell::Cell;
use std::{fmt, io};

use futures_util::{Stream, StreamExt, stream};
use resilience_core::State::{HalfOpen, Open};
use resilience_core::{
    CircuitBreaker, Events, Trouble, Unavailable, circuit_breaker, registry, retry, timeout,
};

use crate::support::*;

fn errors(events: &mut Events) -> Vec<String> {
    drain(events).into_iter().filter_map(|event| Some(event.error?.to_string())).collect()
}

fn error_of(name: &str) -> Option<String> {
    breaker(name).snapshot().error.as_deref().map(str::to_owned)
}

#[circuit_breaker(name = "text", window = 4, probes = 2, cooldown = "1s")]
#[timeout("1s")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

fn busy(millis: u64) -> Reply {
    Reply::of(Err(Error::Busy(millis)))
}

#[tokio::test(start_paused = true)]
async fn an_opening_and_a_failed_trial_carry_their_failure_until_it_closes() {
    let _test = Test::begin();
    let mut events = registry().subscribe();
    play("SSSSF", call).await;
    assert_eq!(error_of("text"), None);
    call(busy(1)).await.unwrap_err();
    assert_eq!(error_of("text").unwrap(), "come back in 1 ms");

    wait(SECOND).await;
    play("SF", call).await;
    assert_eq!(error_of("text").unwrap(), "down");
    wait(SECOND).await;
    play("SS", call).await;
    assert_eq!(errors(&mut events), ["come back in 1 ms", "down"]);
    assert_eq!((error_of("text"), breaker("text").snapshot().trouble), (None, None));
}

#[tokio::test(start_paused = true)]
async fn an_opening_by_a_success_carries_the_failure_before_it() {
    let _test = Test::begin();
    let mut events = registry().subscribe();
    play("FFSS", call).await;
    wait(SECOND).await;
    call(busy(2)).await.unwrap_err();
    play("S", call).await;
    assert_eq!(errors(&mut events), ["down", "come back in 2 ms"]);
}

#[tokio::test(start_paused = true)]
async fn timeouts_errors_and_hangs_are_told_apart() {
    #[circuit_breaker(name = "text.hang", hang = "1s")]
    async fn untimed(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    for reply in [DOWN, HANG, HANG, HANG] {
        call(reply).await.unwrap_err();
    }
    let all = breaker("text").snapshot();
    assert_eq!((all.trouble, all.opened_by_timeouts), (Some(Trouble::Timeouts), 1));
    assert!(error_of("text").unwrap().ends_with("timed out"));

    wait(SECOND).await;
    play("FF", call).await;
    let all = breaker("text").snapshot();
    assert_eq!((all.trouble, all.opened_by_errors), (Some(Trouble::Errors), 2));

    for _ in 0..10 {
        give_up_after(SECOND, untimed(HANG)).await;
    }
    let all = breaker("text.hang").snapshot();
    assert_eq!((all.state, all.trouble, &all.error), (HalfOpen, Some(Trouble::Silence), &None));
}

#[tokio::test(start_paused = true)]
async fn an_error_is_written_by_whatever_trait_it_has() {
    #[derive(Debug, thiserror::Error)]
    #[error("no answer from https://app:secret@api.example/v1?key=secret")]
    struct Outer(#[source] Quoting);
    #[derive(Debug, thiserror::Error)]
    #[error("cannot connect: {0}")]
    struct Quoting(#[source] io::Error);
    #[derive(Debug)]
    #[allow(dead_code, reason = "only `Debug` reads the fields")]
    enum OnlyDebug {
        Unit,
        Tuple(&'static str),
        Named { card: u64 },
    }
    struct Mute;

    macro_rules! fail_with {
        ($Error:ty, $error:expr) => {{
            #[retry(attempts = 1)]
            async fn fail() -> std::result::Result<(), $Error> {
                Err($error)
            }
            assert!(fail().await.is_err());
        }};
    }
    fn outer() -> Outer {
        Outer(Quoting(io::Error::other("refused")))
    }
    let _test = Test::begin();
    let mut events = registry().subscribe();
    fail_with!(Outer, outer());
    fail_with!(anyhow::Error, outer().into());
    fail_with!(Box<dyn std::error::Error>, outer().into());
    fail_with!(String, "two\nlines".into());
    fail_with!(OnlyDebug, OnlyDebug::Unit);
    fail_with!(OnlyDebug, OnlyDebug::Tuple("sesame"));
    fail_with!(OnlyDebug, OnlyDebug::Named { card: 4242 });
    fail_with!((u16, u64), (402, 4242));
    fail_with!(Mute, Mute);

    let (errors, chain) =
        (errors(&mut events), "no answer from https://api.example: cannot connect: refused");
    assert_eq!(errors[..7], [chain, chain, chain, "two lines", "Unit", "Tuple", "Named"]);
    assert_eq!(errors[7], "an error of type `(u16, u64)`");
    assert!(errors[8].ends_with("::Mute`"), "{errors:?}");
}

/// The text of this error, which must be the same in a snapshot and in an event.
fn text_of(error: &str) -> String {
    let _test = Test::begin();
    let mut events = registry().subscribe();
    let fragile = CircuitBreaker::builder("text.secret").window(1).register().unwrap();
    fragile.try_acquire().unwrap().failure_with(error);
    let text = error_of("text.secret").unwrap();
    assert_eq!(errors(&mut events), [text.as_str()]);
    text
}

#[test]
fn no_secret_reaches_an_event_or_a_snapshot() {
    for (error, text) in [
        ("POST https://chat.example/bot12:sesame/send: 502", "POST https://chat.example: 502"),
        ("host=db password=sesame user=app", "host=db password=… user=app"),
        ("refused\nBearer sesame", "refused Bearer …"),
        ("dial app:sesame@tcp(db:3306)/shop", "dial …@tcp(db:3306)/shop"),
        (
            r#"GET https://x.example/?q={"a":"b","t":"sesame"} failed"#,
            "GET https://x.example failed",
        ),
    ] {
        assert_eq!(text_of(error), text);
    }
}

#[test]
fn a_secret_that_is_cut_in_half_is_not_shown() {
    // Only the first 4,096 bytes are read, which here end before the `@`.
    let error = format!("token={} dial app:sesame@tcp(db)", "x".repeat(4074));
    assert_eq!(text_of(&error), "token=… dial…");
}

thread_local! {
    static WRITTEN: Cell<u32> = const { Cell::new(0) };
}

/// An error whose `Display` counts its uses, and then runs this.
struct Watched(fn());

impl fmt::Display for Watched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        WRITTEN.set(WRITTEN.get() + 1);
        self.0();
        f.write_str("watched")
    }
}

impl From<Unavailable> for Watched {
    fn from(_: Unavailable) -> Self {
        Self(|| {})
    }
}

#[tokio::test(start_paused = true)]
async fn no_text_is_made_that_nobody_gets() {
    #[retry(attempts = 2, budget = "off")]
    #[circuit_breaker(name = "text.cheap", window = 20)]
    async fn flaky(fails: bool) -> std::result::Result<(), Watched> {
        if fails { Err(Watched(|| {})) } else { Ok(()) }
    }
    let _test = Test::begin();
    // The log of another test would switch on lines and spans for all threads.
    let _no_log = tracing::subscriber::set_default(tracing::subscriber::NoSubscriber::new());
    for call in 1..=1000 {
        assert_eq!(flaky(call % 10 == 0).await.is_err(), call % 10 == 0);
    }
    assert_eq!(WRITTEN.get(), 0);

    let _subscribers = [registry().subscribe(), registry().subscribe()];
    assert!(flaky(true).await.is_err());
    assert_eq!(WRITTEN.get(), 2, "once for the retry, and once for giving up");
}

#[tokio::test(start_paused = true)]
async fn no_text_is_made_for_failures_beside_the_usual_successes() {
    let _test = Test::begin();
    let shedding = CircuitBreaker::builder("text.shedding").register().unwrap();
    for tick in 0..400 {
        shedding.try_acquire().unwrap().success();
        for _ in 0..if tick < 200 { 0 } else { 5 } {
            shedding.try_acquire().unwrap().failure_with(Watched(|| {}));
        }
        wait(50).await;
    }
    assert_eq!(WRITTEN.take(), 0);
}

#[test]
fn a_display_may_use_the_breaker_and_its_panic_loses_no_failure() {
    let displays: [(fn(), &str); 2] = [
        (|| breaker("text.rough").force_open(), "closed -> forced_open: set by hand"),
        (|| panic!("a bug in `Display`"), "closed -> open: 1 of 1 calls failed"),
    ];
    for (display, expected) in displays {
        let _test = Test::begin();
        let rough = CircuitBreaker::builder("text.rough").window(1).register().unwrap();
        let mut events = registry().subscribe();
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            rough.try_acquire().unwrap().failure_with(Watched(display));
        }));
        let events: Vec<_> = drain(&mut events).iter().map(|it| it.kind.to_string()).collect();
        assert_eq!((events, rough.snapshot().failures), (vec![expected.to_owned()], 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_streams_item_gives_its_own_error() {
    #[circuit_breaker(name = "text.stream", stream, window = 1)]
    async fn feed() -> Result<impl Stream<Item = io::Result<u32>>> {
        Ok(stream::iter([Ok(1), Err(io::Error::other("reset by peer"))]))
    }
    let _test = Test::begin();
    assert_eq!(feed().await.unwrap().count().await, 2);
    assert_eq!(error_of("text.stream").unwrap(), "reset by peer");
}

#[tokio::test(start_paused = true)]
async fn a_keyed_name_shows_the_failure_of_the_key_in_trouble_longest() {
    let _test = Test::begin();
    let hosts = CircuitBreaker::builder("text.hosts").window(1).keyed().register().unwrap();
    hosts.for_key("a").try_acquire().unwrap().failure_with("a is down");
    wait(1).await;
    hosts.for_key("b").call(answer(DOWN)).await.unwrap_err();
    assert_eq!((hosts.state(), error_of("text.hosts").unwrap().as_str()), (Open, "a is down"));
    hosts.for_key("a").reset();
    assert_eq!(error_of("text.hosts").unwrap(), "an error of type `behaviour::support::Error`");
}
