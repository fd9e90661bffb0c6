//! The numbers of the adaptive limiter, each with the trouble that needs it.
//!
//! None of them is a promise. Names in quotes are troubles and cases of the simulator in
//! `tests/outages`. Run it after any change here.

use crate::util::clock::{Nanos, SECOND};

// The baseline.

/// The answers needed before the limiter acts. With fewer, a mix of fast and slow calls looks late.
pub(super) const BASELINE_SAMPLES: u32 = 32;
/// The time constant with which the baseline rises. A queue that builds over seconds
/// must not become the usual latency, or a mild overload is never found.
pub(super) const BASELINE_RISE: Nanos = 60 * SECOND;
/// The latency that a limit aims at, in percent of the baseline. In "surge", a short queue keeps
/// every worker busy.
pub(super) const TARGET_PERCENT: u64 = 250;
/// The lowest baseline that a target is based on. Timers and schedulers blur anything finer.
pub(super) const FINEST_LATENCY: Nanos = SECOND / 1000;
/// A call is late after this many times the baseline. It is well above the target, so that
/// the short queue under a limit is not late.
pub(super) const LATE_FACTOR: u64 = 4;
/// No call is late before this. A shorter wait harms nobody, and in "hangs, callers wait" a shorter
/// hang threshold uses up `max` sooner.
pub(super) const HARMLESS_WAIT: Nanos = SECOND / 4;

// The detector.

/// The calls of a cohort or a round, and a server's late answers in a row. With fewer, a few slow
/// calls in a row would pass for a queue.
pub(super) const FEWEST_CALLS: u32 = 16;
/// A cohort is judged by its fastest call in this many, so that a slow majority is no queue.
pub(super) const FASTEST_SHARE: u32 = 4;
/// Fewer calls in flight are no queue, and chance alone moves their number by this much. A lower
/// threshold costs calls in "restarts cold".
pub(super) const FEWEST_IN_FLIGHT: u64 = 8;
/// A rise in latency, in percent, that chance does not explain when latencies are widely spread.
pub(super) const RISE_PERCENT: u64 = 140;
/// A rise also needs the calls in flight to grow by one in this many. A fixed pool of callers cannot.
pub(super) const GROWTH_SHARE: u64 = 4;
/// The rises that show a growing queue. One may be a second pool of callers.
pub(super) const RISES: u32 = 2;
/// How long losses are ignored after a limit has failed to stop them. It must outlast the pauses of
/// "bursts beside an impatient client".
pub(super) const LOSSES_IGNORED_FOR: Nanos = 180 * SECOND;

// The limit algorithm.

/// The lowest limit. It also bounds how fast "hangs, callers wait" uses up `max`.
pub(super) const LOWEST_LIMIT: u64 = 2;
/// A round has as many calls as the limit, up to this many. Shorter rounds are too noisy for
/// "20 replicas, surge".
pub(super) const LONGEST_ROUND: u64 = 200;
/// A round that is this many times too slow ends early, so that the cut in "surge" comes soon.
pub(super) const OBVIOUS_EXCESS: f64 = 3.0;
/// One call in this many may be lost. A timeout below the target would otherwise hide the queue.
pub(super) const TOLERATED_LOSS: u64 = 10;
/// The least and the most that one round multiplies the limit by when it cuts. "loses workers" needs
/// a deep cut, and a slight excess must still move a small limit.
pub(super) const CUT: (f64, f64) = (0.3, 0.8);
/// The same when it raises the limit, as after "restarts cold".
pub(super) const RAISE: (f64, f64) = (1.125, 2.0);
/// A raise aims at this share of the target, so that the next round does not undo it.
pub(super) const RAISE_AIM: f64 = 0.8;
/// Halving the limit was in vain if this share of the latency remains, as in "work slows".
pub(super) const IN_VAIN: f64 = 0.75;

// The life of a limit.

/// A limit is lifted when no call is held back or lost for this many times the late latency. It must outlast
/// the gaps between the calls of an overload.
pub(super) const CALM_FACTOR: u64 = 4;
/// A call has hung after this many times the late latency, or the slowest recent answer. Any sooner,
/// the queued calls of "work slows" would stop counting.
pub(super) const HANG_FACTOR: u64 = 2;
/// Each answer lowers the slowest recent answer by one part in this many, so an old queue is forgotten.
pub(super) const SLOWEST_DECAY: u64 = 16;
/// On a server a limit must be proved again after this long. A client that mimics a queue could
/// otherwise keep out the requests that would refute it.
pub(super) const SERVER_TERM: Nanos = 10 * SECOND;
