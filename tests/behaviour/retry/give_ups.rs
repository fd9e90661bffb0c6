//! Why a retry gives up.

use std::time::Duration;

use resilience_core::{
    Cause, EventKind, Events, GiveUp, circuit_breaker, deadline, rate_limit, registry, retry,
    timeout,
};

use crate::support::*;

/// The only give-up so far must be this one, in the events and in the counters.
#[track_caller]
fn assert_gave_up(events: &mut Events, why: GiveUp, error: &str) -> EventKind {
    let events: Vec<_> = drain(events).into_iter().filter(|it| it.give_up().is_some()).collect();
    let [event] = &events[..] else { panic!("{events:?}") };
    assert_eq!(event.give_up(), Some(why));
    assert!(event.error.as_ref().unwrap().ends_with(error), "{event:?}");
    assert_eq!(registry().retry(event.name).unwrap().snapshot().gave_up(why), 1);
    event.kind.clone()
}

fn begin() -> (Test, Events) {
    (Test::begin(), registry().subscribe())
}

fn requested(cause: &Cause<u32, Error>) -> Option<Duration> {
    if let Cause::Error(Error::Busy(millis)) = cause { Some(ms(*millis)) } else { None }
}

#[retry(jitter = 0, retry_after = requested, ignore = Error::is_not_found,
        when = |cause| *cause != Cause::Error(Error::Busy(0)))]
#[timeout("1s")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

#[tokio::test(start_paused = true)]
async fn each_cause_in_the_retry_itself_is_named() {
    let cases = [
        (DOWN, GiveUp::Attempts, "down"),
        (Reply::of(Err(Error::Busy(HOUR))), GiveUp::ServerDelay, "3600000 ms"),
        (Reply::of(Err(Error::Busy(0))), GiveUp::Excluded, "in 0 ms"),
        (HANG, GiveUp::NotIdempotent, "timed out"),
    ];
    for (reply, why, error) in cases {
        let (_test, mut events) = begin();
        play("SN", call).await;
        call(reply).await.unwrap_err();
        assert_gave_up(&mut events, why, error);
    }
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_deadline_is_a_deadline() {
    #[retry(max_elapsed = "150ms", jitter = 0)]
    async fn elapsed() -> Result {
        answer(DOWN).await
    }
    #[retry(idempotent, jitter = 0)]
    #[timeout(total = "150ms")]
    async fn total(reply: Reply) -> Result {
        answer(reply).await
    }
    for case in 0..4 {
        let (_test, mut events) = begin();
        let result = match case {
            0 => elapsed().await,
            1 => total(DOWN).await,
            2 => total(HANG).await,
            _ => deadline::within(ms(150), call(DOWN)).await.unwrap(),
        };
        assert_gave_up(&mut events, GiveUp::Deadline, &result.unwrap_err().to_string());
    }
}

#[tokio::test(start_paused = true)]
async fn an_open_breaker_is_announced_once_and_its_refusals_are_only_counted() {
    #[retry(name = "give_ups.breaker")]
    #[circuit_breaker(window = 1, cooldown = "1m")]
    async fn guarded() -> Result {
        answer(DOWN).await
    }
    let (_test, mut events) = begin();
    guarded().await.unwrap_err();
    let event = assert_gave_up(&mut events, GiveUp::OpenBreaker, "down");
    assert_eq!(event.to_string(), "attempt 1 failed; giving up: the circuit breaker is open");

    unavailable(guarded().await);
    assert!(
        matches!(&drain(&mut events)[..], [only] if matches!(only.kind, EventKind::Refused(_)))
    );
    let all = registry().retry("give_ups.breaker").unwrap().snapshot();
    assert_eq!(all.gave_up(GiveUp::OpenBreaker), 2);
}

#[tokio::test(start_paused = true)]
async fn a_later_attempt_that_a_limit_refuses_is_the_last() {
    #[retry]
    #[rate_limit(rate = 1, per = "1h")]
    async fn limited() -> Result {
        answer(DOWN).await
    }
    let (_test, mut events) = begin();
    unavailable(limited().await);
    assert_gave_up(&mut events, GiveUp::Refused, "is used up");
}

#[tokio::test(start_paused = true)]
async fn the_budget_keeps_its_own_event() {
    #[retry(attempts = 300, budget = 1, delay = "1ms", multiplier = 1)]
    async fn persistent() -> Result {
        answer(DOWN).await
    }
    let (_test, mut events) = begin();
    persistent().await.unwrap_err();
    assert_eq!(assert_gave_up(&mut events, GiveUp::Budget, "down"), EventKind::BudgetExhausted);
}
