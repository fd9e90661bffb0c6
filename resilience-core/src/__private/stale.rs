//! From a call's arguments to an owned key for its last good value.

use std::any::TypeId;
use std::borrow::Cow;
use std::hash::Hash;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::outcome::Outcome;
use crate::outcome::failure_text::{Describe, DescribeValue};
use crate::policy::fallback::{KeptKey, Responder, StaleSlot};

/// Finds the call's place in the cache.
///
/// `_marker` is a closure written inside the function. Its type differs for each choice of the
/// generic parameters of the function and of its `impl` or trait, so those are part of the key.
pub fn stale_slot<Marker: 'static, S: Hash, A: Hash>(
    responder: &Responder,
    _marker: Marker,
    scope: S,
    arguments: A,
) -> StaleSlot<'_, S, A> {
    let cache = responder.cache().expect("a function with `stale` has a cache");
    StaleSlot::new(cache, TypeId::of::<Marker>(), (scope, arguments))
}

/// A hedged attempt's body. Several run at once, so the one that ends says when it began.
pub fn stamped<'a, S, A, F>(slot: &'a StaleSlot<'a, S, A>, body: F) -> Stamped<'a, S, A, F> {
    Stamped { body, slot, stamp: None }
}

pin_project_lite::pin_project! {
    pub struct Stamped<'a, S, A, F> {
        #[pin]
        body: F,
        slot: &'a StaleSlot<'a, S, A>,
        stamp: Option<u64>,
    }
}

impl<S, A, F: Future> Future for Stamped<'_, S, A, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let stamp = *this.stamp.get_or_insert_with(|| this.slot.next_stamp());
        let output = ready!(this.body.poll(context));
        this.slot.go_by(stamp);
        Poll::Ready(output)
    }
}

/// A value that the cache can keep.
#[diagnostic::on_unimplemented(
    message = "`stale` cannot keep a `{Self}`",
    label = "the last good value must be `Clone + Send + Sync + 'static`",
    note = "derive `Clone` for it, or return it in an `Arc`"
)]
pub trait StaleValue: Sized {
    /// See [`Responder::or_stale`].
    fn or_stale<S: KeptKey, A: KeptKey, E>(
        responder: &Responder,
        outcome: Outcome<Self, E>,
        only_unavailable: bool,
        slot: StaleSlot<'_, S, A>,
        may_serve: &mut dyn FnMut() -> bool,
        describe: Describe<E>,
        of_value: DescribeValue<'_, Self>,
    ) -> Outcome<Self, E>;
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send + Sync + 'static> StaleValue for T {
    fn or_stale<S: KeptKey, A: KeptKey, E>(
        responder: &Responder,
        outcome: Outcome<T, E>,
        only_unavailable: bool,
        slot: StaleSlot<'_, S, A>,
        may_serve: &mut dyn FnMut() -> bool,
        describe: Describe<E>,
        of_value: DescribeValue<'_, T>,
    ) -> Outcome<T, E> {
        responder.or_stale(outcome, only_unavailable, slot, may_serve, describe, of_value)
    }
}

/// Puts the last good value in the place of a failure, where it can.
pub fn or_stale<S: KeptKey, A: KeptKey, T: StaleValue, E>(
    responder: &Responder,
    outcome: Outcome<T, E>,
    only_unavailable: bool,
    slot: StaleSlot<'_, S, A>,
    may_serve: &mut dyn FnMut() -> bool,
    describe: Describe<E>,
    of_value: DescribeValue<'_, T>,
) -> Outcome<T, E> {
    T::or_stale(responder, outcome, only_unavailable, slot, may_serve, describe, of_value)
}

/// An argument whose owned form can be part of a key.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of the key of a stale value",
    label = "every argument is part of the key, and must be `Clone + Hash + Eq + Send + Sync + 'static`",
    note = "derive `Clone, Hash, PartialEq, Eq` for it",
    note = "or, if the value does not depend on it, write `skip(argument)` with a `scope`"
)]
pub trait KeyPart<Owned, Impl> {
    /// Copies.
    fn owned(&self) -> Owned;
}

#[diagnostic::do_not_recommend]
impl<T: ToOwned<Owned: Hash + Eq + Send + Sync + 'static> + ?Sized> KeyPart<T::Owned, ()> for T {
    fn owned(&self) -> T::Owned {
        self.to_owned()
    }
}

/// Applies to nothing. With only one impl, the compiler would infer the key's type from it even for
/// a misfit, and complain again wherever the key is used.
#[diagnostic::do_not_recommend]
impl<T: Nothing + ?Sized> KeyPart<(), bool> for T {
    fn owned(&self) {}
}

pub trait Nothing {}

/// Has a method `owned`: one that looks through the references in the types below, and a general
/// one through `Deref`.
pub fn key_part<T: ?Sized>(part: &T) -> Borrowing<'_, T> {
    Borrowing(Plain(part))
}

pub struct Borrowing<'a, T: ?Sized>(Plain<'a, T>);
pub struct Plain<'a, T: ?Sized>(&'a T);

impl<'a, T: ?Sized> Deref for Borrowing<'a, T> {
    type Target = Plain<'a, T>;

    fn deref(&self) -> &Plain<'a, T> {
        &self.0
    }
}

impl<T: ?Sized> Plain<'_, T> {
    /// With `T::Owned` in its signature, a `T` that misfits would hide the method and the message.
    pub fn owned<Owned, Impl>(&self) -> Owned
    where
        T: KeyPart<Owned, Impl>,
    {
        self.0.owned()
    }
}

macro_rules! look_through {
    ($($Type:ty => $Owned:ty, |$part:ident| $copy:expr;)+) => {$(
        impl<T: ToOwned + ?Sized> Borrowing<'_, $Type> {
            pub fn owned<Owned, Impl>(&self) -> $Owned
            where
                T: KeyPart<Owned, Impl>,
            {
                let $part = self.0.0;
                $copy
            }
        }
    )+};
}

look_through! {
    &T => Owned, |part| T::owned(part);
    Cow<'_, T> => Owned, |part| T::owned(part);
    Option<&T> => Option<Owned>, |part| part.map(T::owned);
    [&T] => Vec<Owned>, |parts| parts.iter().copied().map(T::owned).collect();
    Vec<&T> => Vec<Owned>, |parts| parts.iter().copied().map(T::owned).collect();
}
