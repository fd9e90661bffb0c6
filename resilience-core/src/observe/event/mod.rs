//! Events: the public record of what a policy did, and the bus that carries it to subscribers.

mod bus;
mod changes;
mod give_up;
mod record;

pub use bus::{Bus, Events, Lagged};
#[allow(unused_imports, reason = "only some features keep a log")]
pub(crate) use changes::ChangeLog;
pub use give_up::GiveUp;
pub use record::{Event, EventKind, Withheld};
