//! The numbers behind the automatic rules, each with the trouble that needs it.
//!
//! None of them is a promise to users. A name in quotes is a trouble or an ordinary case of the
//! simulator in `tests/outages`, so run that after any change here. The other troubles are tests in
//! `tests/behaviour`, or beside the code that reads the number.

use std::ops::RangeInclusive;

use crate::util::clock::{Nanos, SECOND};

// The window.

/// The automatic window holds this many slices of time, so that errors which come early in a burst do
/// not fill it ("blip of 300 ms").
pub(crate) const WINDOW_SLICES: u64 = 4;
pub(crate) const WINDOW_SLICE: Nanos = SECOND / 2;
/// After this long with no call, old evidence is dropped. Failures from last week must not open the
/// breaker today, or keep it half-open.
pub(crate) const FORGET_AFTER: Nanos = 3600 * SECOND;
/// Calls in flight count as good for this multiple of the slowest success, within these bounds. Quick
/// errors would otherwise open the breaker before any long call has ended.
pub(crate) const IN_FLIGHT_FACTOR: u64 = 2;
pub(crate) const IN_FLIGHT_WAIT: RangeInclusive<Nanos> = SECOND..=30 * SECOND;

// The rate of successes. Its times are in seconds.

/// The rate is known after this much time with successes. Before that, failures alone open the
/// breaker, or a dependency that is down from the start would never be found.
pub(crate) const RATE_KNOWN_AFTER: f64 = 1.0;
/// The mean gap between successes is that of about this time ("a poison job as night falls").
pub(crate) const RATE_MEMORY: f64 = 120.0;
/// One gap pushes out at most this share of the mean, so that light traffic still has one
/// ("a poison job, quiet").
pub(crate) const RATE_STEP: f64 = 0.1;
/// Successes are overdue after this many mean gaps ("a poison job"),
pub(crate) const OVERDUE_MEAN_GAPS: f32 = 10.0;
/// and after this many of the longest recent gap ("bursts beside a poison job"),
pub(crate) const OVERDUE_LONGEST_GAPS: f32 = 2.0;
/// and never sooner than this ("calls of 2 s, down 30 s").
pub(crate) const OVERDUE_AT_LEAST: f32 = 1.0;
/// The backlog grows while gaps are longer than this multiple of the mean ("calls of 2 s, down 30 s").
pub(crate) const BACKLOG_ABOVE: f32 = 2.0;
/// The longest gap is kept for one to two periods of this much traffic. A single pause must not
/// delay the opening for ever.
pub(crate) const GAP_PERIOD: f32 = 30.0;
/// One gap teaches at most this multiple of the longest so far, within these bounds. An idle night
/// must not hide an outage in the morning.
pub(crate) const GAP_GROWTH: f32 = 8.0;
pub(crate) const GAP_BOUNDS: RangeInclusive<f32> = 2.0..=3600.0;
/// A gap with failures is forgotten after this much traffic with none. In a crash loop, each outage
/// would otherwise be found later than the one before.
pub(crate) const RECOVERED_AFTER: f32 = 5.0;
/// Broken streams cancel at most this many successes. Streams that all break at once can then
/// reconnect at once.
pub(crate) const MOST_CANCELLED: i32 = 10;

// Hangs. `Latency::hopeless` gives the threshold for a call that is still running.

/// The running calls that make a suspected hang ("hangs, callers wait"). It takes twice as many
/// dropped calls, because one impatient caller can make those.
pub(crate) const HUNG_CALLS: usize = 5;
/// A dropped call had hung after this multiple of the usual latency, with a lower bound ("hangs").
pub(crate) const DROPPED_FACTOR: u64 = 3;
pub(crate) const DROPPED_AT_LEAST: Nanos = SECOND / 100;
/// No hang is suspected before this many successes. One quick call at start-up says nothing about
/// the long calls that follow it.
pub(crate) const SUCCESSES_BEFORE_HANG: u8 = 10;

// Half-open probing.

/// Probing waits for a success for this many mean gaps ("a poison job as night falls").
pub(crate) const PROBING_MEAN_GAPS: f32 = 3.0;
/// It also waits for this part of a cooldown ("a poison job after a start in an outage").
pub(crate) const PROBING_PART_OF_COOLDOWN: u64 = 2;
/// That second wait leaves out this much of the outage's age, if the rate of successes is known. A short
/// outage then gets few calls ("down 70 s, restarts cold").
pub(crate) const RATE_HOLDS: Nanos = 60 * SECOND;
/// Each failed probe counts as this much waiting, which bounds the wasted calls ("down 10 s").
pub(crate) const FAILURE_TIME: Nanos = SECOND / 100;
/// While bad callers may have all the slots, one call that finds none passes in about this time
/// ("busy long polls after an outage", "eight slow poison jobs after an outage").
pub(crate) const SPARE_INTERVAL: Nanos = SECOND / 2;
/// While the evidence is weak, all calls pass for this long after a probe has begun
/// ("20 replicas, surge").
pub(crate) const LENIENCY: Nanos = SECOND;
/// After this long with no probe, the evidence is weak. A batch that runs long after an outage must
/// not be refused.
pub(crate) const LAPSE: Nanos = 60 * SECOND;
/// A probe's lease while there is no hang threshold, so that a hung probe cannot keep its slot.
pub(crate) const DEFAULT_LEASE: Nanos = 60 * SECOND;
/// How long a server's clients may keep all the slots. A slow client must not keep it half-open.
pub(crate) const INBOUND_LEASE: Nanos = SECOND;
/// How long a stream must last to pass as a probe, if streams have been breaking after an item.
pub(crate) const PROBATION: Nanos = 30 * SECOND;
/// That is asked only if the breaker opens again this soon after closing. One restart of a server breaks
/// all of its streams, and they must be able to reconnect at once.
pub(crate) const RECURRENCE: Nanos = 120 * SECOND;

// The cooldown.

/// It is short, so that a false opening costs little ("down 10 s").
pub(crate) const FIRST_COOLDOWN: Nanos = SECOND / 2;
/// The cooldown is this part of the outage's age. A recovery is noticed at most that late
/// ("down 70 s, quiet").
pub(crate) const PART_OF_AGE: u64 = 16;
/// Up to this part of it is left out at random, so that replicas do not probe together.
pub(crate) const JITTER_PART: u64 = 5;
/// An opening this soon after closing continues the outage, and its cooldowns stay long.
pub(crate) const RELAPSE: Nanos = 5 * SECOND;
/// The time spent closed then makes the outage younger by this multiple
/// ("flaps: 2 s down, 3 s up", with a written `failure_rate`).
pub(crate) const FORGIVEN_FACTOR: u64 = 4;

// Slow start. The whole of it is for "down 70 s, restarts cold".

/// An outage that refused fewer calls has no crowd waiting behind it, and needs no slow start.
pub(crate) const SLOW_START_REFUSALS: u32 = 200;
pub(crate) const FEWEST_SLOTS: u64 = 6;
/// It starts with the usual calls in flight, and this part more ("calls of 2 s, down 30 s").
pub(crate) const HEADROOM_PART: u64 = 4;
/// The first calls to be admitted set the baseline. The first to answer are only the fastest kind.
pub(crate) const BASELINE_CALLS: u64 = 10;
/// A success that takes this multiple of the baseline costs a slot ("20 replicas, surge").
pub(crate) const SLOW_FACTOR: u64 = 3;
/// The slots double after this long of refusals with no sign of strain. Long calls have too few round
/// trips to earn them.
pub(crate) const DOUBLING_TIME: Nanos = SECOND;
/// Slow start ends when it has refused nothing for this long.
pub(crate) const CALM: Nanos = 5 * SECOND;
