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
//! Only an `idempotent` retry repeats a `DeadlineExceeded` or a `Cancelled`, which may have taken effect.
//!
//! The `Status` can be anywhere in the error's chain of sources. Behind `#[error(transparent)]` it is
//! known only by its message, which has its code but no pushback.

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
