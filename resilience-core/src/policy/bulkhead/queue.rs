//! The order of the calls that wait for a permit. It takes no lock and reads no clock.
//!
//! Calls with the same [`Claim`] are equals, and stand in one *line*. Two sorted sets rank the lines: one
//! says who is served next, and the other who is dropped from a full queue. Each step takes
//! logarithmic time, and a line is forgotten when its last call leaves.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroI64;
use std::task::Waker;

use super::auto_wait::History;
use super::tenants::Tenant;
use crate::call::context::Priority;
use crate::util::clock::Nanos;

/// All that decides a call's rank in the queue, apart from when it came.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Claim {
    /// It is the first field, so that a tenant's lines are next to each other when sorted.
    pub(crate) tenant: Tenant,
    pub(crate) priority: Priority,
    /// Whether it waits whatever the settings say. Such a call takes no room, and is never dropped.
    pub(crate) must_wait: bool,
}

/// Identifies a waiter. Among equals, the lowest ticket is served first. It is packed to keep the gate,
/// and so each future, small.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed)]
pub(crate) struct Ticket(NonZeroI64);

pub(super) struct Waiter {
    pub(super) claim: Claim,
    pub(super) arrived: Nanos,
    pub(super) deadline: Nanos,
    /// A waker is the user's code, so it is cloned before the pool's lock is taken, and is woken or
    /// dropped after the lock is released.
    pub(super) waker: Waker,
}

#[derive(Default)]
struct Line {
    tickets: BTreeSet<Ticket>,
    /// The calls that its tenant has running, as of the last [`Queue::rerank`].
    running: u64,
    /// Its place among the tenants that have equally many running. It is that of the call which began
    /// the line, until the tenant starts or ends a call and so goes to the back. It is zero without `fair`.
    turn: i64,
    history: History,
}

/// A priority, a number of calls, a turn, and the waiter that it is about. Lower is more deserving.
type Rank = (Reverse<Priority>, u64, i64, Ticket);

impl Line {
    /// The rank of its first waiter.
    fn first(&self, claim: Claim) -> Option<Rank> {
        Some((Reverse(claim.priority), self.running, self.turn, *self.tickets.first()?))
    }

    /// The rank of its last waiter, if that may be dropped. The waiters ahead of it count as running, as
    /// they will be by its turn. So a tenant that fills the queue loses its own calls.
    fn last(&self, claim: Claim) -> Option<Rank> {
        let ticket = *self.tickets.last().filter(|_| !claim.must_wait)?;
        Some((Reverse(claim.priority), self.running + self.tickets.len() as u64, 0, ticket))
    }
}

#[derive(Default)]
pub(super) struct Queue {
    waiters: BTreeMap<Ticket, Waiter>,
    lines: BTreeMap<Claim, Line>,
    firsts: BTreeSet<Rank>,
    lasts: BTreeSet<Rank>,
    /// The number of waiters of each priority, without those that must wait.
    lengths: [u64; 3],
    /// The last number that was given to a ticket or a turn.
    serial: i64,
}

impl Queue {
    pub(super) fn len(&self) -> u64 {
        self.waiters.len() as u64
    }

    /// The waiters that count against the setting `queue`.
    pub(super) fn room_taken(&self) -> u64 {
        self.lengths.iter().sum()
    }

    /// How many of those have this claim's priority, and how many stand in its line.
    pub(super) fn lengths_for(&self, claim: Claim) -> (u64, u64) {
        let in_line = self.lines.get(&claim).map_or(0, |line| line.tickets.len());
        (self.lengths[claim.priority as usize], in_line as u64)
    }

    /// When the oldest call of a line came. On either side of zero, the nearest ticket is the oldest.
    pub(super) fn earliest_arrival(&self, claim: Claim) -> Option<Nanos> {
        let (tickets, one) = (&self.lines.get(&claim)?.tickets, Ticket(NonZeroI64::new(1)?));
        let oldest = [tickets.range(..one).next_back(), tickets.range(one..).next()];
        oldest.into_iter().flatten().map(|ticket| self.waiters[ticket].arrived).min()
    }

    /// The tenant and the length of each line.
    pub(super) fn line_lengths(&self) -> impl Iterator<Item = (Tenant, u64)> {
        self.lines.iter().map(|(claim, line)| (claim.tenant, line.tickets.len() as u64))
    }

    /// `None` if the line is empty.
    pub(super) fn history(&mut self, claim: Claim) -> Option<&mut History> {
        self.lines.get_mut(&claim).map(|line| &mut line.history)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiters.is_empty()
    }

    pub(super) fn get_mut(&mut self, ticket: Ticket) -> Option<&mut Waiter> {
        self.waiters.get_mut(&ticket)
    }

    /// The waiter that gets the next permit, and its tenant.
    pub(super) fn most_deserving(&self) -> Option<(Ticket, Tenant)> {
        let &(.., ticket) = self.firsts.first()?;
        Some((ticket, self.waiters[&ticket].claim.tenant))
    }

    /// The waiter that a full queue drops.
    pub(super) fn least_deserving(&self) -> Option<Ticket> {
        self.lasts.last().map(|&(.., ticket)| ticket)
    }

    /// The waiter that would be served last if all were equals.
    pub(super) fn highest_ticket(&self) -> Option<Ticket> {
        self.waiters.last_key_value().map(|(&ticket, _)| ticket)
    }

    /// Adds a waiter behind its equals, or ahead of them. Its tenant has `running` calls.
    pub(super) fn join(&mut self, waiter: Waiter, running: u64, goes_first: bool) -> Ticket {
        self.serial += 1;
        let number = if goes_first { -self.serial } else { self.serial };
        let ticket = Ticket(NonZeroI64::new(number).expect("serials begin at one"));
        self.change(waiter.claim, |line| {
            if line.tickets.is_empty() && waiter.claim.tenant != Tenant::NONE {
                line.turn = number;
            }
            line.tickets.insert(ticket);
            line.running = running;
        });
        self.lengths[waiter.claim.priority as usize] += u64::from(!waiter.claim.must_wait);
        self.waiters.insert(ticket, waiter);
        ticket
    }

    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<Waiter> {
        let waiter = self.waiters.remove(&ticket)?;
        self.change(waiter.claim, |line| _ = line.tickets.remove(&ticket));
        self.lengths[waiter.claim.priority as usize] -= u64::from(!waiter.claim.must_wait);
        Some(waiter)
    }

    /// Notes how many calls a tenant has running, and tells whether that changed the rank of a line.
    pub(super) fn rerank(&mut self, tenant: Tenant, running: u64) -> bool {
        let lines = Claim { tenant, priority: Priority::Low, must_wait: false }..=Claim {
            tenant,
            priority: Priority::High,
            must_wait: true,
        };
        self.serial += 1;
        let (turn, mut has_changed) = (self.serial, false);
        while let Some((&claim, _)) =
            self.lines.range(lines.clone()).find(|(_, line)| line.running != running)
        {
            self.change(claim, |line| (line.running, line.turn) = (running, turn));
            has_changed = true;
        }
        has_changed
    }

    /// Changes a line, and keeps its ranks in step.
    fn change(&mut self, claim: Claim, change: impl FnOnce(&mut Line)) {
        let line = self.lines.entry(claim).or_default();
        let (first, last) = (line.first(claim), line.last(claim));
        change(line);
        replace(&mut self.firsts, first, line.first(claim));
        replace(&mut self.lasts, last, line.last(claim));
        if line.tickets.is_empty() {
            self.lines.remove(&claim);
        }
    }
}

fn replace(ranks: &mut BTreeSet<Rank>, old: Option<Rank>, new: Option<Rank>) {
    if old != new {
        old.inspect(|old| _ = ranks.remove(old));
        ranks.extend(new);
    }
}
