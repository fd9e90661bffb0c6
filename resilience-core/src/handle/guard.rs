//! How a handle's methods drive a call.

use crate::call::{Call, Gate, Policies};
use crate::outcome::classifier::Plain;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::by_type;

/// Runs `body` behind one policy, with every `Err` as a failure.
pub(super) async fn call_through<T, E: From<Unavailable>>(
    policies: impl Policies,
    gate: impl Gate,
    body: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let mut call = Call::new(policies, gate);
    let result = call.run(body).await;
    call.finish(&Plain, by_type, result).into_result(E::from)
}
