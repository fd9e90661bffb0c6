//! The policies of a call that are no gates, and what else the driver must know about it.

use std::sync::Arc;

use tokio::time::Instant;

use super::gate::{Sample, Watch};
use super::upload::Upload;
use crate::outcome::OutcomeKind;
use crate::outcome::failure_text::Remarks;
use crate::policy::failover::Router;
use crate::policy::hedge::Hedger;
use crate::policy::retry::Retrier;
use crate::policy::timeout::Timer;

/// What [`Policies`] come to. It is made anew wherever it is needed, so that it stays in registers.
#[derive(Clone, Copy, Default)]
#[allow(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct PolicySet<'a> {
    pub(super) retry: Option<&'a Retrier>,
    pub(super) timeout: Option<&'a Timer>,
    /// Whether the call must know what the calls in its body do.
    pub(super) listens: bool,
    /// Whether it can make a further attempt.
    pub(super) repeats: bool,
    pub(super) is_idempotent: bool,
    pub(super) is_streaming: bool,
    pub(super) inbound: Option<&'a Inbound>,
}

impl<'a> PolicySet<'a> {
    /// The body of an inbound request, if it has one.
    #[inline]
    pub(super) fn upload(self) -> Option<&'a Upload> {
        self.inbound?.0.as_deref()
    }

    /// How the call may count as hung.
    #[inline]
    pub(super) fn watch(self) -> Watch {
        match self.timeout.and_then(Timer::after) {
            _ if self.inbound.is_some() => Watch::Never,
            Some(_) => Watch::WhenDropped,
            None => Watch::Closely,
        }
    }

    /// The start of a body, later by the time that it has waited for an upload.
    #[inline]
    pub(super) fn own_start(self, started: Option<Instant>) -> Option<Instant> {
        started.map(|started| self.upload().map_or(started, |upload| upload.own_start(started)))
    }

    /// What the gates are told. A failure for want of a client's upload is that client's leaving.
    #[inline]
    pub(super) fn sample(
        self,
        outcome: OutcomeKind,
        started: Option<Instant>,
        remarks: Remarks<'_>,
    ) -> Sample<'_> {
        let is_clients = outcome.is_failure() && self.upload().is_some_and(Upload::is_at_fault);
        let outcome = if is_clients { OutcomeKind::Dropped } else { outcome };
        let (own_start, watch) = (self.own_start(started), self.watch());
        Sample { outcome, started, own_start, watch, remarks, reading: None }
    }
}

/// One policy, or several as nested pairs. The type says which there are, so the steps of all others
/// are compiled away.
pub trait Policies {
    /// Enters itself in `set`.
    fn join<'a>(&'a self, set: &mut PolicySet<'a>);

    /// The set of all these policies.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn set(&self) -> PolicySet<'_> {
        let mut set = PolicySet::default();
        self.join(&mut set);
        set
    }
}

/// The author's word that running the body twice does no harm.
#[derive(Clone, Copy)]
pub struct Idempotent;

/// Marks a call whose success is only the opening of a stream.
pub struct Streaming;

/// Marks a call that must know what the calls in its body do. A fallback that gives a value needs that,
/// and so does `settle`.
#[derive(Clone, Copy)]
pub struct Listens;

/// Marks a request to a server. Its client decides how long it takes, and must not be able to make
/// the server look hung to the others.
pub struct Inbound(pub(crate) Option<Arc<Upload>>);

macro_rules! join {
    ($($(<$($P:ident),+>)? for $Type:ty: |$this:pat_param, $set:pat_param| $join:expr;)+) => {$(
        impl$(<$($P: Policies),+>)? Policies for $Type {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn join<'a>(&'a self, $set: &mut PolicySet<'a>) {
                let $this = self;
                $join;
            }
        }
    )+};
}

join! {
    for Retrier: |retry, set| (set.retry, set.listens, set.repeats) = (Some(retry), true, true);
    for Router: |_, set| (set.listens, set.repeats) = (true, true);
    for Hedger: |_, set| (set.listens, set.repeats) = (true, true);
    for Listens: |_, set| set.listens = true;
    for Timer: |timeout, set| set.timeout = Some(timeout);
    for Idempotent: |_, set| set.is_idempotent = true;
    for Streaming: |_, set| set.is_streaming = true;
    for Inbound: |inbound, set| set.inbound = Some(inbound);
    <P> for &P: |policies, set| P::join(policies, set);
    <P> for Arc<P>: |policies, set| P::join(policies, set);
    <P> for Option<P>: |policies, set| if let Some(policies) = policies { policies.join(set) };
    <A, B> for (A, B): |(first, second), set| { first.join(set); second.join(set) };
}

impl Policies for () {
    #[inline]
    fn join<'a>(&'a self, _: &mut PolicySet<'a>) {}
}
