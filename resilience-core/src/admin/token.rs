//! The secret that unlocks the controls and the keys.

use std::fmt;

use subtle::ConstantTimeEq;

/// Has no `Debug`, so that it cannot reach a log.
pub(super) struct Token(Box<str>);

impl Token {
    pub(super) fn new(text: &str) -> Result<Self, InvalidToken> {
        let text = text.trim();
        if text.is_empty() {
            Err(InvalidToken::Blank)
        } else if text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
            Ok(Self(text.into()))
        } else {
            Err(InvalidToken::NotPrintableAscii)
        }
    }

    pub(super) fn matches(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }
}

/// Why [`Admin::token`](super::Admin::token) refused a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InvalidToken {
    /// It is empty, or all white space.
    Blank,
    /// It has a character that clients cannot send in a header.
    NotPrintableAscii,
}

impl fmt::Display for InvalidToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Blank => "the admin token is blank; set a secret, or no token for no controls",
            Self::NotPrintableAscii => "the admin token must be printable ASCII to fit in a header",
        })
    }
}

impl std::error::Error for InvalidToken {}
