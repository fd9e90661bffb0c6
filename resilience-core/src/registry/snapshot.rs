//! The public snapshot of a whole registry. Metrics and the status page are made from it.

use super::instance_snapshot::InstanceSnapshot;
use super::root::Registry;
use crate::observe::event::Event;
use crate::policy::Policy;
use crate::policy::kind::policies;

/// A policy's own field of a [`Snapshot`], for code that is written once for all policies.
#[allow(dead_code, reason = "only some features read snapshots")]
pub(crate) trait Listed: Policy {
    fn listed(snapshot: &Snapshot) -> &[InstanceSnapshot<Self>];
}

macro_rules! define_snapshot {
    ($($Kind:ident = $depth:literal: $name:ident, $all:ident, $Settings:ident, $Stats:ident;)+) => {
        /// Every instance of a registry, each kind sorted by name.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub struct Snapshot {
            $(
                #[doc = concat!("The instances of `#[", stringify!($name), "]`.")]
                pub $all: Vec<InstanceSnapshot<crate::policy::$name::$Settings>>,
            )+
            /// What [`Registry::check`] reports. A name that has no valid settings is listed only here.
            pub declaration_errors: Vec<String>,
            /// Why the last attempt to change the settings failed. The earlier settings still hold.
            pub config_error: Option<String>,
            /// A message for each name that the settings in force mention and the program does not
            /// have, up to 100. Each begins with its file and line, or its variable.
            pub unknown_names: Vec<String>,
            /// Up to 200 state and setting changes, oldest first. Only the latest round of probes of a breaker or key
            /// is kept, and names with many changes lose theirs first. A subscriber gets them all.
            pub recent_changes: Vec<Event>,
        }

        $(impl Listed for crate::policy::$name::$Settings {
            fn listed(snapshot: &Snapshot) -> &[InstanceSnapshot<Self>] {
                &snapshot.$all
            }
        })+

        impl Registry {
            /// Copies every instance's settings, state and counters.
            pub fn snapshot(&self) -> Snapshot {
                let catalog = self.0.catalog.lock();
                let (declaration_errors, config_error, unknown_names) =
                    (catalog.errors(), catalog.config_error.clone(), catalog.unknown_names());
                drop(catalog);
                Snapshot {
                    $($all: self.all().iter().map(|instance| instance.snapshot()).collect(),)+
                    declaration_errors,
                    config_error,
                    unknown_names,
                    recent_changes: self.bus().recent_changes(),
                }
            }
        }
    };
}
policies!(define_snapshot);
