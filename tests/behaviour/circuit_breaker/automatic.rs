//! The automatic window and cooldown.

use std::time::Duration;

use futures_util::future::join_all;
use resilience_core::State::{Closed, HalfOpen, Open};
use resilience_core::{CircuitBreaker, Config, Timing, Window, circuit_breaker, registry};

use crate::support::*;

const MINUTE: u64 = 60 * SECOND;
const DAY: u64 = 24 * HOUR;

#[circuit_breaker(name = "automatic")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

fn automatic() -> CircuitBreaker {
    breaker("automatic")
}

/// Makes so many calls with a pause after each, and counts those that succeed.
async fn traffic(calls: u32, pause: u64, reply: Reply) -> u32 {
    let mut served = 0;
    for _ in 0..calls {
        served += u32::from(call(reply.clone()).await.is_ok());
        wait(pause).await;
    }
    served
}

fn cooldown() -> Duration {
    automatic().snapshot().cooldown_left.expect("it should be open")
}

/// Fails every trial for so long, and gives the cooldown that follows.
async fn stay_down(millis: u64) -> Duration {
    while automatic().snapshot().since < ms(millis) {
        tokio::time::sleep(cooldown()).await;
        while automatic().state() != Open {
            play("F", call).await;
        }
    }
    cooldown()
}

#[tokio::test(start_paused = true)]
async fn a_blip_does_not_open_a_busy_breaker_but_an_outage_does() {
    let _test = Test::begin();
    traffic(1000, 2, OK).await;
    traffic(150, 2, DOWN).await;
    assert_eq!(traffic(1000, 2, OK).await, 1000);

    traffic(510, 2, DOWN).await;
    assert_eq!((automatic().state(), automatic().snapshot().opened_by_errors), (Open, 1));
}

#[tokio::test(start_paused = true)]
async fn a_few_errors_that_overtake_the_successes_do_not_open_it() {
    let _test = Test::begin();
    let reply =
        |n: u32, every| if n.is_multiple_of(every) { DOWN.after(1) } else { OK.after(3 * SECOND) };
    join_all((0..400).map(|n| call(reply(n, 10)))).await;
    assert_eq!(automatic().state(), Closed);

    // The same in steady traffic, from an empty window.
    automatic().reset();
    for n in 0..1000 {
        start(call(reply(n, 10))).await;
        wait(5).await;
    }
    assert_eq!(automatic().snapshot().rejected, 0);

    wait(10 * SECOND).await;
    let mut most_fail = std::pin::pin!(join_all((0..400).map(|n| call(reply(n, 2)))));
    assert!(tokio::time::timeout(ms(2), &mut most_fail).await.is_err());
    assert_eq!(automatic().state(), Open);
}

#[tokio::test(start_paused = true)]
async fn long_calls_with_a_few_quick_errors_fill_an_empty_window_without_opening_it() {
    let _test = Test::begin();
    assert_eq!(call(OK.after(10 * SECOND)).await, Ok(1));
    for n in 0..600 {
        start(call(if n % 5 == 0 { DOWN } else { OK.after(10 * SECOND) })).await;
        wait(50).await;
    }
    assert_eq!(automatic().snapshot().rejected, 0);
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_a_minute_ago_costs_a_burst_no_call_and_is_forgotten_after_an_hour() {
    for (idle, state, served) in
        [(MINUTE, HalfOpen, 3), (MINUTE + 500, HalfOpen, 100), (HOUR + 500, Closed, 100)]
    {
        let _test = Test::begin();
        traffic(20, 0, DOWN).await;
        wait(idle).await;
        assert_eq!(automatic().state(), state);
        let burst = join_all((0..100).map(|_| call(OK.after(5)))).await;
        assert_eq!(burst.iter().flatten().count(), served);
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_successes_long_ago_does_not_outvote_new_failures() {
    let _test = Test::begin();
    play(&"S".repeat(20_000), call).await;
    wait(3 * SECOND).await;
    play(&"F".repeat(10), call).await;
    assert_eq!(automatic().state(), Open);
}

#[tokio::test(start_paused = true)]
async fn a_success_does_not_open_it_for_a_blip_that_is_over() {
    let _test = Test::begin();
    play(&"S".repeat(200), call).await;
    wait(SECOND).await;
    play(&"F".repeat(100), call).await;
    wait(1100).await;
    play(&"S".repeat(200), call).await;
}

#[tokio::test(start_paused = true)]
async fn a_host_that_is_called_once_a_minute_and_always_fails_opens() {
    let _test = Test::begin();
    traffic(19, MINUTE, DOWN).await;
    play("F", call).await;
    assert_eq!(automatic().state(), Open);
}

#[tokio::test(start_paused = true)]
async fn failures_from_ten_days_ago_are_forgotten() {
    let _test = Test::begin();
    play(&"F".repeat(19), call).await;
    wait(10 * DAY).await;
    play("FFF", call).await;
    assert_eq!((automatic().state(), automatic().snapshot().window_calls), (Closed, 3));
}

#[tokio::test(start_paused = true)]
async fn a_time_window_reaches_back_unless_min_calls_is_written() {
    let _test = Test::begin();
    let builder = |name| CircuitBreaker::builder(name).window(ms(10 * SECOND));
    let breakers = [builder("reaching"), builder("exact").min_calls(20), builder("rewritten")];
    let breakers = breakers.map(|builder| builder.register().unwrap());
    registry()
        .configure(Config::from_toml("circuit_breaker.rewritten.min_calls = 20").unwrap())
        .unwrap();

    for _ in 0..20 {
        wait(SECOND).await;
        for breaker in &breakers {
            breaker.try_acquire().unwrap().failure();
        }
    }
    assert_eq!(breakers.map(|breaker| breaker.state()), [Open, Closed, Closed]);
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_two_seconds_is_over_after_about_two() {
    let _test = Test::begin();
    traffic(100, 20, DOWN).await;
    assert!(traffic(100, 20, OK).await >= 75);
}

#[tokio::test(start_paused = true)]
async fn a_trip_within_five_seconds_of_closing_continues_the_outage() {
    for (spell, continues) in [(5 * SECOND, true), (5 * SECOND + 1, false)] {
        let _test = Test::begin();
        play(&"F".repeat(20), call).await;
        tokio::time::sleep(stay_down(5 * MINUTE).await).await;
        play("SS", call).await;
        wait(spell).await;
        play(&"F".repeat(20), call).await;

        let since = automatic().snapshot().since;
        assert_eq!([cooldown() > ms(10 * SECOND), since > ms(5 * MINUTE)], [continues; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_trial_ends_as_soon_as_its_verdict_is_certain() {
    for (probes, state) in
        [("SS", Closed), ("FF", Open), ("SF", HalfOpen), ("SFS", Closed), ("FSFF", Open)]
    {
        let _test = Test::begin();
        play(&"F".repeat(20), call).await;
        wait(500).await;
        play(probes, call).await;
        assert_eq!(automatic().state(), state, "{probes}");
    }
}

#[tokio::test(start_paused = true)]
async fn failures_do_not_open_it_while_successes_go_on_but_do_once_they_stop() {
    let _test = Test::begin();
    traffic(60, SECOND, OK).await;
    for _ in 0..60 {
        play("S", call).await;
        traffic(50, 20, DOWN).await;
    }
    assert_eq!(automatic().snapshot().opened_by_errors, 0);
    traffic(500, 20, DOWN).await;
    assert_eq!(automatic().snapshot().opened_by_errors.min(1), 1);
}

#[tokio::test(start_paused = true)]
async fn written_numbers_open_it_though_successes_go_on() {
    for line in ["failure_rate = 50", "window = 20", "consecutive_failures = 20"] {
        let _test = Test::begin();
        let file = format!("circuit_breaker.automatic.{line}");
        registry().configure(Config::from_toml(&file).unwrap()).unwrap();
        traffic(60, SECOND, OK).await;
        traffic(20, 0, DOWN).await;
        assert_eq!(automatic().state(), Open, "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_in_light_traffic_opens_it() {
    for (pause, calls) in [(SECOND, 12), (10 * SECOND, 12), (MINUTE, 20)] {
        let _test = Test::begin();
        traffic(50, pause, OK).await;
        traffic(calls, pause, DOWN).await;
        assert!(automatic().snapshot().opened_by_errors > 0, "{pause}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_outage_of_a_crash_loop_is_found_as_soon_as_the_first() {
    let test = Test::begin();
    for _ in 0..10 {
        traffic(2000, 10, OK).await;
        let before = test.bodies();
        traffic(3000, 10, DOWN).await;
        assert!(test.bodies() - before < 300, "{}", test.bodies() - before);
    }
}

#[tokio::test(start_paused = true)]
async fn long_calls_of_which_most_fail_open_it_within_two_minutes() {
    for (seed, fails_at_once) in (0..6).zip([true, false].into_iter().cycle()) {
        let _test = Test::begin();
        let mut random = fastrand::Rng::with_seed(seed);
        for tick in 0..20 * 420 {
            let takes = random.u64(5 * SECOND..15 * SECOND);
            let fails = tick >= 20 * 300 && random.u32(..100) < 60;
            let failure = DOWN.after(if fails_at_once { 0 } else { takes });
            start(call(if fails { failure } else { OK.after(takes) })).await;
            wait(50).await;
        }
        assert!(automatic().snapshot().opened_by_errors > 0, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn good_probes_alone_close_it_after_a_minute() {
    for (probes, state) in [("S", Closed), ("F", HalfOpen), ("SF", HalfOpen), ("", HalfOpen)] {
        let _test = Test::begin();
        play(&"F".repeat(20), call).await;
        wait(500).await;
        play(probes, call).await;
        wait(MINUTE - 1).await;
        assert_eq!(automatic().state(), HalfOpen);
        wait(1).await;
        assert_eq!(automatic().state(), state, "{probes}");
    }
}

#[test]
fn auto_can_be_written_in_an_attribute_a_builder_and_a_file() {
    #[circuit_breaker(
        name = "written auto",
        window = "auto",
        cooldown = "auto",
        probe_lease = "auto",
        hang = "auto"
    )]
    async fn _declared() -> Result {
        Ok(1)
    }
    let _test = Test::begin();
    let written =
        CircuitBreaker::builder("written auto").window(Window::Auto).cooldown(Timing::Auto);
    written.probe_lease(Timing::Auto).hang(Timing::Auto).register().unwrap();
    let fixed = CircuitBreaker::builder("fixed").window(5).cooldown(ms(HOUR)).hang(Timing::Off);
    let fixed = fixed.register().unwrap();
    assert_eq!(
        (fixed.snapshot().settings.ramp_up, fixed.snapshot().settings.max_cooldown),
        (None, ms(HOUR))
    );

    let file = "[circuit_breaker.fixed]\nwindow = 'auto'\ncooldown = 'auto'\nhang = 'auto'";
    registry().configure(Config::from_toml(file).unwrap()).unwrap();
    assert_eq!(fixed.snapshot().settings, automatic().snapshot().settings);
    assert!(CircuitBreaker::builder("never").cooldown(Timing::Off).register().is_err());
}

#[tokio::test(start_paused = true)]
async fn workers_that_keep_every_probe_slot_do_not_keep_it_open() {
    let _test = Test::begin();
    traffic(100, 500, OK).await;
    traffic(100, 500, DOWN).await;
    for _ in 0..3 {
        tokio::spawn(async {
            loop {
                automatic().ready().await;
                let _ = call(DOWN.after(SECOND)).await;
            }
        });
    }
    wait(5 * SECOND).await;
    assert!(traffic(200, 500, OK).await >= 180);
}

#[tokio::test(start_paused = true)]
async fn ignored_errors_show_that_the_dependency_works() {
    #[circuit_breaker(name = "automatic", ignore = Error::is_not_found)]
    async fn look_up(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    for _ in 0..600 {
        play("NF", look_up).await;
        wait(100).await;
    }
    assert_eq!(automatic().snapshot().opened_by_errors, 0);
}

#[tokio::test(start_paused = true)]
async fn the_successes_of_permits_are_dated_even_after_a_burst() {
    let _test = Test::begin();
    let succeed = |calls| (0..calls).for_each(|_| automatic().try_acquire().unwrap().success());
    succeed(8100);
    wait(MINUTE).await;
    succeed(60);
    assert_eq!(automatic().snapshot().window_calls, 60);
}
