//! What a request may see. `auth` decides this from its token.

/// Who is asking. A wrong token is refused, so that a typo does not pass for "there are no keys".
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Reader,
    Operator,
}

impl Access {
    /// Keys and the text of errors are users' data, which only the token shows.
    pub(super) fn reveal<T>(self, secret: Option<T>) -> Option<T> {
        secret.filter(|_| self == Self::Operator)
    }
}
