//! Calls a fallback function, synchronous or not.
//!
//! The branches are here, as each one in generated code is checked and compiled for every function.
//! Nothing is held across the `await` that is not needed after it, so that a `T` or `E` which is not
//! `Send` does not cost the function its `Send`.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::ambiguity::Direct;
use super::answer::{Answer, Finish};
use super::arity::Fallback;
use super::returns::{Invariant, Witness};
use crate::outcome::error::Cause;
use crate::outcome::failure_text::{CauseText, Describe};
use crate::policy::fallback::{Responder, Serving};

/// Looks at a fallback function's type. It comes last, so that it is blamed for a misfit, not the
/// arguments.
#[inline]
pub fn inspect<R, T, E, F, Receiver, Arguments, Shape>(
    _: Witness<R, T, E>,
    _: Receiver,
    _: Arguments,
    _: &F,
) -> Inspected<F::Needs, T, F::Output>
where
    F: Fallback<Receiver, Arguments, Cause<T, E>, Shape>,
{
    Inspected { now: Now { needs: F::Needs::default() }, output: Direct::NEW }
}

/// Has a method `plan` that gives `Later` if `O` is a future, and `Now` through `Deref` if not.
pub struct Inspected<Needs, T, O> {
    now: Now<Needs>,
    pub output: Direct<T, O>,
}

impl<Needs: Copy, T, O: Future> Inspected<Needs, T, O> {
    #[inline]
    pub fn plan(&self) -> Later<Needs> {
        Later { needs: self.now.needs }
    }
}

impl<Needs, T, O> Deref for Inspected<Needs, T, O> {
    type Target = Now<Needs>;

    #[inline]
    fn deref(&self) -> &Now<Needs> {
        &self.now
    }
}

/// The fallback is synchronous.
#[derive(Clone, Copy)]
pub struct Now<Needs> {
    /// Whether the receiver, and whether the arguments, must outlast the body.
    pub needs: Needs,
}

/// The fallback is asynchronous.
#[derive(Clone, Copy)]
pub struct Later<Needs> {
    /// As in [`Now`].
    pub needs: Needs,
}

/// The caller's result, or else what has to go on to get it.
type Unless<T, E, Next> = ControlFlow<Result<T, E>, Next>;

/// A fallback's output, the cause unless it took that, and the record of its work.
type Called<'a, O, Unused, E> = (O, Unused, Serving<'a, E>);

/// Calls the fallback with what it takes, if there is a failure to answer.
///
/// Its output then passes through generated code, where a lifetime in it can shrink to the result's.
#[inline]
pub fn call_fallback<T, E, F, Receiver, Arguments, Shape>(
    responder: &Responder,
    describe: Describe<E>,
    text: impl CauseText<T, E>,
    receiver: Receiver,
    arguments: Arguments,
    fallback: F,
    triaged: Unless<T, E, Cause<T, E>>,
) -> Unless<T, E, Called<'_, F::Output, F::Unused, E>>
where
    F: Fallback<Receiver, Arguments, Cause<T, E>, Shape>,
{
    let cause = triaged?;
    let serving = Serving::new(responder, &cause, describe, text);
    let (output, unused) = fallback.call(receiver, arguments, cause);
    Continue((output, unused, serving))
}

#[allow(clippy::unused_self, reason = "method look-up makes the choice")]
impl<Needs: Copy> Now<Needs> {
    #[inline]
    pub fn plan(&self) -> Self {
        *self
    }

    /// Always gives the result. The future is only there to have a type.
    #[inline]
    pub fn finish<C, T, E, O, Unused, Kept>(
        self,
        called: Unless<T, E, Called<'_, O, Unused, E>>,
        converter: C,
    ) -> Unless<T, E, Never<Result<T, E>>>
    where
        O: Answer<T, E, Unused, Kept>,
        Kept: Finish<C, O, T, E>,
    {
        let (output, unused, serving) = called?;
        Break(O::keep(unused).finish(output, serving, converter))
    }
}

#[allow(clippy::unused_self, reason = "method look-up makes the choice")]
impl<Needs> Later<Needs> {
    /// Gives the result, or a future of it.
    #[inline]
    pub fn finish<C, T, E, F: Future, Unused, Kept>(
        self,
        called: Unless<T, E, Called<'_, F, Unused, E>>,
        converter: C,
    ) -> Unless<T, E, Answering<'_, F, Kept, C, T, E>>
    where
        F::Output: Answer<T, E, Unused, Kept>,
        Kept: Finish<C, F::Output, T, E>,
    {
        let (future, unused, serving) = called?;
        let rest = Some((F::Output::keep(unused), serving, converter));
        Continue(Answering { future, rest, finish: Kept::finish })
    }
}

/// A future that cannot exist. The compiler sees that, and drops the code that awaits it.
pub struct Never<Output>(pub Infallible, PhantomData<Invariant<Output>>);

impl<Output> Future for Never<Output> {
    type Output = Output;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Output> {
        match self.0 {}
    }
}

/// What a synchronous fallback leaves to wait for, which is nothing.
#[diagnostic::on_unimplemented(
    message = "a `blocking` function cannot wait for an async fallback",
    label = "make this a plain `fn`"
)]
pub trait NeverLater<Output>: Sized {
    /// Never called.
    fn never(self) -> Output {
        unreachable!("the result has been given")
    }
}

#[diagnostic::do_not_recommend]
impl<Output> NeverLater<Output> for Never<Output> {}

pin_project_lite::pin_project! {
    /// An asynchronous fallback at work.
    pub struct Answering<'a, F: Future, Kept, C, T, E> {
        #[pin]
        future: F,
        rest: Option<(Kept, Serving<'a, E>, C)>,
        // A bound in its place would report a misfit again, where this is awaited.
        finish: fn(Kept, F::Output, Serving<'a, E>, C) -> Result<T, E>,
    }
}

impl<F: Future, Kept, C, T, E> Future for Answering<'_, F, Kept, C, T, E> {
    type Output = Result<T, E>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T, E>> {
        let this = self.project();
        let output = ready!(this.future.poll(context));
        let (kept, serving, converter) =
            this.rest.take().expect("a future is not polled after its end");
        Poll::Ready((this.finish)(kept, output, serving, converter))
    }
}
