//! Counts the streams that have opened and have no outcome yet.
//!
//! A failed opening is recorded at once, and a good stream only when it ends, perhaps hours later. So
//! the window alone would hold nothing but failures. This estimates how many good streams have opened
//! among the calls that it holds.

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OpenStreams(f32);

#[allow(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "an estimate"
)]
impl OpenStreams {
    pub(crate) fn open(&mut self) {
        self.0 += 1.0;
    }

    pub(crate) fn end(&mut self) {
        self.0 = (self.0 - 1.0).max(0.0);
    }

    /// A call has joined a window of `calls`, and pushed as large a share of the streams out of it.
    pub(crate) fn age(&mut self, calls: u64) {
        self.0 *= 1.0 - 1.0 / calls as f32;
    }

    pub(crate) fn count(self) -> u64 {
        u64::from(self.0 as u32)
    }
}
