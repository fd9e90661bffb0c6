//! The public builder, which declares an instance and its settings at run time.

use std::marker::PhantomData;

use super::layers::Written;
use super::marks::Marks;
use super::value::SettingValue;

/// Declares an instance at run time, as an attribute does at compile time.
///
/// Start with `builder(name)` on a handle type, such as [`CircuitBreaker`](crate::CircuitBreaker),
/// and end with [`register`](Self::register).
#[derive(Clone, Debug)]
#[must_use = "nothing is declared until `register` is called"]
pub struct Builder<P> {
    pub(crate) name: String,
    pub(crate) written: Written,
    pub(crate) marks: Marks,
    policy: PhantomData<P>,
}

impl<P> Builder<P> {
    pub(crate) fn new(name: String) -> Self {
        Self { name, written: Written::new(), marks: Marks::NONE, policy: PhantomData }
    }

    /// Says that each call gives the value of the setting at this position.
    pub(crate) fn computing(mut self, at: usize) -> Self {
        self.written.insert(at, SettingValue::Computed);
        self
    }
}
