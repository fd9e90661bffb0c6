//! Measures the size of a cache key. Callers choose the arguments, so `capacity` alone would not limit
//! the memory.

use std::hash::{Hash, Hasher};

const MOST_BYTES: usize = 4096;

/// Goes by what the key feeds to a hasher, which is all that can be seen of any type.
pub(super) fn is_too_large(key: &impl Hash) -> bool {
    let mut size = Size::default();
    key.hash(&mut size);
    size.bytes > MOST_BYTES
}

#[derive(Default)]
struct Size {
    bytes: usize,
    follows_slice: bool,
}

impl Hasher for Size {
    fn write(&mut self, bytes: &[u8]) {
        self.bytes = self.bytes.saturating_add(bytes.len());
        self.follows_slice = true;
    }

    fn write_u8(&mut self, byte: u8) {
        let ends_text = std::mem::take(&mut self.follows_slice) && byte == 0xff;
        self.bytes = self.bytes.saturating_add(usize::from(!ends_text));
    }

    fn finish(&self) -> u64 {
        self.bytes as u64
    }
}
