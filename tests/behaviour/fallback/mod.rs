//! The fallback, and the last good values that it can serve.

mod forms;
mod stale;
mod stale_forget;
mod stale_memory;
