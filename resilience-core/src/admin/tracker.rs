//! Follows one counter of trouble through the last minute. A healthy one holds nothing.

use std::collections::VecDeque;

use tokio::time::Instant;

use crate::admin::status_text::Trend;

#[derive(Default)]
pub(super) struct Tracker {
    total: u64,
    /// The steps in which it grew, oldest first.
    spells: VecDeque<Spell>,
}

struct Spell {
    step: usize,
    count: u64,
    calls_alongside: u64,
    /// When it was last seen to grow, and the instance's lifetime calls by then.
    seen: (Instant, u64),
}

/// One look at an instance's counters.
#[derive(Clone, Copy)]
pub(super) struct Look {
    pub(super) time: Instant,
    /// The step that is under way.
    pub(super) step: usize,
    /// The first step of the last minute.
    pub(super) oldest_step: usize,
    /// Over the instance's lifetime.
    pub(super) calls: u64,
    /// Since the look before.
    pub(super) new_calls: u64,
}

impl Tracker {
    pub(super) fn starting_at(total: u64) -> Self {
        Self { total, spells: VecDeque::new() }
    }

    pub(super) fn observe(&mut self, total: u64, look: Look) {
        self.spells.retain(|spell| spell.step >= look.oldest_step);
        // Readers take their snapshots outside the lock, so an older one can come later.
        let Some(count) = total.checked_sub(self.total).filter(|&count| count > 0) else { return };
        self.total = total;
        let seen = (look.time, look.calls);
        match self.spells.back_mut().filter(|spell| spell.step == look.step) {
            Some(spell) => {
                spell.count += count;
                spell.calls_alongside += look.new_calls;
                spell.seen = seen;
            }
            None => {
                let (step, calls_alongside) = (look.step, look.new_calls);
                self.spells.push_back(Spell { step, count, calls_alongside, seen });
            }
        }
    }

    pub(super) fn trend(&self, look: Look, calls_in_the_minute: u64) -> Trend {
        let (seen, calls_then) = self.spells.back().map_or((look.time, look.calls), |it| it.seen);
        Trend {
            count: self.spells.iter().map(|spell| spell.count).sum(),
            calls: calls_in_the_minute,
            calls_alongside: self.spells.iter().map(|spell| spell.calls_alongside).sum(),
            calls_since: look.calls.saturating_sub(calls_then),
            lull: look.time.duration_since(seen),
        }
    }
}
