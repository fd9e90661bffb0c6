//! How a call hears what the calls in its body have done.
//!
//! A listener gives the context fresh facts for each poll of the body. Afterwards it keeps what was
//! written there, and passes it on to its own callers.

use std::mem::{self, ManuallyDrop};
use std::sync::Arc;

use super::current::{self, swap_facts, tell};
use super::facts::{Facts, Mailbox};

#[derive(Default)]
pub(crate) struct Listener {
    /// In the latest attempt.
    pub(crate) heard: Facts,
    /// In the attempts before it.
    earlier: Facts,
    /// The callers' facts, while it is open.
    outer: Facts,
    /// That of the latest attempt. While it is open, this has changed places with the callers'. The end of
    /// each attempt empties it, so a healthy call need not check it again as it is dropped.
    inbox: ManuallyDrop<Option<Arc<Mailbox>>>,
}

impl Listener {
    /// Begins one poll of the body. It must be closed before this thread does anything else.
    #[inline]
    pub(crate) fn open(&mut self, is_repeating: bool) {
        let own = Facts::LISTENING
            | Facts::REPEATING.when(is_repeating)
            | Facts::CARRIED.when(self.inbox.is_some());
        self.outer = swap_facts(|outer| outer.only(Facts::REPEATING) | own);
        if (self.outer | own).has(Facts::CARRIED) {
            self.swap_inbox();
        }
    }

    /// What has run cannot be undone, so the callers hear of it at once.
    #[inline]
    pub(crate) fn close(&mut self) {
        let heard = swap_facts(|heard| self.outer | heard.only(Facts::HAS_RUN));
        self.heard |= heard;
        if (self.outer | heard).has(Facts::CARRIED) {
            self.swap_inbox();
        }
    }

    /// Listens to `code`, also if it panics.
    pub(crate) fn hear<R>(&mut self, is_repeating: bool, code: impl FnOnce() -> R) -> R {
        struct Close<'a>(&'a mut Listener);
        impl Drop for Close<'_> {
            fn drop(&mut self) {
                self.0.close();
            }
        }

        self.open(is_repeating);
        let _close = Close(self);
        code()
    }

    #[cold]
    fn swap_inbox(&mut self) {
        *self.inbox = current::with(|context| context.inbox.replace(self.inbox.take()));
    }

    /// Hears of the work that the attempt has carried elsewhere.
    #[inline]
    pub(crate) fn end_attempt(&mut self) {
        if self.inbox.is_some() {
            self.read_inbox();
        }
    }

    #[cold]
    fn read_inbox(&mut self) {
        let facts = self.inbox.take().map(|inbox| inbox.read()).unwrap_or_default();
        self.heard |= facts;
        tell(facts.only(Facts::HAS_RUN));
    }

    pub(crate) fn next_attempt(&mut self) {
        self.earlier |= mem::take(&mut self.heard);
    }

    /// For an attempt that did not get to run, and so has made up for nothing.
    pub(crate) fn recall_earlier(&mut self) {
        self.heard |= self.earlier;
    }

    /// The callers hear of a critical failure only now, as a retry that succeeds makes up for it.
    #[inline]
    pub(crate) fn end_call(&self, has_succeeded: bool) {
        if (self.heard | self.earlier.when(!has_succeeded)).has(Facts::CRITICAL_FAILED) {
            tell(Facts::CRITICAL_FAILED);
        }
    }
}
