//! What a shared breaker keeps for its fleet: its calls since the fleet last looked, and what the fleet
//! has told it. It is made at the first failure, so a healthy breaker has none.

use crate::util::clock::Nanos;

#[derive(Debug, Default)]
pub(super) struct Following {
    /// Recorded since `counted_from`.
    pub(super) calls: u64,
    pub(super) failures: u64,
    pub(super) counted_from: Nanos,
    /// Whether a call was kept out in that time.
    pub(super) was_wanted: bool,
    /// It stays open until then, whatever its cooldown. The fleet renews this, so it lapses without one.
    pub(super) held_until: Nanos,
    /// Whether its own calls opened it, after the fleet last told it anything.
    pub(super) has_own_evidence: bool,
    /// When a reset for the whole fleet was last given.
    pub(super) reset_at: Option<Nanos>,
    pub(super) has_asked: bool,
}
