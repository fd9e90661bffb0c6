//! Which policies a call has.

use std::ops::Deref;
use std::sync::Arc;

use tokio::time::Instant;

use super::quotas::{Charges, Quotas};
use super::upload::Upload;
use crate::outcome::OutcomeKind;
use crate::policy::bulkhead::Pool;
use crate::policy::circuit_breaker::{Breaker, Watch};
use crate::policy::fallback::Responder;
use crate::policy::rate_limit::{Limiter, Turn};
use crate::policy::retry::Retrier;
use crate::policy::timeout::Timer;
use crate::util::clock::nanos;

/// The policies of one call, outermost first.
#[derive(Clone, Copy, Default)]
#[allow(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct Lineup<'a> {
    /// Only one that can answer with a value.
    pub(super) fallback: Option<&'a Responder>,
    pub(super) retry: Option<&'a Retrier>,
    pub(super) is_idempotent: bool,
    pub(super) is_inbound: bool,
    /// The body of an inbound request, if it has one.
    pub(super) upload: Option<&'a Upload>,
    pub(super) is_streaming: bool,
    /// Whether a policy is left out, as a caller holds it.
    pub(super) rides: bool,
    /// Whether such policies are to join all the same.
    pub(super) is_full: bool,
    /// A caller holds the ticket of its breaker, which is a critical one.
    pub(super) rides_on_critical: bool,
    pub(super) circuit_breaker: Option<&'a Breaker>,
    /// The breaker that a hedged call's attempts pass on their own.
    pub(super) runners_breaker: Option<&'a Breaker>,
    pub(super) quotas: Quotas<'a>,
    pub(super) bulkhead: Option<&'a Pool>,
    /// The timeout as the limit on each attempt, and as that on the whole call.
    pub(super) timeout: Option<&'a Timer>,
    pub(super) total: Option<&'a Timer>,
}

impl Lineup<'_> {
    /// Whether anything here depends on what the calls further in have done.
    #[inline]
    pub(super) fn listens(self) -> bool {
        self.fallback.is_some() || self.retry.is_some()
    }

    /// Whether an attempt can hold anything.
    #[inline]
    pub(super) fn has_gates(&self) -> bool {
        self.circuit_breaker.is_some() || self.bulkhead.is_some() || self.quotas.get(0).is_some()
    }

    /// How the call may count as hung.
    pub(super) fn watch(self) -> Watch {
        match self.timeout.and_then(Timer::after) {
            _ if self.is_inbound => Watch::Never,
            Some(after) => Watch::Within(nanos(after)),
            None => Watch::Closely,
        }
    }

    /// A failure for want of a client's upload is that client's leaving.
    pub(super) fn excuse(self, verdict: OutcomeKind) -> OutcomeKind {
        if verdict.is_failure() && self.upload.is_some_and(Upload::is_at_fault) {
            return OutcomeKind::Dropped;
        }
        verdict
    }

    /// The start from which the breaker measures, which leaves out the waits for an upload.
    pub(super) fn own_start(self, started: Option<Instant>) -> Option<Instant> {
        started.map(|started| self.upload.map_or(started, |upload| upload.own_start(started)))
    }

    /// A turn counts from the start of the body, which a later gate can put off or prevent.
    #[inline]
    pub(super) fn turn(self) -> Turn {
        if self.bulkhead.is_some() || self.quotas.get(1).is_some() {
            Turn::Hold
        } else {
            Turn::Spend
        }
    }
}

/// One policy, or several as nested pairs. Where the type says which there are, the steps of the
/// others are compiled away.
pub trait Policies {
    /// Takes its places.
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>);

    /// Them all.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lineup(&self) -> Lineup<'_> {
        let mut lineup = Lineup::default();
        self.join(&mut lineup);
        lineup
    }

    /// With those that a caller holds.
    fn full_lineup(&self) -> Lineup<'_> {
        let mut lineup = Lineup { is_full: true, ..Lineup::default() };
        self.join(&mut lineup);
        lineup
    }
}

macro_rules! places {
    ($($place:ident: $Policy:ty,)+) => {$(
        impl Policies for $Policy {
            #[inline]
            fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
                lineup.$place = Some(self);
            }
        }
    )+};
}

places! {
    fallback: Responder,
    retry: Retrier,
    circuit_breaker: Breaker,
    bulkhead: Pool,
}

impl Policies for Limiter {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        lineup.quotas = Quotas::One(self);
    }
}

impl<L: Deref<Target = Limiter>, const N: usize> Policies for Charges<L, N> {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        lineup.quotas = Quotas::Listed(self);
    }
}

impl Policies for Timer {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        (lineup.timeout, lineup.total) = (Some(self), Some(self));
    }
}

/// The author's word that running the body twice does no harm.
pub struct Idempotent;

impl Policies for Idempotent {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        lineup.is_idempotent = true;
    }
}

/// Marks a request to a server. Its client decides how long it takes, and must not be able to make
/// the server look hung to the others.
#[cfg(feature = "tower")]
pub(crate) struct Inbound(pub(crate) Option<Arc<Upload>>);

#[cfg(feature = "tower")]
impl Policies for Inbound {
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        lineup.is_inbound = true;
        lineup.upload = self.0.as_deref();
    }
}

impl Policies for () {
    #[inline]
    fn join<'a>(&'a self, _: &mut Lineup<'a>) {}
}

impl<A: Policies, B: Policies> Policies for (A, B) {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        self.0.join(lineup);
        self.1.join(lineup);
    }
}

impl<P: Policies> Policies for &P {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        P::join(self, lineup);
    }
}

impl<P: Policies> Policies for Arc<P> {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        P::join(self, lineup);
    }
}

impl<P: Policies> Policies for Option<P> {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        if let Some(policies) = self {
            policies.join(lineup);
        }
    }
}
