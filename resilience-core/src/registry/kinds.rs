//! Goes from a kind of policy that is known only at run time to the code for its type.

use std::sync::Arc;

use super::instance::{About, AnyInstance, Instance};
use crate::observe::event::Bus;
use crate::policy::kind::{PolicyKind, with_policy};
use crate::settings::{Schema, Settings};

impl PolicyKind {
    pub(crate) const fn schema(self) -> &'static Schema {
        with_policy!(self, P => P::SCHEMA)
    }

    pub(super) fn instantiate(
        self,
        name: &'static str,
        about: About,
        bus: &Arc<Bus>,
    ) -> Arc<dyn AnyInstance> {
        with_policy!(self, P => Arc::new(Instance::<P>::new(name, about, Arc::clone(bus))))
    }
}
