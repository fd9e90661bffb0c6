//! What a drill has in store for an attempt.

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Lot {
    #[default]
    Undrawn,
    /// Its body has been let start.
    Spared,
    Fails,
    Waits,
}

/// It is packed to fit in what an attempt would leave unused, so that the feature grows no future.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed)]
pub(super) struct Fate {
    pub(super) lot: Lot,
    /// From the attempt's start, in milliseconds.
    pub(super) wait: u32,
    /// Whether the body of this attempt or of an earlier one has started.
    pub(super) has_run: bool,
}

impl Fate {
    #[inline]
    pub(super) fn spare(&mut self) {
        (self.lot, self.has_run) = (Lot::Spared, true);
    }
}
