//! Remembers what the latest failures were like. An opening uses this to name its cause, to show an
//! error, and to choose its cooldown.

use std::sync::Arc;

use crate::policy::circuit_breaker::automatic::requested_delays::RequestedDelays;
use crate::util::clock::Nanos;

/// Most keys have had none, and take no room.
#[derive(Debug, Default)]
pub(super) struct LastFailures(Option<Box<Noted>>);

#[derive(Debug, Default)]
struct Noted {
    /// A bit for each that was a timeout, the newest lowest.
    timeouts: u32,
    /// Whether the newest was a stream that broke after an item.
    is_broken_stream: bool,
    delays: RequestedDelays,
    /// The text of the newest, if that was worth making.
    text: Option<Arc<str>>,
}

impl LastFailures {
    /// `delay` is what it asked for.
    #[inline]
    pub(super) fn note(&mut self, is_timeout: bool, is_broken_stream: bool, delay: Option<Nanos>) {
        let noted = self.0.get_or_insert_default();
        noted.is_broken_stream = is_broken_stream;
        noted.timeouts = noted.timeouts << 1 | u32::from(is_timeout);
        noted.delays.note_failure(delay);
    }

    pub(super) fn is_broken_stream(&self) -> bool {
        self.0.as_ref().is_some_and(|noted| noted.is_broken_stream)
    }

    /// Whether most of the last `failures` were timeouts.
    pub(super) fn are_timeouts(&self, failures: u64) -> bool {
        let count = u32::try_from(failures).map_or(u32::BITS, |count| count.clamp(1, u32::BITS));
        let timeouts = self.0.as_ref().map_or(0, |noted| noted.timeouts);
        2 * (timeouts << (u32::BITS - count)).count_ones() > count
    }

    /// [`RequestedDelays::take_agreed`].
    pub(super) fn take_agreed_delay(&mut self, failures: u64) -> Option<Nanos> {
        self.0.as_mut()?.delays.take_agreed(failures)
    }

    #[inline]
    pub(super) fn set_text(&mut self, text: Option<Arc<str>>) {
        self.0.get_or_insert_default().text = text;
    }

    pub(super) fn text(&self) -> Option<&Arc<str>> {
        self.0.as_ref()?.text.as_ref()
    }
}
