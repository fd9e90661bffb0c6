//! A setting's value that need not be whole.

use std::fmt;

/// A number such as 2 or 1.5. A builder also takes a plain `u32` or `f64`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Factor {
    // As bits, so that it is `Eq`.
    bits: u64,
}

impl Factor {
    pub(crate) const fn new(value: f64) -> Self {
        Self { bits: value.to_bits() }
    }

    /// The number.
    pub const fn get(self) -> f64 {
        f64::from_bits(self.bits)
    }
}

impl From<f64> for Factor {
    fn from(value: f64) -> Self {
        Self::new(value)
    }
}

impl From<u32> for Factor {
    fn from(value: u32) -> Self {
        Self::new(value.into())
    }
}

impl fmt::Display for Factor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl fmt::Debug for Factor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
