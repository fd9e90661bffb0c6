//! A small table in an opened row.

use serde::Serialize;

use super::text::Text;

#[derive(Serialize)]
pub(crate) struct Table {
    pub(crate) title: &'static str,
    pub(crate) columns: Vec<&'static str>,
    /// Each has a label for the first column, and a value for each other one.
    pub(crate) rows: Vec<(Text, Vec<String>)>,
    pub(crate) note: Option<&'static str>,
}
