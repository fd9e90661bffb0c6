//! Remembers the delays that the latest failures asked for, with `Retry-After` or the like. If most of
//! the failures behind an opening asked for one, the shortest becomes the cooldown.

use crate::util::clock::Nanos;

const KEPT: usize = 32;

/// Newest first, with zero for a failure that asked for nothing. Most dependencies never ask, and
/// take no room.
#[derive(Debug, Default)]
pub(crate) struct RequestedDelays(Option<Box<[Nanos; KEPT]>>);

impl RequestedDelays {
    #[inline]
    pub(crate) fn note_failure(&mut self, delay: Option<Nanos>) {
        if delay.is_some() || self.0.is_some() {
            self.push(delay.unwrap_or(0));
        }
    }

    #[cold]
    fn push(&mut self, delay: Nanos) {
        let delays = self.0.get_or_insert_default();
        delays.rotate_right(1);
        delays[0] = delay;
    }

    /// The shortest delay of the last `failures`, if most of them asked for one. It then forgets them.
    pub(crate) fn take_agreed(&mut self, failures: u64) -> Option<Nanos> {
        let delays = self.0.take()?;
        let delays = &delays[..usize::try_from(failures).map_or(KEPT, |count| count.min(KEPT))];
        let asked = delays.iter().copied().filter(|&delay| delay > 0);
        (2 * asked.clone().count() > delays.len()).then(|| asked.min())?
    }
}
