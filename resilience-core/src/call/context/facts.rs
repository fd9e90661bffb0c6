//! What a call and its callers tell each other.

use std::ops::{BitOr, BitOrAssign};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::atomic::{AtomicU8, AtomicUsize};

/// A set of facts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Facts(u8);

impl Facts {
    pub(super) const NONE: Self = Self(0);

    // These go from a call to its callers.

    /// A critical body has started.
    pub(crate) const CRITICAL_RAN: Self = Self(1);
    /// A critical call has ended in anything but a success.
    pub(crate) const CRITICAL_FAILED: Self = Self(2);
    /// A timeout has fired.
    pub(crate) const TIMED_OUT: Self = Self(4);
    /// A call that did not succeed may have taken effect.
    pub(crate) const IN_DOUBT: Self = Self(8);
    /// The facts that no later attempt can make up for.
    pub(crate) const HAS_RUN: Self = Self(1 | 4 | 8);
    pub(super) const OUTWARD: Self = Self(1 | 2 | 4 | 8);

    /// Only for a mailbox: a critical call has come to its gates, whether or not it got through.
    const CRITICAL_BEGUN: Self = Self(128);

    // These describe the innermost listener.

    /// It, or one further out, has run its body before.
    pub(super) const REPEATING: Self = Self(16);
    /// There is one.
    pub(super) const LISTENING: Self = Self(32);
    /// Its attempt has carried work elsewhere.
    pub(super) const CARRIED: Self = Self(64);

    #[inline]
    pub(crate) fn has(self, fact: Self) -> bool {
        self.0 & fact.0 != 0
    }

    #[inline]
    pub(super) fn only(self, facts: Self) -> Self {
        Self(self.0 & facts.0)
    }

    #[inline]
    pub(super) fn when(self, is_true: bool) -> Self {
        if is_true { self } else { Self::NONE }
    }
}

impl BitOr for Facts {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Facts {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Where all the work that one attempt has carried elsewhere leaves its facts.
pub(super) struct Mailbox {
    facts: AtomicU8,
    unfinished: AtomicUsize,
    /// That of the carried work in which the attempt runs, if it does.
    outer: Option<Arc<Self>>,
}

impl Mailbox {
    pub(super) fn inside(outer: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { facts: AtomicU8::new(0), unfinished: AtomicUsize::new(0), outer })
    }

    pub(super) fn begin_work(&self) {
        self.unfinished.fetch_add(1, AcqRel);
    }

    pub(super) fn finish_work(&self, facts: Facts) {
        self.facts.fetch_or(facts.only(Facts::OUTWARD).0, AcqRel);
        self.unfinished.fetch_sub(1, AcqRel);
    }

    /// This cannot wait until the work has finished, as a caller may give up before that.
    pub(super) fn note_critical_call(&self) {
        for mailbox in std::iter::successors(Some(self), |mailbox| mailbox.outer.as_deref()) {
            mailbox.facts.fetch_or(Facts::CRITICAL_BEGUN.0, AcqRel);
        }
    }

    /// What the attempt must assume as it ends.
    pub(super) fn read(&self) -> Facts {
        let is_unfinished = self.unfinished.load(Acquire) > 0;
        let facts = Facts(self.facts.load(Acquire));
        let if_dropped =
            Facts::IN_DOUBT | Facts::CRITICAL_FAILED.when(facts.has(Facts::CRITICAL_BEGUN));
        facts.only(Facts::OUTWARD) | if_dropped.when(is_unfinished)
    }
}
