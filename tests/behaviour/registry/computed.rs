//! Settings that are computed for each call.

use std::time::Duration;

use futures_util::FutureExt;
use resilience_core::UnavailableKind::{BulkheadFull, RateLimited, TimedOut};
use resilience_core::{
    Bulkhead, Config, RateLimit, SettingValue, Source, Timeout, bulkhead, circuit_breaker, hedge,
    rate_limit, registry, retry, timeout,
};

use crate::support::*;

fn configure(toml: &str) {
    registry().configure(Config::from_toml(toml).unwrap()).unwrap();
}

#[rate_limit(name = "plan_rate", key = tenant, rate = quota, per = "1m")]
async fn search(tenant: u32, quota: i128) -> Result {
    answer(OK).await
}

#[rate_limit(name = "plan_rate", key = tenant, rate = quota)]
fn suggest((tenant, quota): (u32, u8)) -> impl Future<Output = Result> {
    async { answer(OK).await }
}

/// How many of ten calls are admitted.
async fn admitted(tenant: u32, quota: i128) -> usize {
    let mut admitted = 0;
    for _ in 0..10 {
        admitted += usize::from(search(tenant, quota).await.is_ok());
    }
    admitted
}

#[tokio::test(start_paused = true)]
async fn each_key_has_the_rate_of_its_latest_call_and_keeps_what_it_has_spent() {
    let _test = Test::begin();
    assert_eq!([admitted(1, 2).await, admitted(2, 5).await, admitted(1, 6).await], [2, 5, 4]);
    assert_eq!(unavailable(suggest((2, 3)).await).retry_after(), Some(ms(60 * SECOND)));
    suggest((2, 9)).await.unwrap();
    assert_eq!(limit("plan_rate").key_state(2), Some(3));
    assert_eq!(admitted(1, i128::MAX).await, 10);
    assert_eq!(limit("plan_rate").snapshot().available, 3);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_overflows_never_gets_the_higher_rate_of_another() {
    let test = Test::begin();
    configure("rate_limit.plan_rate = { max_keys = 1, wait = '1h' }");
    search(0, 1).await.unwrap();
    search(1, 1).await.unwrap();
    let waiter = start(search(1, 1)).await;
    // So many that one of them is sure to share its limit.
    for tenant in 2..20_000 {
        let _ = search(tenant, 1000).now_or_never();
    }
    waiter.await.unwrap().unwrap();
    assert_eq!(test.now(), 60_000);
}

#[tokio::test(start_paused = true)]
async fn an_idle_key_among_many_keeps_its_rate() {
    let _test = Test::begin();
    for tenant in 0..12_000 {
        search(tenant, 100).await.unwrap();
    }
    assert_eq!(limit("plan_rate").key_state(5), Some(99));
}

#[tokio::test(start_paused = true)]
async fn a_rate_of_zero_or_less_refuses_the_call_and_its_keys_waiters() {
    let test = Test::begin();
    configure("rate_limit.plan_rate.wait = '1h'");
    search(1, 1).await.unwrap();
    let waiter = start(search(1, 1)).await;
    for quota in [0, -1, i128::MIN] {
        let refused = unavailable(search(1, quota).await);
        assert_eq!((refused.kind(), refused.retry_after()), (RateLimited, None));
    }
    assert_eq!((refusal(waiter.await.unwrap()), test.now(), test.bodies()), (RateLimited, 0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_configured_value_is_a_ceiling_and_the_snapshot_says_so() {
    let _test = Test::begin();
    let rate = || {
        let rate = limit("plan_rate").snapshot().effective[0];
        (rate.is_computed, rate.value, rate.source)
    };
    configure("defaults.rate_limit.rate = 1");
    assert_eq!(admitted(1, 3).await, 3);
    assert_eq!(rate(), (true, SettingValue::Computed, Source::Attribute));
    configure("rate_limit.plan_rate.rate = 4");
    assert_eq!([admitted(1, 9).await, admitted(2, 2).await], [1, 2]);
    assert_eq!(rate(), (true, SettingValue::Number(4), Source::Table));
    configure("");
    assert_eq!(limit("plan_rate").key_state(1), Some(5));
}

#[bulkhead(name = "plan_max", key = tenant, max = seats, wait = "1m")]
async fn export(tenant: u32, seats: i64) -> Result {
    answer(OK.after(100)).await
}

#[tokio::test(start_paused = true)]
async fn each_key_has_its_own_max_and_a_queue_as_long() {
    let test = Test::begin();
    let calls = [start(export(1, 1)).await, start(export(1, 1)).await];
    for seats in [1, 0, -1] {
        assert_eq!(refusal(export(1, seats).await), BulkheadFull);
    }
    export(1, i64::MAX).await.unwrap();
    for call in calls {
        call.await.unwrap().unwrap();
    }
    assert_eq!(test.starts(), [0, 0, 0]);
    configure("bulkhead.plan_max.max = 7");
    assert_eq!(pool("plan_max").snapshot().limit, 7);
}

#[retry(idempotent, delay = "0s")]
#[circuit_breaker(name = "plan_time")]
#[timeout(name = "plan_time", after = each, total = all)]
async fn timed(each: Duration, all: &Duration, reply: Reply) -> Result {
    answer(reply).await
}

#[tokio::test(start_paused = true)]
async fn each_call_has_its_own_timeouts_under_the_ceiling() {
    let test = Test::begin();
    let (long, short) = (ms(250), ms(30));
    let _ = tokio::join!(timed(ms(100), &long, HANG), timed(Duration::MAX, &short, HANG));
    assert_eq!((test.starts(), test.now()), (vec![0, 0, 100, 200], 250));
    timed(Duration::MAX, &Duration::MAX, OK.after(HOUR)).await.unwrap();

    let test = Test::begin();
    configure("timeout.plan_time.total = '40ms'");
    assert_eq!((refusal(timed(long, &long, HANG).await), test.now()), (TimedOut, 40));
    assert_eq!(registry().timeout("plan_time").unwrap().snapshot().timed_out, 1);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_of_zero_refuses_the_call_and_blames_nobody() {
    let test = Test::begin();
    for (each, all) in [(0, 100), (100, 0)] {
        let refused = unavailable(timed(ms(each), &ms(all), OK).await);
        assert_eq!((refused.kind(), refused.may_have_run()), (TimedOut, false));
    }
    assert_eq!((test.bodies(), breaker("plan_time").snapshot().failures), (0, 0));
}

struct Account {
    id: u32,
    quota: u32,
}

#[rate_limit(name = "plan_block", key = self.id, rate = self.quota, per = "1m")]
#[timeout(patience)]
impl Account {
    #[hedge(idempotent)]
    async fn read(&self, patience: Duration, reply: Reply) -> Result {
        answer(reply).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_block_computes_from_self_and_from_its_methods_arguments() {
    let (test, account) = (Test::begin(), Account { id: 1, quota: 1 });
    assert_eq!((refusal(account.read(ms(5), HANG).await), test.now()), (TimedOut, 5));
    assert_eq!(refusal(account.read(ms(5), OK).await), RateLimited);
}

#[tokio::test(start_paused = true)]
async fn a_handle_is_given_the_value() {
    let test = Test::begin();
    let rates = RateLimit::builder("plan_rate").computed_rate().register().unwrap().for_key(1);
    assert_eq!(rates.try_acquire().unwrap_err().kind(), RateLimited);
    rates.with_rate(2).try_acquire().unwrap();
    assert_eq!([(); 2].map(|()| rates.try_acquire().is_ok()), [true, false]);

    let seats = Bulkhead::builder("by_hand").computed_max().adaptive(true).register().unwrap();
    let seats = seats.with_max(1).for_key(1);
    let _permit = seats.try_acquire().unwrap();
    assert!(seats.try_acquire().is_err() && seats.with_max(0).acquire().await.is_err());

    let timer = Timeout::builder("by_hand").computed_after().register().unwrap();
    assert_eq!(refusal(timer.call(answer(OK)).await), TimedOut);
    assert_eq!(refusal(timer.with_after(ms(9)).call(answer(HANG)).await), TimedOut);
    assert_eq!((test.bodies(), test.now()), (1, 9));

    let fixed = RateLimit::builder("by_hand").rate(1).register().unwrap();
    fixed.with_rate(0).try_acquire().unwrap();
}

#[test]
fn every_use_of_a_name_computes_a_setting_or_none_does() {
    let _test = Test::begin();
    let mistakes = [
        RateLimit::builder("plan_rate").keyed().rate(5).per(ms(60 * SECOND)).register().err(),
        Timeout::builder("plan_time").computed_after().register().err(),
    ];
    for mistake in mistakes.map(Option::unwrap) {
        let [message] = mistake.messages() else { panic!("{mistake}") };
        assert!(message.ends_with("compute it in every use, or use two names"), "{message}");
    }
}
