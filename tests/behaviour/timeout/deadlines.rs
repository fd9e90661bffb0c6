//! `total` and `deadline::within`: what they bound, and what the calls below them do.

use std::time::Duration;

use resilience_core::UnavailableKind::{RateLimited, TimedOut};
use resilience_core::deadline::{remaining, within};
use resilience_core::{Config, Timeout, bulkhead, fallback, rate_limit, registry, retry, timeout};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn total_bounds_the_attempts_and_delays_together() {
    #[retry(idempotent, attempts = 9, jitter = 0, multiplier = 1)]
    #[timeout(name = "deadline.all", after = "1s", total = "2500ms")]
    async fn call() -> Result {
        answer(HANG).await
    }
    let test = Test::begin();
    let timed_out = unavailable(call().await);
    assert_eq!((timed_out.kind(), timed_out.name()), (TimedOut, "deadline.all"));
    assert!(timed_out.may_have_run());
    assert_eq!((test.starts(), test.now()), (vec![0, 1100, 2200], 2500));
}

#[tokio::test(start_paused = true)]
async fn total_bounds_the_queueing_too() {
    #[bulkhead(name = "deadline.queue", max = 1, wait = "1h")]
    #[timeout(total = "1s")]
    async fn call() -> Result {
        answer(OK).await
    }
    let test = Test::begin();
    let _permit = pool("deadline.queue").try_acquire().unwrap();
    let timed_out = unavailable(call().await);
    assert_eq!((timed_out.kind(), timed_out.may_have_run(), test.now()), (TimedOut, false, 1000));
    assert_eq!((test.bodies(), pool("deadline.queue").snapshot().queued), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn the_fallback_runs_after_total_and_outside_it() {
    #[timeout(total = "1s")]
    #[fallback(fn = slow)]
    async fn call() -> Result<Option<Duration>> {
        assert_eq!(remaining(), Some(ms(1000)));
        std::future::pending().await
    }
    async fn slow() -> Result<Option<Duration>> {
        wait(5000).await;
        Ok(remaining())
    }
    let test = Test::begin();
    assert_eq!((call().await, test.now()), (Ok(None), 6000));
}

#[tokio::test(start_paused = true)]
async fn remaining_is_the_least_that_the_callers_have_left() {
    #[timeout(after = "1s", total = "5s")]
    async fn inner() -> Result<Option<Duration>> {
        wait(100).await;
        Ok(remaining())
    }
    let _test = Test::begin();
    assert_eq!(inner().await, Ok(Some(ms(4900))));
    assert_eq!(within(ms(300), inner()).await, Ok(Ok(Some(ms(200)))));
    assert_eq!(within(ms(9000), inner()).await, Ok(Ok(Some(ms(4900)))));

    let spawned = within(ms(50), async { tokio::spawn(async { remaining() }).await.unwrap() });
    let (_, sibling, spawned) =
        tokio::join!(within(ms(9), wait(5)), async { remaining() }, spawned);
    assert_eq!((sibling, spawned, remaining()), (None, Ok(None), None));
}

#[tokio::test(start_paused = true)]
async fn a_zero_deadline_starts_nothing_and_an_enormous_one_is_fine() {
    let test = Test::begin();
    let timed_out = within(Duration::ZERO, answer(OK)).await.unwrap_err();
    assert_eq!(
        (timed_out.to_string(), timed_out.may_have_run()),
        ("`deadline` timed out".into(), false)
    );
    assert_eq!(test.bodies(), 0);
    assert_eq!(within(Duration::MAX, answer(OK.after(HOUR))).await, Ok(Ok(1)));
    assert!(within(ms(5), answer(HANG)).await.unwrap_err().may_have_run());
}

#[tokio::test]
async fn no_body_starts_after_the_deadline_has_passed() {
    #[bulkhead(max = 1)]
    async fn inner() -> Result {
        answer(OK).await
    }
    async fn dawdle() -> Result {
        while remaining() != Some(Duration::ZERO) {
            std::thread::yield_now();
        }
        inner().await
    }
    #[timeout(total = "1ms")]
    async fn outer() -> Result {
        dawdle().await
    }
    let test = Test::begin();
    assert_eq!(within(ms(1), dawdle()).await.unwrap_err().kind(), TimedOut);
    assert_eq!((refusal(outer().await), test.bodies()), (TimedOut, 0));
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_would_come_too_late_is_refused_at_once() {
    #[rate_limit(rate = 1, wait = "1h")]
    async fn call() -> Result {
        answer(OK).await
    }
    let test = Test::begin();
    call().await.unwrap();
    let refused = unavailable(within(ms(1000), call()).await.unwrap());
    assert_eq!(
        (refused.kind(), refused.retry_after(), test.now()),
        (RateLimited, Some(ms(1000)), 0)
    );
    assert_eq!(within(ms(1001), call()).await, Ok(Ok(1)));
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_cannot_sleep_gives_its_last_result() {
    #[retry(attempts = 9, jitter = 0)]
    async fn inner() -> Result {
        answer(DOWN).await
    }
    #[retry(attempts = 9, jitter = 0)]
    #[timeout(total = "700ms")]
    async fn own() -> Result {
        answer(DOWN).await
    }
    let test = Test::begin();
    assert_eq!((within(ms(700), inner()).await, test.now()), (Ok(Err(Error::Down)), 300));
    assert_eq!((own().await, test.now(), test.bodies()), (Err(Error::Down), 600, 6));
}

#[tokio::test(start_paused = true)]
async fn work_that_a_deadline_cut_short_is_repeated_only_if_idempotent() {
    #[retry]
    async fn write() -> Result {
        within(ms(10), answer(HANG)).await?
    }
    let test = Test::begin();
    assert_eq!((refusal(write().await), test.bodies()), (TimedOut, 1));
}

#[tokio::test(start_paused = true)]
async fn a_handle_has_total_and_a_file_can_turn_each_limit_off() {
    let test = Test::begin();
    let builder = Timeout::builder("deadline_handle").after(ms(100)).total(ms(300));
    let limit = builder.register().unwrap();
    let configure = |settings: &str| {
        let file = format!("[timeout.deadline_handle]\n{settings}");
        registry().configure(Config::from_toml(&file).unwrap()).unwrap();
    };
    configure("after = 'off'");
    assert_eq!((refusal(limit.call(answer(HANG)).await), test.now()), (TimedOut, 300));
    configure("after = 'off'\ntotal = 'off'");
    assert_eq!(limit.call(answer(HANG)).await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_came_in_time_counts_however_late_it_is_collected() {
    #[timeout(total = "1s")]
    async fn call() -> Result {
        answer(OK.after(10)).await
    }
    let _test = Test::begin();
    let mut calls =
        std::pin::pin!(async { tokio::join!(call(), within(ms(1000), answer(OK.after(10)))) });
    assert!(futures_util::poll!(&mut calls).is_pending());
    wait(5000).await;
    assert_eq!(calls.await, (Ok(1), Ok(Ok(1))));
}

#[tokio::test(start_paused = true)]
async fn a_late_poll_starts_no_body_that_was_queued() {
    #[bulkhead(name = "deadline.late", max = 1, wait = "1h")]
    async fn call() -> Result {
        answer(OK).await
    }
    let test = Test::begin();
    let permit = pool("deadline.late").try_acquire().unwrap();
    let mut late = std::pin::pin!(within(ms(1000), call()));
    assert!(futures_util::poll!(&mut late).is_pending());
    drop(permit);
    wait(5000).await;
    assert_eq!((late.await.unwrap_err().kind(), test.bodies()), (TimedOut, 0));
    assert_eq!(pool("deadline.late").snapshot().in_flight, 0);
}

#[tokio::test(start_paused = true)]
async fn a_file_can_turn_off_a_total_that_stands_alone() {
    #[timeout(name = "deadline_lone", total = "1s")]
    async fn call() -> Result {
        answer(HANG).await
    }
    let _test = Test::begin();
    registry()
        .configure(Config::from_toml("timeout.deadline_lone.total = 'off'").unwrap())
        .unwrap();
    assert_eq!(call().await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn no_body_of_a_fan_out_starts_after_the_deadline() {
    use futures_util::{StreamExt, future::join_all, stream};

    #[resilience_core::bulkhead(max = 50, wait = "1h", queue = 5000)]
    async fn queued() -> Result {
        answer(OK.after(100)).await
    }
    #[resilience_core::retry]
    async fn ungated() -> Result {
        answer(OK.after(100)).await
    }
    for fan_out in 0..3 {
        let test = Test::begin();
        let all = async {
            match fan_out {
                0 => join_all((0..5000).map(|_| queued())).await.len(),
                1 => stream::repeat_with(queued).buffer_unordered(20).count().await,
                _ => stream::repeat_with(ungated).buffer_unordered(20).count().await,
            }
        };
        resilience_core::deadline::within(ms(SECOND), all).await.unwrap_err();
        assert_eq!(test.starts().last(), Some(&900), "{fan_out}");
    }
}
