//! What an error type can do, where no bound asks for it. Each `pick` exists only under its bound, so
//! method look-up goes down the chain of `Deref`s to the first that fits.
#![allow(clippy::unused_self, reason = "method look-up makes the choice")]

use std::error::Error;
use std::fmt::{Debug, Display};
use std::marker::PhantomData;
use std::ops::Deref;

use crate::call::stream::Reader;
use crate::outcome::failure_text::{Describe, by_type, by_variant, with_sources};

macro_rules! chain {
    ($First:ident) => {
        pub struct $First<E>(pub(super) PhantomData<fn(E) -> E>);
    };
    ($First:ident, $Next:ident $(, $Rest:ident)*) => {
        chain!($First);
        chain!($Next $(, $Rest)*);

        impl<E> Deref for $First<E> {
            type Target = $Next<E>;

            #[inline(always)]
            fn deref(&self) -> &$Next<E> {
                &$Next(PhantomData)
            }
        }
    };
}

chain!(Errors, PointsToError, Displays, Debugs, Opaque);

/// One way to write an error, be it a function's own or that in an item of its stream.
macro_rules! describes {
    ($Link:ident: [$($Bound:tt)+] |$error:ident, $text:ident| $write:expr) => {
        impl<E: $($Bound)+> $Link<E> {
            #[inline(always)]
            pub fn pick(&self) -> Describe<E> {
                |$error, $text| $write
            }
        }

        impl<T, E: $($Bound)+> $Link<Result<T, E>> {
            pub fn pick_for_items(&self) -> Describe<Result<T, E>> {
                |item, $text| item.as_ref().err().map_or(Ok(()), |$error| $write)
            }
        }
    };
}

describes!(Errors: [Error] |error, text| with_sources(error, error.source(), text));
describes!(PointsToError: [Display + Deref<Target: Error>] |error, text| {
    with_sources(error, (**error).source(), text)
});
// The alternate form has the causes of a report, such as error-stack's.
describes!(Displays: [Display] |error, text| write!(text, "{error:#}"));
describes!(Debugs: [Debug] |error, text| by_variant(error, text));

impl<E> Opaque<E> {
    #[inline(always)]
    pub fn pick(&self) -> Describe<E> {
        by_type
    }

    pub fn pick_for_items(&self) -> Describe<E> {
        by_type
    }
}

/// Its `pick_for_items()` writes the error in one of these items.
pub fn item_describer<R, Item>(_: &Reader<R, Item>) -> Errors<Item> {
    Errors(PhantomData)
}
