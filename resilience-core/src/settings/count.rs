//! Reads a number that the program computes for each call.

/// Any integer, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "expected an integer, not `{Self}`",
    label = "write a whole number, such as `reply.tokens` or `plan.quota as u32`"
)]
pub trait Count {
    /// `None` if it is negative. One that is too large gives `u32::MAX`, which is above every limit.
    fn count(self) -> Option<u32>;
}

macro_rules! integers {
    ($($Integer:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl Count for $Integer {
            #[inline]
            fn count(self) -> Option<u32> {
                u128::try_from(self).ok().map(|count| count.try_into().unwrap_or(u32::MAX))
            }
        }

        #[diagnostic::do_not_recommend]
        impl Count for &$Integer {
            #[inline]
            fn count(self) -> Option<u32> {
                (*self).count()
            }
        }
    )+};
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
