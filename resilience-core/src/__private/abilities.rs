//! What an error type can do, where no bound asks for it. Each `pick` exists only under its bound, so
//! method look-up goes down the chain of `Deref`s to the first that fits.
#![allow(clippy::unused_self, reason = "method look-up makes the choice")]

use std::fmt::{Debug, Display};
use std::marker::PhantomData;
use std::ops::Deref;

use crate::error::Unavailable;
use crate::failure_text::Describe;

macro_rules! chain {
    ($First:ident) => {
        pub struct $First<E>(pub(super) PhantomData<fn(E) -> E>);
    };
    ($First:ident, $Next:ident $(, $Rest:ident)*) => {
        chain!($First);
        chain!($Next $(, $Rest)*);

        impl<E> Deref for $First<E> {
            type Target = $Next<E>;

            #[inline]
            fn deref(&self) -> &$Next<E> {
                &$Next(PhantomData)
            }
        }
    };
}

chain!(Displays, Debugs, Opaque);

impl<E: Display> Displays<E> {
    pub fn pick(&self) -> Describe<E> {
        // The alternate form has the causes of an `anyhow::Error`.
        |error, text| write!(text, "{error:#}")
    }
}

impl<E: Debug> Debugs<E> {
    pub fn pick(&self) -> Describe<E> {
        |error, text| write!(text, "{error:?}")
    }
}

impl<E> Opaque<E> {
    pub fn pick(&self) -> Describe<E> {
        |_, text| write!(text, "an error of type `{}`", std::any::type_name::<E>())
    }
}

chain!(Converts, CannotConvert);

impl<E: From<Unavailable>> Converts<E> {
    pub fn pick(&self) -> fn(Unavailable) -> E {
        E::from
    }
}

impl<E> CannotConvert<E> {
    /// A fallback that always answers needs no conversion, until it is withheld for a critical call.
    /// With no error to return, a panic is all that does not fake a success.
    pub fn pick(&self) -> fn(Unavailable) -> E {
        |unavailable| {
            panic!(
                "{unavailable}, and the fallback may not answer for a `critical` call; implement \
                 `From<Unavailable>` for `{}`, or use `#[fallback(error = …)]`",
                std::any::type_name::<E>()
            )
        }
    }
}
