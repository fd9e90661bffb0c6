//! What `wait = "auto"` promises, and where it is the default.

use futures_util::future::join_all;
use resilience_core::SettingValue::{Auto, Duration, Number};
use resilience_core::UnavailableKind::BulkheadFull;
use resilience_core::{Bulkhead, Priority, SettingValue, Timing, bulkhead, priority};

use crate::support::*;

#[bulkhead(name = "auto_wait", max = 10, wait = "auto")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

fn effective(pool: &Bulkhead) -> [SettingValue; 3] {
    let all = pool.snapshot().effective;
    ["max", "wait", "queue"].map(|name| all.iter().find(|it| it.name == name).unwrap().value)
}

#[test]
#[allow(dead_code, reason = "only the declarations matter")]
fn it_is_the_default_with_adaptive_priority_or_fair() {
    #[bulkhead(name = "auto_wait.declared", max = 4)]
    async fn plain() -> Result {
        answer(OK).await
    }
    #[bulkhead(name = "auto_wait.declared", priority = Priority::High)]
    async fn urgent() -> Result {
        answer(OK).await
    }
    #[bulkhead(name = "auto_wait.short", adaptive, queue = 7)]
    async fn short() -> Result {
        answer(OK).await
    }
    let _test = Test::begin();
    let of = |builder: resilience_core::Builder<_>| effective(&builder.register().unwrap());
    let auto = [Number(4), Auto, Number(100_000)];

    assert_eq!(effective(&pool("auto_wait.declared")), auto);
    assert_eq!(of(Bulkhead::builder("fair").max(4).fair()), auto);
    assert_eq!(of(Bulkhead::builder("written").max(4).wait(Timing::Auto)), auto);
    assert_eq!(effective(&pool("auto_wait.short")), [Number(10_000), Auto, Number(7)]);

    let none = [Number(4), Duration(ms(0)), Number(4)];
    assert_eq!(of(Bulkhead::builder("plain").max(4)), none);
    assert_eq!(of(Bulkhead::builder("zero").max(4).adaptive(true).fair().wait(ms(0))), none);
}

#[tokio::test(start_paused = true)]
async fn it_waits_out_a_burst() {
    let test = Test::begin();
    let results = join_all((0..500).map(|_| call(OK.after(100)))).await;
    assert_eq!((results.iter().flatten().count(), test.now()), (500, 5000));
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_slow_calls_before_any_latency_is_known() {
    let _test = Test::begin();
    let results = join_all((0..20).map(|_| call(OK.after(10 * SECOND)))).await;
    assert_eq!(results.iter().flatten().count(), 20);
}

#[tokio::test(start_paused = true)]
async fn no_call_waits_longer_than_the_stated_bound() {
    for usual in [None, Some(10), Some(HOUR)] {
        let test = Test::begin();
        if let Some(usual) = usual {
            call(OK.after(usual)).await.unwrap();
        }
        let _held = [(); 10].map(|()| pool("auto_wait").try_acquire().unwrap());
        let began = test.now();
        assert_eq!(refusal(call(OK).await), BulkheadFull);
        assert!(test.now() - began <= 30_000, "{usual:?}");
        assert_eq!(pool("auto_wait").snapshot().settings.wait, ms(30 * SECOND));
    }
}

#[tokio::test(start_paused = true)]
async fn in_a_lasting_overload_it_refuses_within_about_the_usual_latency() {
    let _test = Test::begin();
    let timed = |priority| async move {
        let began = tokio::time::Instant::now();
        let is_served = priority::with(priority, call(OK.after(100))).await.is_ok();
        (priority, is_served, began.elapsed())
    };
    // There is room for 100 calls a second, and 500 come.
    let mut calls = Vec::new();
    for number in 0..5000 {
        calls.push(tokio::spawn(timed(if number % 10 == 0 {
            Priority::High
        } else {
            Priority::Low
        })));
        wait(2).await;
    }
    let late: Vec<_> = join_all(calls).await.into_iter().skip(2500).flatten().collect();

    assert!(late.iter().filter(|(_, is_served, _)| !is_served).count() > 1900);
    for (priority, is_served, took) in late {
        assert!(is_served || priority == Priority::Low);
        assert!(took <= ms(if is_served { 300 } else { 200 }), "{took:?}");
    }
}
