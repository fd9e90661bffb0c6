//! The fast path: successes that each thread counts by itself.
//!
//! Once a window has been evaluated, a quick success can only lower its rates: for good in a count
//! window, and until the slice ends in one of time. So nobody needs to look at it. It matters
//! only for where it leaves the *next* bad call. A thread adds it to its own shard, and whoever takes
//! the breaker's lock first moves all shards' successes into the window.
//!
//! Why that is exact:
//! - A success that happened before a failure is visible to it, and enters the window first. One
//!   that races with a failure may land on either side, as it could under a lock.
//! - A shard belongs to one generation and one slice, and is drained only into those. A success
//!   that arrives late stays in the lifetime count and decides nothing.
//! - What other threads use, but for `successes`, is written under the lock, so relaxed ordering is
//!   enough.
//!
//! The automatic window need not be exact about time, so there a thread looks at the clock only once
//! in a [`SamplingInterval`]. The same goes for timing a call that is pending.
//!
//! A shard for each key and thread would take too much memory, so all threads share one for each key.
//! They may race on its [`Private`] numbers, which only blurs the sample. And a success that is in the
//! middle of being counted while the key opens and closes again lands in the new window.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::machine::Machine;
use super::permit::Permit;
use super::stats::BreakerCounts;
use crate::algorithm::latency::SamplingInterval;
use crate::util::clock::{Clock, Nanos};
use crate::util::counters::{Counter, Counters, Private};
use crate::util::per_thread::PerThread;
use crate::util::sync::AtomicU64;

#[derive(Default)]
#[repr(C)]
pub(super) struct Shard {
    /// The permit whose successes may use this shard.
    open_to: AtomicU64,
    successes: Counter,
    /// Until there are this many, they need no look at the clock.
    undated_until: Private,
    /// How many more pending calls need not be timed.
    untimed: Private,
    /// [`Machine::harmless_until`], as of the shard's opening.
    until: AtomicU64,
    /// The generation that the successes beyond `drained` belong to.
    generation: AtomicU64,
    drained: AtomicU64,

    /// The answers that went through the lock instead.
    other_answers: Private,
    /// All answers, as of the latest call that was timed.
    answers_seen: Private,
    interval: SamplingInterval,
    /// Whether successes are dated only once in each sampling interval.
    is_approximate: AtomicBool,
}

impl Shard {
    #[inline]
    fn takes_undated(&self, permit: Permit) -> bool {
        self.open_to.load(Relaxed) == permit.0 && self.successes.get() < self.undated_until.get()
    }

    fn answers(&self) -> u64 {
        self.successes.get() + self.other_answers.get()
    }
}

/// The methods that need the breaker's lock take the machine, which lives under it.
pub(super) enum Shards {
    ByThread(Box<PerThread<Shard>>),
    Shared(Shard),
}

impl Shards {
    pub(super) fn new(is_keyed: bool) -> Self {
        if is_keyed { Self::Shared(Shard::default()) } else { Self::ByThread(Box::default()) }
    }

    #[inline]
    fn at_hand(&self) -> Option<&Shard> {
        match self {
            Self::ByThread(shards) => shards.at_hand(),
            Self::Shared(shard) => Some(shard),
        }
    }

    fn with<R>(&self, write: impl FnOnce(&Shard) -> R) -> R {
        match self {
            Self::ByThread(shards) => shards.with(write),
            Self::Shared(shard) => write(shard),
        }
    }

    fn for_each(&self, mut visit: impl FnMut(&Shard)) {
        match self {
            Self::ByThread(shards) => shards.for_each(visit),
            Self::Shared(shard) => visit(shard),
        }
    }

    /// A key may be evicted, so its success goes into the name's `counters` too.
    #[inline]
    fn count(&self, shard: &Shard, counters: &Counters<BreakerCounts>) {
        match self {
            Self::ByThread(_) => shard.successes.increment(),
            Self::Shared(_) => {
                shard.successes.increment_shared();
                counters.count(|counts| &counts.successes);
            }
        }
    }

    /// Counts a success, if this thread has a shard of its own that is open to it without a look at the clock.
    #[inline]
    pub(super) fn try_count_undated(&self, permit: Permit) -> bool {
        let Self::ByThread(shards) = self else { return false };
        let open = shards.at_hand().filter(|shard| shard.takes_undated(permit));
        open.inspect(|shard| shard.successes.increment()).is_some()
    }

    /// Counts a quick success that [`Self::try_count_undated`] has not. A key may be called so seldom
    /// that most of its successes need the lock, so it gets no extra look at the clock.
    pub(super) fn try_count_otherwise(
        &self,
        permit: Permit,
        clock: &Clock,
        counters: &Counters<BreakerCounts>,
    ) -> bool {
        let Self::Shared(shard) = self else { return self.try_count(permit, clock, counters) };
        shard.takes_undated(permit).then(|| self.count(shard, counters)).is_some()
    }

    /// Counts a quick success, if this thread's shard is open to it.
    pub(super) fn try_count(
        &self,
        permit: Permit,
        clock: &Clock,
        counters: &Counters<BreakerCounts>,
    ) -> bool {
        self.with(|shard| {
            if shard.open_to.load(Relaxed) != permit.0 {
                return false;
            }
            let until = shard.until.load(Relaxed);
            let now = if until == Nanos::MAX { 0 } else { clock.now() };
            if now >= until {
                return false;
            }
            self.count(shard, counters);
            if shard.is_approximate.load(Relaxed) {
                let untimed = shard.interval.next(shard.answers(), now);
                shard.undated_until.set(shard.successes.get() + untimed);
            }
            true
        })
    }

    /// Whether a call that is pending may go untimed.
    #[inline]
    pub(super) fn try_skip_timing(&self, permit: Permit) -> bool {
        let Some(shard) = self.at_hand() else { return false };
        let untimed = shard.untimed.get();
        let may_skip = untimed > 0 && shard.open_to.load(Relaxed) == permit.0;
        if may_skip {
            shard.untimed.set(untimed - 1);
        }
        may_skip
    }

    /// Notes a call that is timed. If none has had an answer since the last, so is the next.
    pub(super) fn note_timing(&self, now: Nanos) {
        self.with(|shard| {
            let answers = shard.answers();
            let is_answered = shard.answers_seen.get() != answers;
            shard.answers_seen.set(answers);
            shard.untimed.set(if is_answered { shard.interval.next(answers, now) } else { 0 });
        });
    }

    /// Notes an answer that went through the lock. After a success that `may_open` it, this
    /// thread's shard is opened if successes are harmless now. It must have been drained.
    pub(super) fn note_answer(&self, machine: &Machine, may_open: bool) {
        self.with(|shard| {
            shard.other_answers.set(shard.other_answers.get() + 1);
            let permit = machine.free_permit();
            let Some(until) = machine.harmless_until().filter(|_| may_open) else { return };
            // Each call under `slow_call` must be timed.
            let needs_clock = until != Nanos::MAX || permit.has_slow_call();
            shard.undated_until.set(if needs_clock { 0 } else { u64::MAX });
            shard.is_approximate.store(!machine.is_exact() && !permit.has_slow_call(), Relaxed);
            if shard.generation.load(Relaxed) != permit.serial() {
                shard.drained.store(shard.successes.get(), Relaxed);
                shard.generation.store(permit.serial(), Relaxed);
            }
            shard.until.store(until, Relaxed);
            shard.open_to.store(permit.0, Relaxed);
        });
    }

    /// Sends each thread's next success through the lock, to be seen by a new state or new settings.
    pub(super) fn close(&self, _locked: &Machine) {
        self.for_each(|shard| shard.open_to.store(Permit::NONE.0, Relaxed));
    }

    /// Moves the current generation's successes into the window, and tells whether there were any.
    pub(super) fn drain(&self, machine: &mut Machine) -> bool {
        let mut any = false;
        let current = machine.free_permit().serial();
        self.for_each(|shard| {
            let (successes, drained) = (shard.successes.get(), shard.drained.load(Relaxed));
            if successes > drained && shard.generation.load(Relaxed) == current {
                shard.drained.store(successes, Relaxed);
                machine.record_harmless(successes - drained, shard.until.load(Relaxed));
                any = true;
            }
        });
        any
    }

    /// The successes that are not in the name's counters.
    pub(super) fn lifetime_successes(&self) -> u64 {
        let mut total = 0;
        if let Self::ByThread(shards) = self {
            shards.for_each(|shard| total += shard.successes.get());
        }
        total
    }
}
