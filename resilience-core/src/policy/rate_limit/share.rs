//! All that a rate limit knows of a fleet: something that caps its tokens at this replica's share.

use std::any::Any;
use std::time::Duration;

use super::log::Log;
use super::settings::RateLimitSettings;
use crate::util::clock::Nanos;

/// The limit calls it under its lock.
pub(crate) trait Share: Any + Send {
    /// Brings it up to `now`, and tells whether the replica is still in its fleet.
    fn advance(&mut self, usage: &Usage<'_>, now: Nanos) -> bool;

    /// The tokens that may be spent now, claimed ones included.
    fn supply(&self) -> u64;

    /// The earliest moment at which it may have had so many `tokens`. The last `cost` are for one call.
    fn ready_at(&self, tokens: u64, cost: u64, now: Nanos) -> Nanos;

    /// How much longer than its `wait` a call should wait for these tokens.
    fn extra_wait(&self, tokens: u64, now: Nanos) -> Nanos;

    fn longest_retry_after(&self) -> Duration;

    fn record(&mut self, event: Event, now: Nanos);

    /// Lets it ask for more tokens, after any change.
    fn ask(&mut self, claimed: u64, queued: u64);
}

/// What has happened to a call, with its tokens.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    Arrived(u64),
    /// It could not wait.
    Refused(u64),
    Spent(u64),
    /// Its cost was corrected by so many, up or down. The share must advance before it is used again.
    Settled(u64),
}

/// What a limit has spent, and what its calls need.
pub(crate) struct Usage<'a> {
    pub(crate) settings: &'a RateLimitSettings,
    /// The one in force, which may be computed.
    pub(crate) rate: u32,
    pub(crate) log: &'a Log,
    /// The log's tokens up to this moment are not this share's to report.
    pub(crate) accounted_until: Option<Nanos>,
    /// The tokens that calls hold or have been offered, and those that they wait for.
    pub(crate) claimed: u64,
    pub(crate) queued: u64,
    /// The cost of the first call that waits.
    pub(crate) first: Option<u64>,
}
