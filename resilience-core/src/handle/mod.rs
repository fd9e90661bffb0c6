//! The API without macros: a handle to each kind of instance.

mod bulkhead;
mod circuit_breaker;
mod fallback;
mod guard;
mod hedge;
mod named;
mod rate_limit;
mod retry;
mod timeout;

pub use bulkhead::{Bulkhead, BulkheadPermit};
pub use circuit_breaker::{CircuitBreaker, CircuitBreakerPermit};
pub use fallback::Fallback;
pub use hedge::Hedge;
pub use named::Handle;
pub use rate_limit::{RateLimit, Reservation};
pub use retry::Retry;
pub use timeout::Timeout;
