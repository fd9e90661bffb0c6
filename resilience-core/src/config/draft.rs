//! Holds a configuration as far as it could be read, and the mistakes that were found in it.

use std::sync::Arc;

use super::error::{ConfigOrigin, Mistakes};
use super::table::Table;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) file: Option<Arc<str>>,
    /// The file's, and then one for each variable.
    pub(super) tables: Vec<Table>,
    pub(super) mistakes: Mistakes,
    pub(super) allows_unknown_names: bool,
}

impl Draft {
    pub(super) fn empty(file: Option<Arc<str>>) -> Self {
        Self { file, ..Self::default() }
    }

    pub(super) fn unreadable(file: Option<Arc<str>>, reason: &str) -> Self {
        let mut draft = Self::empty(file);
        draft.mistakes.add(&draft.whole(), || reason.to_owned());
        draft
    }

    /// The origin of what concerns no one line.
    pub(super) fn whole(&self) -> ConfigOrigin {
        ConfigOrigin { file: self.file.clone(), ..ConfigOrigin::default() }
    }
}
