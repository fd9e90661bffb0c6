//! The rate limit: tokens, costs and waiting.

mod quotas;
mod settling;
mod tokens;
mod waiters;
