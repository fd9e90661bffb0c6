//! How a handle's methods drive a call.

use super::named::Handle;
use crate::call::{Call, Lineup, Policies};
use crate::outcome::classifier::Plain;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::by_type;
use crate::policy::Policy;
use crate::registry::Lease;

impl<P: Policy<Core: Policies>> Policies for Lease<P> {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        P::Core::join(self, lineup);
    }
}

impl<P: Policy<Core: Policies>> Policies for Handle<P> {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        self.core().join(lineup);
    }
}

/// Runs `body` behind one gate, with every `Err` as a failure.
pub(super) async fn call_through<T, E: From<Unavailable>>(
    gate: impl Policies,
    body: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let mut call = Call::new(gate);
    let result = call.run(body).await;
    call.finish(result, &Plain, by_type).into_result(E::from)
}
