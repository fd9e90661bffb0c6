//! What each replica has spent or leased of one rate, and how much that leaves.
//!
//! A replica first writes its whole ledger, with the tokens that it hopes for, and then reads all. Of two that
//! do so at once, at least one sees the other, so together they never take more than is free. Writing
//! a ledger again does no harm, which makes a lost reply or a server that lost its data simple cases.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::fleet::error::FleetError;
use crate::fleet::record;
use crate::fleet::server::Fields;
use crate::fleet::time::Time;

/// Tokens that come back within the same such part of `per` share an entry.
const PARTS: u32 = 64;

/// So many tokens count until each time, earliest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger(Vec<(Time, u32)>);

impl Ledger {
    /// From the tokens that were spent, or may be, by each time.
    pub(super) fn of(tokens: impl Iterator<Item = (Time, u64)>, per: Duration) -> Self {
        let mut entries = BTreeMap::<Time, u64>::new();
        for (time, tokens) in tokens.filter(|&(_, tokens)| tokens > 0) {
            *entries.entry((time + per).round_up(per / PARTS)).or_default() += tokens;
        }
        Self(
            entries
                .into_iter()
                .map(|(until, tokens)| (until, tokens.try_into().unwrap_or(u32::MAX)))
                .collect(),
        )
    }

    fn counting(&self, now: Time) -> impl Iterator<Item = (Time, u32)> {
        self.0.iter().copied().filter(move |&(until, _)| until > now)
    }
}

/// The field of a replica's ledger. With a serial, a write that is held up cannot replace a later one.
pub(super) fn field(replica: &str, serial: u64) -> String {
    format!("{replica}.{serial}")
}

/// What the other replicas have spent or leased.
#[derive(Debug, Default)]
pub(super) struct Others {
    /// Those that have any.
    pub(super) replicas: u64,
    tokens: Vec<(Time, u32)>,
    /// When the last token of all comes back.
    pub(super) last: Time,
    /// The fields that no longer count.
    pub(super) outdated: Vec<String>,
}

impl Others {
    /// `own` is the field that this replica has just written.
    pub(super) fn read(
        key: &str,
        stored: &Fields,
        own: &str,
        now: Time,
    ) -> Result<Self, FleetError> {
        let (mut others, mut newest) = (Self::default(), BTreeMap::<&str, (u64, &str)>::new());
        for field in stored.keys() {
            let parts = field
                .split_once('.')
                .and_then(|(replica, serial)| Some((replica, serial.parse().ok()?)));
            let (replica, serial) =
                parts.ok_or_else(|| FleetError::corrupt(key, "a field that is no ledger"))?;
            let kept = newest.entry(replica).or_insert((serial, field));
            if kept.1 != field {
                others.outdated.push((*kept).min((serial, field)).1.into());
                *kept = (*kept).max((serial, field));
            }
        }
        for (_, field) in newest.into_values().filter(|&(_, field)| field != own) {
            let (ledger, before) =
                (record::read::<Ledger>(key, &stored[field])?, others.tokens.len());
            others.tokens.extend(ledger.counting(now));
            if others.tokens.len() > before {
                others.replicas += 1;
            } else {
                others.outdated.push(field.into());
            }
        }
        others.last = others.tokens.iter().map(|&(until, _)| until).max().unwrap_or(now);
        Ok(others)
    }

    /// The tokens of `rate` that neither they nor `own` account for.
    pub(super) fn free(&self, own: &Ledger, rate: u64, now: Time) -> u64 {
        rate.saturating_sub(self.with(own, now).map(|(_, tokens)| u64::from(tokens)).sum())
    }

    /// When so many tokens will be free, if nobody takes more.
    pub(super) fn free_at(&self, own: &Ledger, rate: u64, wanted: u64, now: Time) -> Time {
        let mut all: Vec<_> = self.with(own, now).collect();
        all.sort_unstable();
        let mut counted: u64 = all.iter().map(|&(_, tokens)| u64::from(tokens)).sum();
        let mut time = now;
        for (until, tokens) in all {
            if counted + wanted <= rate {
                break;
            }
            (time, counted) = (until, counted - u64::from(tokens));
        }
        time
    }

    fn with<'a>(&'a self, own: &'a Ledger, now: Time) -> impl Iterator<Item = (Time, u32)> + 'a {
        self.tokens.iter().copied().chain(own.counting(now))
    }
}
