//! The names of a fleet's keys. The braces put them all in one hash slot.

use std::fmt::Write;

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::policy::link::Asker;

/// The version of the keys' names and contents.
pub(super) const FORMAT: u32 = 2;

/// A name, or one of its keys, as the fleet knows it. Keys can be personal data, so they are hashed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Subject(pub(super) String);

impl Subject {
    const WHOLE: &str = "-";

    pub(super) fn name(&self) -> &str {
        self.0.split_once(':').map_or("", |(_, name)| name)
    }

    pub(super) fn has_key(&self) -> bool {
        !self.0.starts_with(Self::WHOLE)
    }
}

#[derive(Debug)]
pub(super) struct KeyNames {
    pub(super) fleet: String,
}

impl KeyNames {
    pub(super) fn subject(&self, Asker { name, key }: &Asker) -> Subject {
        let Some(key) = key else { return Subject(format!("{}:{name}", Subject::WHOLE)) };
        let digest = Sha256::digest(format!("{}\0{name}\0{key}", self.fleet));
        let hash = digest[..12].iter().fold(String::new(), |mut hash, byte| {
            let _ = write!(hash, "{byte:02x}");
            hash
        });
        Subject(format!("{hash}:{name}"))
    }

    /// The key of this name, in the present format.
    pub(super) fn of(&self, name: &str) -> String {
        self.in_format(FORMAT, name)
    }

    pub(super) fn in_format(&self, format: u32, name: &str) -> String {
        format!("resilience:{{{}}}:{format}:{name}", self.fleet)
    }

    /// The one key that all formats have, by which their replicas learn of each other.
    pub(super) fn formats(&self) -> String {
        format!("resilience:{{{}}}:formats", self.fleet)
    }
}
