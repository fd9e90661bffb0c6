//! `settle`, and reservations.

use resilience_core::UnavailableKind::RateLimited;
use resilience_core::{
    Config, Handling, RateLimit, Rules, hedge, rate_limit, registry, retry, timeout,
};

use crate::support::*;

fn available(name: &str) -> u64 {
    limit(name).snapshot().available
}

#[rate_limit(name = "settled", rate = 100, cost = estimate, settle = |used| *used)]
async fn complete(estimate: u32, used: i128, takes: u64) -> Result<i128> {
    answer(OK.after(takes)).await.map(|_| used)
}

#[tokio::test(start_paused = true)]
async fn a_success_costs_what_it_settles_at_and_a_negative_number_changes_nothing() {
    for (used, left) in [(5, 95), (0, 100), (60, 40), (90, 10), (-1, 40), (i128::MAX, 0)] {
        let _test = Test::begin();
        complete(60, used, 0).await.unwrap();
        assert_eq!(available("settled"), left, "{used}");
        wait(SECOND).await;
        assert_eq!(available("settled"), 100, "{used}");
    }
}

#[tokio::test(start_paused = true)]
async fn tokens_that_have_expired_are_not_refunded_even_if_per_grows() {
    let _test = Test::begin();
    let slow = start(complete(60, 0, 1500)).await;
    wait(1200).await;
    complete(70, 70, 0).await.unwrap();
    registry().configure(Config::from_toml("rate_limit.settled.per = '1m'").unwrap()).unwrap();
    slow.await.unwrap().unwrap();
    assert_eq!(available("settled"), 30);
}

#[tokio::test(start_paused = true)]
async fn an_excess_counts_for_one_per_from_its_settling() {
    let _test = Test::begin();
    complete(10, 500, 400).await.unwrap();
    let refused = unavailable(complete(1, 1, 0).await);
    assert_eq!((refused.kind(), refused.retry_after()), (RateLimited, Some(ms(1000))));
    wait(999).await;
    assert_eq!(available("settled"), 0);
    wait(1).await;
    assert_eq!(available("settled"), 100);
}

#[tokio::test(start_paused = true)]
async fn a_refund_admits_a_waiter_at_once() {
    let test = Test::begin();
    registry().configure(Config::from_toml("rate_limit.settled.wait = '2s'").unwrap()).unwrap();
    let first = start(complete(100, 10, 50)).await;
    complete(90, 90, 0).await.unwrap();
    assert_eq!((first.await.unwrap(), test.starts()), (Ok(10), vec![0, 50]));
}

struct BusyIsInDoubt;

impl Rules<Error> for BusyIsInDoubt {
    fn ignore(&self, error: &Error) -> bool {
        error.is_not_found()
    }

    fn on_error(&self, error: &Error) -> Handling {
        match error {
            Error::Busy(0) => Handling::new().in_doubt(),
            Error::Busy(_) => Handling::new().not_retried(),
            _ => Handling::new(),
        }
    }
}

#[retry(idempotent, attempts = 2, delay = "0s", rules = BusyIsInDoubt)]
#[rate_limit(name = "settled_calls", rate = 10, per = "1m")]
#[rate_limit(name = "settled_tokens", rate = 100, per = "1h", cost = 30, settle = |used| *used)]
#[timeout("1s")]
async fn retried(script: &Script) -> Result {
    script.answer().await
}

#[tokio::test(start_paused = true)]
async fn only_a_failure_that_was_not_carried_out_is_free() {
    let [in_doubt, is_final] = [0, 1].map(|code| Reply::of(Err(Error::Busy(code))));
    for (first, tokens, calls) in
        [(DOWN, 1, 2), (in_doubt, 31, 2), (is_final, 30, 1), (HANG, 31, 2), (NOT_FOUND, 30, 1)]
    {
        let _test = Test::begin();
        let _ = retried(&Script::of([first.clone(), OK])).await;
        let spent = (100 - available("settled_tokens"), 10 - available("settled_calls"));
        assert_eq!(spent, (tokens, calls), "{first:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_alone_can_have_rules() {
    #[rate_limit(name = "settled_alone", rate = 100, cost = 30, settle = |_| 0, rules = BusyIsInDoubt)]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }

    let _test = Test::begin();
    for reply in [DOWN, Reply::of(Err(Error::Busy(0)))] {
        call(reply).await.unwrap_err();
    }
    assert_eq!(available("settled_alone"), 70);
}

#[tokio::test(start_paused = true)]
async fn a_value_that_is_a_failure_costs_what_it_settles_at() {
    #[retry(attempts = 2, delay = "0s", fail_if = |used| *used == 40)]
    #[rate_limit(name = "settled_values", rate = 100, cost = 10, settle = |used| *used)]
    async fn wordy(script: &Script) -> Result {
        script.answer().await
    }

    let _test = Test::begin();
    wordy(&Script::of([Reply::of(Ok(40)), OK])).await.unwrap();
    assert_eq!(available("settled_values"), 59);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_panics_or_hears_of_a_timeout_keeps_its_estimate() {
    #[timeout("1s")]
    async fn inner(reply: Reply) -> Result {
        answer(reply).await
    }
    #[rate_limit(name = "settled_outer", rate = 100, per = "1h", cost = 10, settle = |_| 0)]
    async fn outer(reply: Reply) -> Result {
        inner(reply).await
    }

    let _test = Test::begin();
    outer(DOWN).await.unwrap_err();
    outer(HANG).await.unwrap_err();
    give_up_after(10, outer(HANG)).await;
    assert_panics(outer(PANIC)).await;
    assert_eq!(available("settled_outer"), 70);
}

#[tokio::test(start_paused = true)]
async fn a_hedge_settles_its_winner() {
    #[hedge(idempotent, after = "10ms", budget = "off")]
    #[rate_limit(name = "settled_hedge", rate = 100, cost = 30, settle = |used| *used)]
    async fn hedged(script: &Script) -> Result {
        script.answer().await
    }

    let _test = Test::begin();
    hedged(&Script::of([HANG, OK])).await.unwrap();
    assert_eq!(available("settled_hedge"), 69);
}

struct Client;

#[rate_limit(name = "settled_block", rate = 100, cost = estimate, settle = |used| *used)]
impl Client {
    async fn one(&self, estimate: u32, used: u32) -> Result {
        answer(Reply::of(Ok(used))).await
    }

    async fn all(&self, estimate: u32, parts: &[(u32, u32)]) -> Result {
        let mut sum = 0;
        for &(estimate, used) in parts {
            sum += self.one(estimate, used).await?;
        }
        Ok(sum)
    }

    async fn wrapped(&self, estimate: u32, parts: &[(u32, u32)]) -> Result {
        self.all(estimate, parts).await
    }
}

#[tokio::test(start_paused = true)]
async fn nested_methods_pay_once_for_what_the_innermost_have_used() {
    let cases: [&[_]; 5] =
        [&[(100, 7)], &[(10, 7)], &[(10, 90)], &[(80, 70)], &[(50, 5), (50, 5), (90, 20)]];
    for parts in cases {
        let _test = Test::begin();
        let used = Client.all(60, parts).await.unwrap();
        assert_eq!(100 - available("settled_block"), u64::from(used), "{parts:?}");
        wait(SECOND).await;
        Client.wrapped(60, parts).await.unwrap();
        assert_eq!(100 - available("settled_block"), u64::from(used), "{parts:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reservation_outlives_its_handle_and_keeps_its_estimate_if_it_is_dropped() {
    let _test = Test::begin();
    let tokens = RateLimit::builder("reserved").rate(5000).keyed().register().unwrap();
    let reservation = tokens.for_key("a").cost(3000).reserve().await.unwrap();
    drop(tokens.for_key("a").cost(1000).reserve().await.unwrap());
    assert!(tokens.for_key("a").cost(2000).reserve().await.is_err());
    tokio::spawn(async { reservation.settle(500) }).await.unwrap();
    assert_eq!(tokens.key_state("a"), Some(3500));
}
