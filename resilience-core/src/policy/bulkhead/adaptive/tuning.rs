//! The numbers of the adaptive limiter, each with the trouble that needs it.
//!
//! None of them is a promise. Names in quotes are plays of the simulator in `tests/outages`. Run
//! `.ci/checks/outages.sh` after any change here.

use crate::util::clock::{Nanos, SECOND};

// Rounds.

/// The fewest calls in a round. With fewer, chance makes rounds late in "a heavy tail".
pub(super) const SMALLEST_ROUND: usize = 16;
/// The most calls in a round. A large round is more exact, which "calls of 1 to 120 s" needs.
pub(super) const LARGEST_ROUND: usize = 64;

// The baseline.

/// The share of the way to a lower median that the baseline goes in one round.
pub(super) const BASELINE_FALL: f64 = 1.0 / 8.0;
/// The same for a higher median. It must not follow the growing queue of "tripwire, runaway".
pub(super) const BASELINE_RISE: f64 = 1.0 / 32.0;
/// The limit aims at this share above the baseline. The short queue keeps every worker of
/// "tripwire, Netflix" busy.
pub(super) const TARGET: f64 = 0.25;
/// A call is late at this share above the baseline. "A surge of chats" needs an early start.
pub(super) const LATE: f64 = 0.5;
/// A round is far too slow at this share above the baseline. "A long surge, 20 replicas" stays below it.
pub(super) const STUCK: f64 = 1.0;
/// Those shares are of at least this many seconds, because timers and schedulers blur shorter times.
pub(super) const FINEST_LATENCY: f64 = 0.01;

// Steering.

/// The lowest limit. With one, a single slow call would stop all others.
pub(super) const LOWEST_LIMIT: f64 = 2.0;
/// Fewer calls in flight get no limit, as there would be nothing to halve.
pub(super) const FEWEST_IN_FLIGHT: u64 = 4;
/// The first cut divides the limit by at most this. In "surge, 20 replicas" a smaller cut would be
/// hidden by the other replicas' queue.
pub(super) const DEEPEST_CUT: f64 = 4.0;
/// This many calls may queue beyond the target. Small limits then bear more delay than large ones, so
/// replicas settle on equal shares.
pub(super) const SPARE_CALLS: f64 = 0.5;

// Experiments.

/// A cut has helped if the median is below this share of the earlier fastest quarter, as in "work slows".
pub(super) const FASTER: f64 = 0.95;
/// There is no queue if the throughput varies by this factor, as in "moved further away". In
/// "surge, 20 replicas" it varies by nearly as much.
pub(super) const THROUGHPUT_SPREAD: f64 = 3.0;
/// The throughput from before the first late round counts at one part in this many. "Loses workers"
/// must get its cut, and "all calls become slow" must not.
pub(super) const JUMP: f64 = 3.0;
/// A load of this share of an earlier one has been cut. "A flood of reports" has slow rounds with no cut.
pub(super) const SMALLER_LOAD: f64 = 0.6;
/// After this many rounds that are far too slow, no cut will help, as in "a small limit, then slower work".
pub(super) const STUCK_ROUNDS: u32 = 12;
/// After useless cuts, the limit is this many times what the best throughput needs.
pub(super) const HEADROOM: f64 = 1.5;
/// A probe lowers the baseline if most of its calls take less than this share of it. Chance would
/// otherwise lower it in "surge".
pub(super) const PROBE_GAIN: f64 = 0.8;
/// The rounds until a probe while the baseline is in doubt. "Tripwire, usage" is overloaded from its
/// first call.
pub(super) const PROBE_SOON: u32 = 2;
/// The rounds between other probes. Each costs throughput, which "tripwire, Netflix" cannot spare.
pub(super) const PROBE_LATER: u32 = 96;

/// A limit below this is stretched if it stays slow. Cuts of a larger one can spread the throughput enough.
pub(super) const SMALL_LIMIT: f64 = 8.0;
/// It is stretched to this. The extra calls must show beside the others' queue in "surge, 20 replicas".
pub(super) const STRETCHED_LIMIT: f64 = 24.0;
/// The most seconds until a stretch. Sooner ones would cost "surge, 20 replicas" its short latency.
pub(super) const STRETCH_AFTER: f64 = 24.0;
/// The same after a stretch that has met a queue.
pub(super) const STRETCH_AGAIN: f64 = 180.0;
/// A stretch has met no queue if the latency grows by less than this factor.
pub(super) const UNCHANGED: f64 = 1.1;

// The end of a limit.

/// A lull lasts this many times the recent latency. It must outlast the gaps between the answers of
/// "a surge of chats".
pub(super) const LULL_FACTOR: u64 = 4;
/// The recent latency is the mean of about this many calls.
pub(super) const RECENT_CALLS: u32 = 8;
/// No lull is shorter, so that a brief freeze does not release the whole backlog of "surge".
pub(super) const SHORTEST_LULL: Nanos = SECOND;
/// How long losses are ignored after a limit has failed to stop them. It must outlast the pauses of
/// "bursts beside an impatient client".
pub(super) const LOSSES_IGNORED_FOR: Nanos = 180 * SECOND;

// Servers. The docs state most of these. They are tested in `adaptive_on_a_server.rs`.

/// Answers must be late for this long, so that a second client has time to get one that is not. It is
/// also the length of a period and of an opening.
pub(super) const SERVER_PROOF: Nanos = SECOND / 4;
/// So many answers in a row must be late. On a quiet server, fewer are by chance.
pub(super) const SHORTEST_LATE_RUN: u64 = 8;
/// A limit begins at half the calls in flight, but not below this. Its trial needs room for cuts.
pub(super) const SMALLEST_HALF: u64 = 16;
/// The term of a limit. In a lasting overload, the queue builds up briefly after each.
pub(super) const SERVER_TERM: Nanos = 30 * SECOND;
/// An answer that takes less than this may be to a health check.
pub(super) const BRIEF_ANSWER: Nanos = SECOND / 200;
/// So many of those are ignored in each period. More are traffic that a limit would harm.
pub(super) const IGNORED_BRIEF_ANSWERS: u64 = 2;
/// Own work must show in so many periods in a row. With fewer, widely spread latencies lengthen the queue.
pub(super) const OWN_WORK_PERIODS: usize = 8;
/// It fades by one part in this many each period. It must outlast the time in which one client's queue
/// is about as long as the others' work, as nothing is overtaken then.
pub(super) const OWN_WORK_MEMORY: u64 = 256;
/// A round with no limit lasts this long, so that the baseline cannot fall far before own work shows.
pub(super) const SERVER_CALM_ROUND: Nanos = SECOND;
/// A server lets this many times fewer calls pass untimed, so that a busy client does not hide the others.
pub(super) const SERVER_SAMPLING: u64 = 8;
