//! No history makes an adaptive bulkhead exceed `max`, or leaves it at a low limit.

use std::cell::Cell;
use std::time::Duration;

use resilience_core::{BulkheadStats, bulkhead, registry, timeout};
use tokio::time::sleep;

use crate::caller::Error;
use crate::cases::{Case, configure, for_each_case, pass};

thread_local! {
    static MAX: Cell<u64> = const { Cell::new(0) };
    static EXCESS: Cell<u64> = const { Cell::new(0) };
}

#[derive(Clone, Copy, Debug)]
enum Weather {
    Takes(u64),
    /// Each call in flight adds so many milliseconds.
    Queues(u64),
    Fails(u64),
    Hangs,
}

#[bulkhead(name = "adapting", adaptive)]
async fn patient(body: impl Future<Output = Result<(), Error>>) -> Result<(), Error> {
    body.await
}

#[bulkhead(name = "adapting")]
#[timeout("150ms")]
async fn hasty(body: impl Future<Output = Result<(), Error>>) -> Result<(), Error> {
    body.await
}

fn stats() -> BulkheadStats {
    registry().bulkhead("adapting").unwrap().snapshot().stats
}

async fn body(weather: Weather) -> Result<(), Error> {
    let in_flight = stats().in_flight;
    EXCESS.set(EXCESS.get().max(in_flight.saturating_sub(MAX.get())));
    let millis = match weather {
        Weather::Takes(millis) | Weather::Fails(millis) => millis,
        Weather::Queues(each) => each * in_flight,
        Weather::Hangs => return std::future::pending().await,
    };
    sleep(Duration::from_millis(millis)).await;
    if matches!(weather, Weather::Fails(_)) { Err(Error::Failed) } else { Ok(()) }
}

#[derive(Clone, Copy, Debug)]
enum Patience {
    Endless,
    TimesOut,
    Drops(u64),
}

/// Makes a call every `gap` milliseconds.
async fn send(calls: u32, gap: u64, weather: Weather, patience: Patience) {
    for _ in 0..calls {
        tokio::spawn(async move {
            let body = body(weather);
            match patience {
                Patience::Endless => drop(patient(body).await),
                Patience::TimesOut => drop(hasty(body).await),
                Patience::Drops(millis) => {
                    drop(tokio::time::timeout(Duration::from_millis(millis), patient(body)).await);
                }
            }
        });
        sleep(Duration::from_millis(gap)).await;
    }
    pass(0).await;
}

fn reload(case: &mut Case, adaptive: bool, max: u64) {
    let wait = case.pick(&["0s", "0s", "50ms", "2s"]);
    case.note(&(adaptive, max, wait));
    MAX.set(max);
    configure(&format!("[bulkhead.adapting]\nadaptive = {adaptive}\nmax = {max}\nwait = '{wait}'"));
}

#[test]
fn an_adaptive_limit_stays_within_max_and_recovers_from_any_history() {
    use Patience::{Drops, Endless, TimesOut};
    use Weather::{Fails, Hangs, Queues, Takes};

    let limited = Cell::new(0);
    for_each_case(async |case| {
        reload(case, true, 1000);
        send(40, 10, Takes(20), Endless).await;
        for _ in 0..5 {
            if case.chance(25) {
                let (adaptive, max) = (case.chance(80), case.pick(&[1, 20, 60, 1000]));
                reload(case, adaptive, max);
            }
            let weather =
                case.pick(&[Takes(2), Takes(700), Queues(30), Fails(2), Fails(500), Hangs]);
            let patience = case.pick(&[Endless, Endless, TimesOut, Drops(10), Drops(400)]);
            let (calls, gap) = (case.rng.u32(1..120), case.pick(&[1, 15, 15, 30, 200]));
            case.note(&(calls, gap, weather, patience));
            send(calls, gap, weather, patience).await;
            let limit = stats().limit;
            assert!((1..=MAX.get()).contains(&limit), "{limit}");
            limited.set(limited.get() + u32::from(limit < MAX.get()));
        }
        assert_eq!(EXCESS.take(), 0);

        // The calls that hang stay, and healthy ones come with no pause in which a limit could lapse.
        reload(case, true, 1000);
        let mut seconds = 0..30;
        while stats().limit < 1000 {
            assert!(seconds.next().is_some(), "stuck at {:?}", stats());
            send(100, 10, Takes(100), Endless).await;
        }
    });
    assert!(limited.get() > 0 || std::env::var_os("SEED").is_some(), "no history met a limit");
}
