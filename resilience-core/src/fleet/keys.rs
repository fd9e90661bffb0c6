//! The names of a fleet's keys. The braces put them all in one hash slot.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::policy::link::Asker;

/// The version of the keys' names and contents.
pub(super) const FORMAT: u32 = 1;

/// A name, or one of its keys, as the fleet knows it. Keys can be personal data, so they are hashed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

    /// The one key that all formats have, by which their replicas learn of each other.
    pub(super) fn formats(&self) -> String {
        format!("resilience:{{{}}}:formats", self.fleet)
    }

    pub(super) fn shared_state(&self) -> String {
        self.key(format_args!("board"))
    }

    pub(super) fn controls(&self) -> String {
        self.key(format_args!("controls"))
    }

    pub(super) fn replicas(&self) -> String {
        self.key(format_args!("replicas"))
    }

    pub(super) fn replica(&self, id: &str) -> String {
        self.key(format_args!("replica:{id}"))
    }

    pub(super) fn reports(&self, subject: &Subject) -> String {
        self.key(format_args!("reports:{}", subject.0))
    }

    pub(super) fn counter(&self, subject: &Subject, round_ends: u64) -> String {
        self.key(format_args!("counter:{round_ends}:{}", subject.0))
    }

    pub(super) fn turn(&self, subject: &Subject, probe_at: u64) -> String {
        self.key(format_args!("turn:{probe_at}:{}", subject.0))
    }

    pub(super) fn ledgers(&self, subject: &Subject) -> String {
        self.key(format_args!("rate:{}", subject.0))
    }

    fn key(&self, rest: std::fmt::Arguments<'_>) -> String {
        format!("resilience:{{{}}}:{FORMAT}:{rest}", self.fleet)
    }
}
