//! What a call and its callers know of each other.
//!
//! A call's callers are those that are polling it right now, so they are on this thread's stack, and
//! one thread-local word can carry the news. A caller that cares swaps in a word of its own for each
//! poll of its body, and afterwards passes on what was written there. So siblings under `join!` never
//! see each other, `spawn` breaks the chain, and a call that does not care does nothing.

use std::cell::Cell;
use std::ops::BitOr;

use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;

/// A set of facts.
#[derive(Clone, Copy, Default)]
pub(super) struct News(u8);

impl News {
    /// Goes inwards: a caller is in a later attempt than its first.
    pub(super) const REPEATING: Self = Self(1);
    /// Goes outwards, like those below: a critical body has started.
    pub(super) const CRITICAL_RAN: Self = Self(2);
    /// A critical call has ended in anything but a success.
    pub(super) const CRITICAL_FAILED: Self = Self(4);
    /// A timeout has fired.
    pub(super) const TIMED_OUT: Self = Self(8);
    /// Rules have said that a failed call may have taken effect.
    pub(super) const IN_DOUBT: Self = Self(16);

    const NONE: Self = Self(0);

    #[inline]
    pub(super) fn has(self, fact: Self) -> bool {
        self.0 & fact.0 != 0
    }

    #[inline]
    fn only(self, facts: Self) -> Self {
        Self(self.0 & facts.0)
    }

    /// Tells the callers, if there are any.
    pub(super) fn tell(self) {
        swap(|news| news | self);
    }
}

impl BitOr for News {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

thread_local! {
    /// It has no destructor, so it works while the thread ends.
    static NEWS: Cell<News> = const { Cell::new(News::NONE) };
}

/// Changes the innermost listener's word, and gives it as it was.
#[inline]
fn swap(change: impl FnOnce(News) -> News) -> News {
    NEWS.try_with(|news| news.replace(change(news.get()))).unwrap_or_default()
}

/// Whether a caller has run its body before.
#[inline]
pub(super) fn are_repeating() -> bool {
    swap(|news| news).has(News::REPEATING)
}

/// Polls an attempt, which may be one of several that run side by side.
#[inline]
pub(super) fn repeating_if<R>(is_repeating: bool, poll: impl FnOnce() -> R) -> R {
    struct Restore(News);
    impl Drop for Restore {
        fn drop(&mut self) {
            swap(|news| News(news.0 & !News::REPEATING.0) | self.0.only(News::REPEATING));
        }
    }

    let _restore = is_repeating.then(|| Restore(swap(|news| news | News::REPEATING)));
    poll()
}

/// Tells the callers of a timeout that may have cut work short, and completes its error.
pub(crate) fn note_timeout(timed_out: Unavailable, has_started: bool) -> Unavailable {
    if has_started {
        News::TIMED_OUT.tell();
    }
    timed_out.after_running(has_started || are_repeating())
}

/// What a call with a retry or a fallback hears from those inside it.
#[derive(Default)]
pub(super) struct Listener {
    /// In the latest attempt.
    pub(super) heard: News,
    /// In those before it.
    earlier: News,
    /// Its callers' word, while it is open.
    outer: News,
}

impl Listener {
    /// Begins one poll of the body. It must be closed before this thread does anything else.
    #[inline]
    pub(super) fn open(&mut self, is_repeating: bool) {
        let own = if is_repeating { News::REPEATING } else { News::NONE };
        self.outer = swap(|outer| outer.only(News::REPEATING) | own);
    }

    /// What has run cannot be undone, so the callers hear of it at once.
    #[inline]
    pub(super) fn close(&mut self) {
        let outer = self.outer;
        let has_run = News::CRITICAL_RAN | News::TIMED_OUT | News::IN_DOUBT;
        let heard = swap(|heard| outer | heard.only(has_run));
        self.heard = self.heard | heard;
    }

    pub(super) fn next_attempt(&mut self) {
        self.earlier = self.earlier | std::mem::take(&mut self.heard);
    }

    /// An attempt that was refused has made up for nothing.
    pub(super) fn recall_earlier(&mut self) {
        self.heard = self.heard | self.earlier;
    }

    /// The callers hear of a critical failure only now, as a retry that succeeds makes up for it.
    #[inline]
    pub(super) fn end(&self, verdict: OutcomeKind) {
        let heard =
            if verdict == OutcomeKind::Success { self.heard } else { self.heard | self.earlier };
        if heard.has(News::CRITICAL_FAILED) {
            News::CRITICAL_FAILED.tell();
        }
    }
}
