//! The ways to make a guarded call, whatever its policies are.

mod blocking;
mod handles;
mod impl_blocks;
mod policy_order;
mod rough_ends;
mod stream_ends;
mod streams;
mod streams_and_the_breaker;
