//! Converts the value of `cost = …` into a number of tokens.

/// An integer that says how many tokens of a rate limit a call spends.
///
/// Zero counts as one. A cost that is negative or above the `rate` is refused at once, as
/// [`InvalidCost`](crate::UnavailableKind::InvalidCost).
#[diagnostic::on_unimplemented(
    message = "a `cost` must be an integer, not `{Self}`",
    label = "expected a number of tokens, such as `text.len()` or `tokens as u32`"
)]
pub trait Cost {
    /// The tokens, or for a cost that no limit can admit, `u64::MAX`.
    fn turns(self) -> u64;
}

macro_rules! integers {
    ($($Integer:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl Cost for $Integer {
            #[inline]
            fn turns(self) -> u64 {
                u64::try_from(self).map_or(u64::MAX, |cost| cost.max(1))
            }
        }

        #[diagnostic::do_not_recommend]
        impl Cost for &$Integer {
            #[inline]
            fn turns(self) -> u64 {
                (*self).turns()
            }
        }
    )+};
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
