//! Plays with more calls than the dependency can serve, and plays that only look so. Times are in seconds.
//!
//! The plays named "tripwire" have the numbers of Tripwire, the overload simulator by the author of
//! failsafe-go: <https://github.com/jhalterman/tripwire>.

use std::ops::Range;

use super::dependency::Excess::{Fails, Queues, Shares};
use super::dependency::{Health, Model};
use super::player::Play;
use super::traffic::Work::{self, Between, Exactly, LogNormal, Mix};
use super::traffic::{Class, FOR_EVER, Traffic};

pub struct Scenario {
    pub name: &'static str,
    /// How long a caller waits for an attempt.
    patience: f64,
    scored: Range<f64>,
    /// Adds the calls, and gives the dependency.
    build: fn(&mut Traffic) -> Model,
}

impl Scenario {
    pub fn play(&self, seed: u64) -> Play {
        let mut traffic = Traffic::new(seed);
        traffic.like.patience = self.patience;
        Play { model: (self.build)(&mut traffic), traffic, scored: self.scored.clone() }
    }
}

const fn scenario(
    name: &'static str,
    patience: f64,
    scored: Range<f64>,
    build: fn(&mut Traffic) -> Model,
) -> Scenario {
    Scenario { name, patience, scored, build }
}

const NOISY: Class = Class::tenant("noisy");

const QUICK: Work = LogNormal(0.02, 0.5);
const CHAT: Work = LogNormal(6.0, 1.0);
const NETFLIX: Work = Mix(&[(0.04, 0.7), (0.08, 0.2), (0.2, 0.07), (0.5, 0.03)]);

/// Half a minute in which 30 workers are less than half busy.
fn calm(traffic: &mut Traffic) -> &mut Traffic {
    traffic.randomly(0.0..30.0, 500.0, QUICK)
}

fn thirty_workers() -> Model {
    Model::steady(Queues, 30.0)
}

/// The number of workers changes from 30 after the calm.
fn workers_become(workers: f64) -> Model {
    Model::new(Queues, move |at| Health::of(if at < 30.0 { 30.0 } else { workers }))
}

/// The overloads on which other limiters have been measured.
pub const COMPARED: [Scenario; 14] = [
    scenario("tripwire, staged", FOR_EVER, 0.0..170.0, |it| {
        it.evenly(0.0..20.0, 100.0, Exactly(0.05));
        it.evenly(20.0..140.0, 100.0, Exactly(0.15));
        it.evenly(140.0..170.0, 100.0, Exactly(0.05));
        Model::steady(Shares, 12.0)
    }),
    scenario("tripwire, comparison", 5.0, 0.0..80.0, |it| {
        it.evenly(0.0..20.0, 100.0, Exactly(0.05));
        it.evenly(20.0..60.0, 100.0, Exactly(0.15));
        it.evenly(60.0..80.0, 100.0, Exactly(0.05));
        Model::steady(Shares, 12.0)
    }),
    scenario("tripwire, Netflix", 1.0, 0.0..50.0, |it| {
        it.evenly(0.0..10.0, 100.0, NETFLIX);
        it.evenly(10.0..40.0, 200.0, NETFLIX);
        it.evenly(40.0..50.0, 100.0, NETFLIX);
        Model::steady(Shares, 8.0)
    }),
    scenario("tripwire, runaway", FOR_EVER, 0.0..600.0, |it| {
        it.evenly(0.0..600.0, 100.0, Exactly(0.13));
        Model::steady(Shares, 12.0)
    }),
    scenario("tripwire, prioritized", FOR_EVER, 0.0..120.0, |it| {
        it.of(Class::HIGH).evenly(0.0..120.0, 100.0, Exactly(0.1));
        it.of(Class::LOW).evenly(0.005..120.0, 100.0, Exactly(0.1));
        Model::steady(Shares, 12.0)
    }),
    scenario("tripwire, usage", FOR_EVER, 0.0..120.0, |it| {
        it.of(NOISY).evenly(0.0..120.0, 150.0, Exactly(0.1));
        it.of(Class::NORMAL).evenly(0.003..120.0, 50.0, Exactly(0.1));
        it.of(Class::QUIET).evenly(0.007..120.0, 10.0, Exactly(0.1));
        Model::steady(Shares, 12.0)
    }),
    scenario("surge", 2.0, 30.0..60.0, |it| {
        calm(it).randomly(30.0..60.0, 3000.0, QUICK).with_mixed_priorities();
        thirty_workers()
    }),
    scenario("surge, 20 replicas", 2.0, 30.0..60.0, |it| {
        calm(it).randomly(30.0..60.0, 3000.0, QUICK).with_mixed_priorities().among_replicas(20);
        thirty_workers()
    }),
    scenario("loses workers", 2.0, 30.0..60.0, |it| {
        it.randomly(0.0..60.0, 500.0, QUICK).with_mixed_priorities();
        Model::new(Queues, |at| Health::of(if (30.0..60.0).contains(&at) { 6.0 } else { 30.0 }))
    }),
    scenario("work slows", 2.0, 30.0..60.0, |it| {
        calm(it).randomly(30.0..60.0, 500.0, LogNormal(0.16, 0.5)).with_mixed_priorities();
        thirty_workers()
    }),
    scenario("a flood of reports", 5.0, 30.0..60.0, |it| {
        let report = LogNormal(0.5, 0.5);
        it.of(Class::HIGH).randomly(0.0..60.0, 300.0, QUICK);
        it.of(Class::LOW).randomly(0.0..30.0, 1.0, report).randomly(30.0..60.0, 100.0, report);
        thirty_workers()
    }),
    scenario("a noisy tenant", 2.0, 30.0..60.0, |it| {
        it.of(Class::QUIET).randomly(0.0..60.0, 200.0, QUICK);
        it.of(NOISY).randomly(0.0..30.0, 40.0, QUICK).randomly(30.0..60.0, 4000.0, QUICK);
        thirty_workers()
    }),
    scenario("a tenant with expensive calls", 5.0, 30.0..60.0, |it| {
        let expensive = LogNormal(0.4, 0.5);
        it.of(Class::QUIET).randomly(0.0..60.0, 200.0, QUICK);
        it.of(NOISY).randomly(0.0..30.0, 5.0, expensive).randomly(30.0..60.0, 150.0, expensive);
        thirty_workers()
    }),
    scenario("a surge of chats", 60.0, 120.0..420.0, |it| {
        it.randomly(0.0..120.0, 5.0, CHAT)
            .randomly(120.0..420.0, 30.0, CHAT)
            .with_mixed_priorities();
        Model::steady(Queues, 100.0)
    }),
];

/// Overloads that check the limit on traffic that it was not tuned to.
pub const HELD_OUT: [Scenario; 5] = [
    scenario("a retry storm", 1.0, 30.0..70.0, |it| {
        it.like.retries = &[0.05, 0.1, 0.2];
        it.randomly(0.0..70.0, 900.0, QUICK).with_mixed_priorities();
        Model::new(Queues, |at| Health::of(if (30.0..40.0).contains(&at) { 10.0 } else { 30.0 }))
    }),
    scenario("400 callers in a loop", 2.0, 30.0..60.0, |it| {
        it.of(Class::HIGH).randomly(0.0..60.0, 100.0, QUICK);
        it.of(Class::LOW).in_loops(30.0..60.0, 400, (0.001, 0.0), QUICK);
        thirty_workers()
    }),
    scenario("waves", 2.0, 30.0..90.0, |it| {
        it.randomly(0.0..90.0, 500.0, QUICK);
        for start in [30.0, 45.0, 60.0, 75.0] {
            it.randomly(start..start + 6.0, 2500.0, QUICK);
        }
        it.with_mixed_priorities();
        thirty_workers()
    }),
    scenario("overloaded from the start", 2.0, 0.0..40.0, |it| {
        it.randomly(0.0..40.0, 1000.0, LogNormal(0.05, 0.8)).with_mixed_priorities();
        thirty_workers()
    }),
    scenario("cache hits beside a surge", 2.0, 30.0..60.0, |it| {
        let work = Mix(&[(0.002, 0.4), (0.06, 0.5), (0.3, 0.1)]);
        it.randomly(0.0..30.0, 200.0, work)
            .randomly(30.0..60.0, 1200.0, work)
            .with_mixed_priorities();
        Model::steady(Shares, 30.0)
    }),
];

/// The dependency has room for every call, so a limit can only do harm.
pub const HARMLESS: [Scenario; 5] = [
    scenario("fan-out", 2.0, 30.0..90.0, |it| {
        it.in_bursts(0.0..90.0, 100.0, 200, QUICK).with_mixed_priorities();
        thirty_workers()
    }),
    scenario("moved further away", 2.0, 30.0..90.0, |it| {
        calm(it).randomly(30.0..90.0, 500.0, LogNormal(0.12, 0.5)).with_mixed_priorities();
        workers_become(180.0)
    }),
    scenario("a heavy tail", 2.0, 30.0..90.0, |it| {
        it.randomly(0.0..90.0, 500.0, LogNormal(0.02, 2.0)).with_mixed_priorities();
        Model::steady(Queues, 200.0)
    }),
    scenario("reports begin", 60.0, 30.0..90.0, |it| {
        it.randomly(0.0..90.0, 300.0, QUICK).randomly(30.0..90.0, 40.0, LogNormal(4.0, 0.5));
        it.with_mixed_priorities();
        Model::steady(Queues, 300.0)
    }),
    scenario("chats triple", 300.0, 120.0..420.0, |it| {
        it.randomly(0.0..120.0, 5.0, CHAT)
            .randomly(120.0..420.0, 15.0, CHAT)
            .with_mixed_priorities();
        Model::steady(Queues, 400.0)
    }),
];

/// Plays that mislead a limit which acts early. It may delay their calls, but must serve nearly all
/// that no guard would.
pub const MISLEADING: [Scenario; 9] = [
    scenario("a long surge, 20 replicas", 2.0, 30.0..150.0, |it| {
        calm(it).randomly(30.0..150.0, 2000.0, QUICK).with_mixed_priorities().among_replicas(20);
        thirty_workers()
    }),
    scenario("a small limit, then slower work", 10.0, 60.0..120.0, |it| {
        it.randomly(0.0..30.0, 50.0, QUICK).randomly(30.0..45.0, 300.0, QUICK);
        it.randomly(45.0..120.0, 300.0, LogNormal(0.05, 0.5));
        Model::new(Queues, |at| Health::of(if at < 45.0 { 3.0 } else { 30.0 }))
    }),
    scenario("all calls become slow", 60.0, 30.0..120.0, |it| {
        it.randomly(0.0..30.0, 100.0, QUICK).randomly(30.0..120.0, 100.0, LogNormal(4.0, 0.5));
        Model::with_room_for_all()
    }),
    scenario("latency climbs with no queue", 60.0, 30.0..120.0, |it| {
        it.randomly(0.0..120.0, 100.0, Between(0.04, 0.06));
        let slowdown = |at: f64| 1.0 + 99.0 * ((at - 30.0) / 60.0).clamp(0.0, 1.0);
        Model::new(Queues, move |at| Health { work: slowdown(at), ..Health::of(f64::INFINITY) })
    }),
    scenario("calls of 1 to 120 s", FOR_EVER, 0.0..600.0, |it| {
        it.randomly(0.0..600.0, 50.0, Between(1.0, 120.0));
        Model::with_room_for_all()
    }),
    scenario("bursts of seconds", 3.0, 30.0..150.0, |it| {
        it.randomly(0.0..150.0, 20.0, LogNormal(0.06, 0.8));
        for start in (30..150).step_by(10).map(f64::from) {
            let rate = 400.0 + 500.0 * it.random.f64();
            it.randomly(start..start + 1.5, rate, LogNormal(0.06, 0.8));
        }
        thirty_workers()
    }),
    scenario("after a hang in an overload", 600.0, 45.0..75.0, |it| {
        calm(it).randomly(30.0..35.0, 3000.0, QUICK).randomly(35.0..75.0, 500.0, QUICK);
        Model::new(Queues, |at| Health { hanging: (34.0..40.0).contains(&at), ..Health::of(30.0) })
    }),
    scenario("a third fail at once", 2.0, 30.0..60.0, |it| {
        it.randomly(0.0..60.0, 500.0, QUICK);
        it.calls.iter_mut().for_each(|call| call.luck = it.random.f64());
        Model::new(Queues, |at| Health {
            failing: if at < 40.0 { 0.33 } else { 0.0 },
            ..Health::of(30.0)
        })
    }),
    scenario("the dependency sheds its excess", 2.0, 30.0..60.0, |it| {
        calm(it).randomly(30.0..60.0, 2000.0, QUICK);
        Model::steady(Fails, 30.0)
    }),
];
