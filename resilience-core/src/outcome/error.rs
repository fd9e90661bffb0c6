//! The public errors of a protected call: why a policy refused it or cut it short, and the cause that a
//! fallback is given.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use crate::util::clock::Nanos;

/// A call that a policy refused or cut short.
///
/// It reaches the caller through `E: From<Unavailable>`, which `anyhow::Error`, boxed errors and
/// [`io::Error`] already meet. With `thiserror`, add a `#[from] Unavailable` variant.
#[derive(Clone, PartialEq, Eq)]
pub struct Unavailable {
    // Two words travel in registers, and keep a caller's `Result` small.
    origin: &'static Origin,
    /// The wait in nanoseconds, or [`UNKNOWN`], and two flags.
    details: u64,
}

const MAY_HAVE_RUN: u64 = 1 << 63;
/// Marks a timeout that has refused an attempt, as its `after` is zero.
const HAD_NO_TIME: u64 = 1 << 62;
const UNKNOWN: Nanos = HAD_NO_TIME - 1;

#[derive(Debug, PartialEq, Eq)]
struct Origin {
    kind: UnavailableKind,
    name: &'static str,
}

/// Makes the errors of one name.
#[derive(Clone, Copy)]
pub(crate) struct Origins(&'static [Origin; KINDS.len()]);

impl Origins {
    /// They are kept for good, once for each name, as the name itself is.
    pub(crate) fn of(name: &'static str) -> Self {
        static ALL: Mutex<BTreeMap<&str, Origins>> = Mutex::new(BTreeMap::new());
        let origins = std::array::from_fn(|index| Origin { kind: KINDS[index], name });
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        *all.entry(name).or_insert_with(|| Self(Box::leak(Box::new(origins))))
    }

    #[inline]
    pub(crate) fn error(self, kind: UnavailableKind, retry_after: Option<Nanos>) -> Unavailable {
        let details = retry_after.map_or(UNKNOWN, |wait| wait.min(UNKNOWN - 1));
        Unavailable { origin: &self.0[kind as usize], details }
    }
}

/// Defines the enum together with its list, so that no kind can be missing from that.
macro_rules! unavailable_kinds {
    ($($(#[doc = $doc:literal])+ $(#[cfg($cfg:meta)])? $Kind:ident,)+) => {
        /// Which policy made a call [`Unavailable`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum UnavailableKind {
            $($(#[doc = $doc])+ $(#[cfg($cfg)])? $Kind,)+
        }

        /// In the order of their discriminants.
        pub(crate) const KINDS: &[UnavailableKind] = &[$($(#[cfg($cfg)])? UnavailableKind::$Kind),+];
    };
}

unavailable_kinds! {
    /// The circuit breaker is open, or half-open with every probe taken.
    CircuitOpen,
    /// The bulkhead had no room in time.
    BulkheadFull,
    /// The rate limit had too few tokens, and could not get them in time.
    RateLimited,
    /// The call ran past a timeout or a deadline, and was dropped.
    TimedOut,
    /// The call's `cost` is negative or above the rate limit's `rate`, so trying again cannot help.
    InvalidCost,
    /// A failover's `over` gave no target at all.
    NoTargets,
    /// A [`Drill`](crate::Drill) on the circuit breaker made the call fail. It counts as a failure of
    /// the dependency, though the body did not start.
    #[cfg(feature = "chaos")]
    Drill,
}

impl Unavailable {
    #[inline]
    pub(crate) fn after_running(self, may_have_run: bool) -> Self {
        Self { details: self.details | if may_have_run { MAY_HAVE_RUN } else { 0 }, ..self }
    }

    pub(crate) fn with_no_time(self) -> Self {
        Self { details: self.details | HAD_NO_TIME, ..self }
    }

    /// Whether it has kept an attempt from the dependency, and so says nothing of that.
    #[inline]
    pub(crate) fn is_refusal(&self) -> bool {
        match self.kind() {
            UnavailableKind::CircuitOpen
            | UnavailableKind::BulkheadFull
            | UnavailableKind::RateLimited
            | UnavailableKind::InvalidCost
            | UnavailableKind::NoTargets => true,
            UnavailableKind::TimedOut => self.details & HAD_NO_TIME != 0,
            #[cfg(feature = "chaos")]
            UnavailableKind::Drill => false,
        }
    }

    /// Which policy refused.
    #[inline]
    pub fn kind(&self) -> UnavailableKind {
        self.origin.kind
    }

    /// The name of the instance that refused.
    pub fn name(&self) -> &str {
        self.origin.name
    }

    /// The wait that is left, where known: a breaker's cooldown, or a rate limit's next token.
    pub fn retry_after(&self) -> Option<Duration> {
        let wait = self.details & UNKNOWN;
        (wait != UNKNOWN).then(|| Duration::from_nanos(wait))
    }

    /// Whether the function whose policy made this error may have done its work: its body started in
    /// some attempt of this call, or a [caller's](crate#calls-inside-calls) retry or hedge is past its first.
    ///
    /// `false` speaks of that function alone. A caller that passes the error up may have done other
    /// work before it.
    pub fn may_have_run(&self) -> bool {
        self.details & MAY_HAVE_RUN != 0
    }
}

impl fmt::Debug for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unavailable")
            .field("kind", &self.kind())
            .field("name", &self.name())
            .field("retry_after", &self.retry_after())
            .field("may_have_run", &self.may_have_run())
            .finish()
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name();
        match self.kind() {
            UnavailableKind::CircuitOpen => write!(f, "circuit breaker `{name}` is open"),
            UnavailableKind::BulkheadFull => write!(f, "bulkhead `{name}` is full"),
            UnavailableKind::InvalidCost => {
                write!(f, "the call's cost is negative, or above the rate of rate limit `{name}`")
            }
            UnavailableKind::RateLimited => write!(f, "rate limit `{name}` is used up"),
            UnavailableKind::NoTargets => write!(f, "failover `{name}` has no targets"),
            UnavailableKind::TimedOut => write!(f, "`{name}` timed out"),
            #[cfg(feature = "chaos")]
            UnavailableKind::Drill => write!(f, "a drill on `{name}` made the call fail"),
        }
    }
}

impl std::error::Error for Unavailable {}

impl From<Unavailable> for io::Error {
    fn from(unavailable: Unavailable) -> Self {
        let kind = match unavailable.kind() {
            UnavailableKind::CircuitOpen => io::ErrorKind::ConnectionRefused,
            UnavailableKind::BulkheadFull => io::ErrorKind::ResourceBusy,
            UnavailableKind::RateLimited => io::ErrorKind::QuotaExceeded,
            UnavailableKind::InvalidCost => io::ErrorKind::InvalidInput,
            UnavailableKind::NoTargets => io::ErrorKind::HostUnreachable,
            UnavailableKind::TimedOut => io::ErrorKind::TimedOut,
            #[cfg(feature = "chaos")]
            UnavailableKind::Drill => io::ErrorKind::Other,
        };
        Self::new(kind, unavailable)
    }
}

/// What went wrong, as a fallback or a retry rule sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause<T, E> {
    /// One of the function's own policies refused the call or timed it out.
    Unavailable(Unavailable),
    /// The body returned this error.
    Error(E),
    /// The body returned this `Ok` value, and `fail_if` called it a failure.
    BadValue(T),
}

impl<T, E> Cause<T, E> {
    /// What the caller gets when nothing replaces the failure.
    pub(crate) fn into_result(self, convert: impl FnOnce(Unavailable) -> E) -> Result<T, E> {
        match self {
            Self::Unavailable(unavailable) => Err(convert(unavailable)),
            Self::Error(error) => Err(error),
            Self::BadValue(value) => Ok(value),
        }
    }
}
