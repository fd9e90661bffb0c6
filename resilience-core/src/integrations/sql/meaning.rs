//! The kinds of database error that the policies treat differently.

use crate::outcome::rules::Handling;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// The right answer to this request.
    CallersProblem,
    /// The work was undone because of what else went on just then.
    Conflict,
    /// It would fail again, while other queries do well.
    Isolated,
    /// The database cannot take work now, and took none.
    Outage,
    /// The answer is lost, and the work may be done.
    Lost,
    /// The database is unwell, and another attempt would only add to its load.
    Lasting,
}

impl Meaning {
    pub(super) fn handling(self) -> Handling {
        let handling = Handling::new();
        match self {
            // The caller's problem gets here if an `ignore` beside the rules has replaced theirs.
            Self::CallersProblem | Self::Isolated => handling.not_counted().not_retried(),
            Self::Conflict => handling.not_counted(),
            Self::Outage => handling,
            Self::Lost => handling.in_doubt(),
            Self::Lasting => handling.not_retried(),
        }
    }
}
