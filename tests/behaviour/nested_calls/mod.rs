//! Calls inside calls: what the inner and the outer call know of each other.

mod callers;
mod callers_through_handles;
mod carried;
mod not_reentrant;
mod reentrant;
mod siblings;
mod streams;
