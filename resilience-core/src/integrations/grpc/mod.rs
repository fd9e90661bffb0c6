//! Rules for gRPC calls made or served with tonic (feature `tonic`).
//!
//! The feature also gives `From<Unavailable>` for [`Status`](tonic::Status), so an attribute can go
//! on any function that returns `Result<_, Status>`.
//!
//! | Code | [`Rules`], on a client | [`ServerRules`], on a method |
//! |---|---|---|
//! | `InvalidArgument`, `NotFound`, `AlreadyExists`, `PermissionDenied`, `FailedPrecondition`, `Aborted`, `OutOfRange`, `Unimplemented`, `Unauthenticated` | ignored | ignored |
//! | `ResourceExhausted`, and a `Cancelled` with no `source()` | a failure | ignored |
//! | the `Internal` for a request that tonic cannot decode | a failure | ignored |
//! | any other | a failure | a failure |
//!
//! To a client, the second row means that the server is not keeping up. On a server, one client can
//! cause it by using up its quota or hanging up, and must not shut out the others. The `Cancelled`
//! that tonic makes when a channel further in times out or closes has a source.
//!
//! A request that does not decode is known by the wording of tonic and prost, in a status with no
//! metadata. So a codec of your own should answer `InvalidArgument`, and a method should put its own
//! words first when other data does not decode.
//!
//! Both obey `grpc-retry-pushback-ms`. A value that is negative or malformed ends the retries.
//!
//! # Which failures are repeated
//!
//! A retry without `idempotent` repeats a call only if it is known not to have been carried out:
//!
//! - The client could not connect.
//! - The server sent `Unavailable` or `ResourceExhausted`, or a proxy sent HTTP 429 or 503.
//!
//! Every other failure is [in doubt](crate::Handling::in_doubt). That includes the `Unavailable` that
//! tonic makes of an unanswered ping, or of a proxy's 502 or 504.
//!
//! No client can see that a server or a proxy did the work and then sent `Unavailable`. A method does
//! just that if it writes, and then passes on the `Unavailable` of a further call. Answer `Internal` there.
//!
//! # Errors
//!
//! The `Status` can be anywhere in the error's chain of sources. Behind `#[error(transparent)]` it is
//! known only by its message, which has its code but no pushback. An error that was turned into a string is
//! in doubt, and the log warns of it once for each function.
//!
//! [`Rules`] do not count a refusal by a breaker, a bulkhead or a rate limit further in. It is in doubt,
//! as the body may have done other work first.

mod finding;
mod pushback;
mod refusal;
mod rules;
mod stream;
#[cfg(feature = "tower")]
pub(super) mod timeout;
mod undecodable;

pub use rules::{Rules, ServerRules, is_callers_fault, is_callers_fault_on_server};
#[cfg(feature = "tower")]
pub(super) use rules::{code_in, is_grpc, status_text};
