//! The rate limit: tokens, costs and waiting.

mod quotas;
mod tokens;
mod waiters;
