//! What a fallback function takes. A macro cannot see that, so the trait solver picks a shape.

use std::marker::PhantomData;

use super::arguments::{Needed, Unneeded, take};

/// In place of `self`, for a fallback that is not a `Self::name` on a method.
pub struct NoReceiver;

/// A function that can be called with the slots `Receiver` and `Arguments`, and a cause `C`.
#[diagnostic::on_unimplemented(
    message = "this fallback does not take the function's arguments",
    label = "its parameters do not match",
    note = "it must take nothing, or the function's arguments with the same types, or those plus a last `Cause<T, E>`",
    note = "on a method, `Self::name` takes `self` first, and any other function takes no `self`",
    note = "in the trait above, each `Option<T>` stands for an argument of type `T`"
)]
pub trait Fallback<Receiver, Arguments, C, Shape> {
    /// Whether it takes the receiver, and whether the arguments.
    type Needs: Default + Copy;
    /// What it returns.
    type Output;
    /// The cause, unless it takes that.
    type Unused;

    /// Calls it.
    fn call(
        self,
        receiver: Receiver,
        arguments: Arguments,
        cause: C,
    ) -> (Self::Output, Self::Unused);
}

/// Lets a `&mut self` method have a `&self` fallback.
pub trait Receive<Parameter> {
    /// Passes `self` on.
    fn receive(self) -> Parameter;
}

impl<T> Receive<T> for T {
    fn receive(self) -> T {
        self
    }
}

impl<'a, T: ?Sized> Receive<&'a T> for &'a mut T {
    fn receive(self) -> &'a T {
        self
    }
}

pub struct TakesNothing;
pub struct TakesReceiver<Parameter>(PhantomData<Parameter>);
pub struct TakesArguments<Parameter>(PhantomData<Parameter>);
pub struct TakesCause<Parameter>(PhantomData<Parameter>);

#[diagnostic::do_not_recommend]
impl<F: FnOnce() -> O, O, Receiver, Arguments, C> Fallback<Receiver, Arguments, C, TakesNothing>
    for F
{
    type Needs = (Unneeded, Unneeded);
    type Output = O;
    type Unused = C;

    fn call(self, _: Receiver, _: Arguments, cause: C) -> (O, C) {
        (self(), cause)
    }
}

#[diagnostic::do_not_recommend]
impl<F, O, S, P, Arguments, C> Fallback<Option<S>, Arguments, C, TakesReceiver<P>> for F
where
    F: FnOnce(P) -> O,
    S: Receive<P>,
{
    type Needs = (Needed, Unneeded);
    type Output = O;
    type Unused = C;

    fn call(self, mut receiver: Option<S>, _: Arguments, cause: C) -> (O, C) {
        (self(take(&mut receiver).receive()), cause)
    }
}

/// One shape, with and without a receiver. The brackets hold the cause's parameter and argument.
macro_rules! shape {
    ($Shape:ident, $cause:ident, [$($C:ident $passed:ident)?], $Unused:ty = $unused:expr, $($A:ident $a:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<F, O, C, $($A),*> Fallback<NoReceiver, ($(Option<$A>,)*), C, $Shape<()>> for F
        where
            F: FnOnce($($A,)* $($C)?) -> O,
        {
            type Needs = (Unneeded, Needed);
            type Output = O;
            type Unused = $Unused;

            fn call(self, _: NoReceiver, ($(mut $a,)*): ($(Option<$A>,)*), $cause: C) -> (O, $Unused) {
                (self($(take(&mut $a),)* $($passed)?), $unused)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<F, O, S, P, C, $($A),*> Fallback<Option<S>, ($(Option<$A>,)*), C, $Shape<P>> for F
        where
            F: FnOnce(P, $($A,)* $($C)?) -> O,
            S: Receive<P>,
        {
            type Needs = (Needed, Needed);
            type Output = O;
            type Unused = $Unused;

            fn call(self, mut receiver: Option<S>, ($(mut $a,)*): ($(Option<$A>,)*), $cause: C) -> (O, $Unused) {
                (self(take(&mut receiver).receive(), $(take(&mut $a),)* $($passed)?), $unused)
            }
        }
    };
}

macro_rules! shapes {
    () => {
        shape!(TakesCause, cause, [C cause], () = (),);
    };
    ($First:ident $first:ident $($A:ident $a:ident)*) => {
        shape!(TakesCause, cause, [C cause], () = (), $First $first $($A $a)*);
        shape!(TakesArguments, cause, [], C = cause, $First $first $($A $a)*);
        shapes!($($A $a)*);
    };
}

shapes!(A1 a1 A2 a2 A3 a3 A4 a4 A5 a5 A6 a6 A7 a7 A8 a8 A9 a9 A10 a10 A11 a11 A12 a12 A13 a13 A14 a14 A15 a15 A16 a16);
