//! What the status page says of an instance. Each policy's folder decides it in a `status_text`
//! module, in these terms, and the page only draws the result.

mod case;
mod finding;
mod offer;
mod table;
mod text;
mod trend;
pub(crate) mod words;

pub(crate) use case::{Case, Condition, HasStatusText, KeyFinding};
pub(crate) use finding::{Concern, Gauge, Level, StatusText};
pub(crate) use offer::{FormField, Offer};
pub(crate) use table::Table;
pub(crate) use text::Text;
pub(crate) use trend::{Course, Trend};
