//! Calls a fallback function, synchronous or not.
//!
//! The branches are here, as each one in generated code is checked and compiled for every function.
//! Nothing is held across the `await` that is not needed after it, so that a `T` or `E` which is not
//! `Send` does not cost the function its `Send`.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::ControlFlow::{Break, Continue};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::ambiguity::{Answered, Unless};
use super::answer::{Answer, Finish};
use super::arity::Fallback;
use super::returns::{Invariant, Witness};
use super::site::Used;
use crate::outcome::error::Cause;
use crate::outcome::failure_text::{Describe, DescribeValue};
use crate::policy::fallback::{FallbackSettings, Serving};

/// Tells whether the receiver, and whether the arguments, must outlast the body. The fallback comes
/// last, so that it is blamed for a misfit, not the arguments.
#[inline]
pub fn needs<R, T, E, F, Receiver, Arguments, Shape>(
    _: Witness<R, T, E>,
    _: Receiver,
    _: Arguments,
    _: &F,
) -> F::Needs
where
    F: Fallback<Receiver, Arguments, Cause<T, E>, Shape>,
{
    F::Needs::default()
}

/// A fallback's output, the cause unless it took that, and the record of its work.
pub struct Called<'a, O, Unused, T, E>(Unless<T, E, (O, Unused, Serving<'a, E>)>);

/// Calls the fallback with what it takes, if there is a failure to answer.
///
/// Its output then passes through generated code, where a lifetime in it can shrink to the result's.
#[inline]
pub fn call_fallback<'a, T, E, F, Receiver, Arguments, Shape>(
    responder: &'a Used<FallbackSettings>,
    describe: Describe<E>,
    of_value: DescribeValue<'_, T>,
    receiver: Receiver,
    arguments: Arguments,
    fallback: F,
    triaged: Unless<T, E, Cause<T, E>>,
) -> Called<'a, F::Output, F::Unused, T, E>
where
    F: Fallback<Receiver, Arguments, Cause<T, E>, Shape>,
{
    Called(triaged.map_continue(|cause| {
        let serving = Serving::new(responder, &cause, describe, of_value);
        let (output, unused) = fallback.call(receiver, arguments, cause);
        (output, unused, serving)
    }))
}

impl<'a, F: Future, Unused, T, E> Called<'a, F, Unused, T, E> {
    /// Gives the result, or a future of it.
    #[inline]
    #[allow(clippy::type_complexity, reason = "nobody writes it")]
    pub fn finish<C, Kept>(
        self,
        converter: C,
    ) -> Answered<F::Output, T, E, Answering<'a, F, Kept, C, T, E>>
    where
        F::Output: Answer<T, E, Unused, Kept>,
        Kept: Finish<C, F::Output, T, E>,
    {
        let next = self.0.map_continue(|(future, unused, serving)| {
            let rest = Some((F::Output::keep(unused), serving, converter));
            Answering { future, rest, finish: Kept::finish }
        });
        Answered(next, PhantomData)
    }
}

/// For a fallback that gives no future. Method look-up prefers a type's own method, where that applies.
pub trait FinishNow<O, Unused, T, E> {
    /// Always gives the result. The future is only there to have a type.
    fn finish<C, Kept>(self, converter: C) -> Answered<O, T, E, Never<Result<T, E>>>
    where
        O: Answer<T, E, Unused, Kept>,
        Kept: Finish<C, O, T, E>;
}

impl<O, Unused, T, E> FinishNow<O, Unused, T, E> for Called<'_, O, Unused, T, E> {
    #[inline]
    fn finish<C, Kept>(self, converter: C) -> Answered<O, T, E, Never<Result<T, E>>>
    where
        O: Answer<T, E, Unused, Kept>,
        Kept: Finish<C, O, T, E>,
    {
        let result = match self.0 {
            Break(result) => result,
            Continue((output, unused, serving)) => {
                O::keep(unused).finish(output, serving, converter)
            }
        };
        Answered(Break(result), PhantomData)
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
