//! How much a call matters.

/// How much a call matters when a [`bulkhead`](macro@crate::bulkhead) cannot serve all calls.
///
/// Set it with [`priority::with`](crate::priority::with), or with `priority = …` on the bulkhead.
/// A higher priority compares as greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// For work that can be done later, such as a batch job. It is the first to be refused.
    Low,
    /// The priority of a call that was given none.
    #[default]
    Normal,
    /// For work that must get through, such as a checkout. It is the first to be served.
    High,
}
