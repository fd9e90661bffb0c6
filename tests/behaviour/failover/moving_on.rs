//! What moves a call to the next target, and which error its caller gets.

use resilience_core::{
    EventKind, UnavailableKind, Withheld, circuit_breaker, failover, http, rate_limit, registry,
    timeout,
};

use super::{Host, HostRules, LOST, REVOKED, calls, hosts, stats};
use crate::support::*;

#[failover(name = "failover_careful", over = hosts, as = host, rules = HostRules)]
#[circuit_breaker(name = "failover_careful", key = host.id, consecutive_failures = 2, cooldown = "10s")]
#[timeout("1s")]
async fn careful(hosts: &[Host]) -> Result {
    host.call().await
}

#[failover(over = hosts, as = host, rules = HostRules, idempotent)]
#[timeout(after = "1s", total = "2500ms")]
async fn idempotent(hosts: &[Host]) -> Result {
    host.call().await
}

#[tokio::test(start_paused = true)]
async fn a_failure_moves_on_at_once_and_an_open_breaker_skips_its_target() {
    let test = Test::begin();
    let hosts = hosts([DOWN, OK, OK]);
    for _ in 0..5 {
        assert_eq!(careful(&hosts).await, Ok(1));
    }
    assert_eq!(careful(&hosts[1..]).await, Ok(1));
    assert_eq!((calls(&hosts), test.now()), ([2, 6, 0], 0));
    let stats = stats("failover_careful");
    assert_eq!((stats.answered_by_first, stats.answered_by_later), (1, 5));
    assert_eq!((stats.after_failure, stats.after_refusal), (2, 3));
}

#[test]
fn moving_on_needs_no_timer() {
    #[failover(over = hosts, as = host)]
    async fn call(hosts: &[Host]) -> Result {
        host.call().await
    }
    let _test = Test::begin();
    assert_eq!(futures_util::FutureExt::now_or_never(call(&hosts([DOWN, OK]))), Some(Ok(1)));
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_may_have_taken_effect_needs_idempotent() {
    let _test = Test::begin();
    assert_eq!(careful(&hosts([LOST, OK])).await, Err(Error::Busy(500)));
    assert_eq!(refusal(careful(&hosts([HANG, OK])).await), UnavailableKind::TimedOut);
    assert_eq!(stats("failover_careful").withheld, 2);
    assert_eq!(idempotent(&hosts([LOST, HANG, OK])).await, Ok(2));
}

#[tokio::test(start_paused = true)]
async fn all_targets_share_one_deadline() {
    let test = Test::begin();
    let result = idempotent(&hosts([HANG, HANG, HANG, OK])).await;
    assert_eq!(refusal(result), UnavailableKind::TimedOut);
    assert_eq!((test.starts(), test.now()), (vec![0, 1000, 2000], 2500));
}

#[tokio::test(start_paused = true)]
async fn an_ignored_error_ends_the_call_unless_it_concerns_one_target() {
    let _test = Test::begin();
    assert_eq!(careful(&hosts([NOT_FOUND, OK])).await, Err(Error::NotFound));
    let revoked = hosts([REVOKED, OK]);
    for _ in 0..5 {
        assert_eq!(careful(&revoked).await, Ok(1));
    }
    assert_eq!(calls(&revoked), [5, 5], "no breaker counts it");
}

#[tokio::test(start_paused = true)]
async fn http_rules_move_on_from_a_status_about_the_account() {
    type Response = axum::http::Response<()>;
    fn response(status: u16) -> Response {
        axum::http::Response::builder().status(status).body(()).unwrap()
    }
    #[failover(over = statuses, as = status, rules = http::Rules)]
    async fn returned(statuses: &[u16]) -> anyhow::Result<Response> {
        Ok(response(*status))
    }
    #[failover(over = statuses, as = status, rules = http::Rules)]
    async fn raised(statuses: &[u16]) -> anyhow::Result<u16> {
        Ok(http::error_for_status(response(*status))?.status().as_u16())
    }
    let _test = Test::begin();
    assert_eq!(returned(&[401, 402, 403, 429, 503, 200]).await.unwrap().status(), 200);
    assert_eq!(returned(&[404, 200]).await.unwrap().status(), 404);
    assert_eq!(returned(&[401, 403]).await.unwrap().status(), 403);
    assert_eq!(raised(&[401, 402, 403, 200]).await.unwrap(), 200);
    assert!(raised(&[404, 200]).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn the_caller_gets_the_last_real_failure() {
    let _test = Test::begin();
    let busy = Reply::of(Err(Error::Busy(7)));
    assert_eq!(idempotent(&hosts([DOWN, busy, REVOKED])).await, Err(Error::Busy(7)));
    assert_eq!(idempotent(&hosts([REVOKED, REVOKED])).await, Err(Error::Busy(401)));
    let hosts = hosts([DOWN, DOWN]);
    for _ in 0..2 {
        careful(&hosts[1..]).await.unwrap_err();
    }
    assert_eq!((careful(&hosts).await, calls(&hosts)), (Err(Error::Down), [1, 2]));
}

#[tokio::test(start_paused = true)]
async fn if_all_refuse_the_caller_gets_the_refusal_that_ends_soonest() {
    #[failover(over = hosts, as = host)]
    #[rate_limit(key = host.id, rate = 1, per = "10s", wait = "0s")]
    async fn limited(hosts: &[Host]) -> Result {
        host.call().await
    }
    let _test = Test::begin();
    let hosts = hosts([OK, OK, OK]);
    assert_eq!(limited(&hosts[1..]).await, Ok(1));
    wait(4 * SECOND).await;
    assert_eq!((limited(&hosts).await, limited(&hosts).await), (Ok(0), Ok(2)));
    let refusal = unavailable(limited(&hosts).await);
    assert_eq!((refusal.retry_after().unwrap().as_secs(), refusal.may_have_run()), (6, false));
}

#[tokio::test(start_paused = true)]
async fn no_targets_is_a_refusal() {
    let _test = Test::begin();
    let refusal = unavailable(careful(&[]).await);
    assert_eq!((refusal.kind(), refusal.may_have_run()), (UnavailableKind::NoTargets, false));
    assert_eq!(refusal.to_string(), "failover `failover_careful` has no targets");
    assert_eq!(stats("failover_careful").refused, 1);
}

#[tokio::test(start_paused = true)]
async fn endless_targets_end_at_the_limit() {
    #[failover(over = std::iter::repeat(DOWN), as = reply)]
    async fn endless() -> Result {
        answer(reply).await
    }
    #[failover(over = (0..).filter(|n| n % 2 == 0), as = _even, spread, max_targets = 3)]
    async fn capped() -> Result {
        answer(DOWN).await
    }
    let test = Test::begin();
    assert_eq!((endless().await, test.bodies()), (Err(Error::Down), 1000));
    assert_eq!((capped().await, test.bodies()), (Err(Error::Down), 1003));
}

#[tokio::test(start_paused = true)]
async fn events_say_what_failed_and_what_was_withheld() {
    let _test = Test::begin();
    let mut events = registry().subscribe();
    careful(&hosts([DOWN, LOST, OK])).await.unwrap_err();
    let [moved, withheld] = &drain(&mut events)[..] else { panic!("expected two events") };
    assert!(matches!(moved.kind, EventKind::FailingOver { target: 1, .. }));
    assert_eq!(moved.error.as_deref(), Some("down"));
    assert_eq!(withheld.kind, EventKind::Withheld(Withheld::Failover));
}
