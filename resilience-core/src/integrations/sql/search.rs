//! Finds what an error says about the database, however it is wrapped.

use std::error::Error;
use std::io;
use std::iter::successors;
use std::sync::LazyLock;

use sqlx::error::DatabaseError;

use super::codes;
use super::meaning::Meaning;
use crate::outcome::error::{KINDS, Origins, Unavailable, UnavailableKind};

/// The outermost error that is known decides.
pub(super) fn in_chain(error: &(dyn Error + 'static)) -> Option<Meaning> {
    successors(Some(error), |&error| error.source())
        .find_map(|error| by_type(error).or_else(|| behind_transparent(error)))
}

fn by_type(error: &(dyn Error + 'static)) -> Option<Meaning> {
    if let Some(error) = error.downcast_ref() {
        return Some(of_sqlx(error));
    }
    // The source of `sqlx::Error::Database`, which a transparent wrapper passes on.
    if let Some(error) = error.downcast_ref::<Box<dyn DatabaseError>>() {
        return Some(codes::meaning(&**error));
    }
    if let Some(unavailable) = error.downcast_ref() {
        return Some(of_unavailable(unavailable));
    }
    if error.is::<tokio::time::error::Elapsed>() {
        return Some(Meaning::Lost);
    }
    // An `io::Error` leaves the error that it wraps out of the chain.
    by_type(error.downcast_ref::<io::Error>()?.get_ref()?)
}

fn of_sqlx(error: &sqlx::Error) -> Meaning {
    use sqlx::Error as E;
    match error {
        E::Database(error) => codes::meaning(&**error),
        E::Io(error) => of_io(error),
        E::Migrate(error) => in_chain(&**error).unwrap_or(Meaning::Isolated),
        E::RowNotFound | E::Encode(_) => Meaning::CallersProblem,
        E::PoolTimedOut | E::Tls(_) => Meaning::Outage,
        E::WorkerCrashed => Meaning::Lost,
        E::Configuration(_) => Meaning::Lasting,
        // Also `Protocol`, which one caller can cause with too many parameters.
        _ => Meaning::Isolated,
    }
}

fn of_io(error: &io::Error) -> Meaning {
    let never_connected = error.kind() == io::ErrorKind::ConnectionRefused;
    by_type(error).unwrap_or(if never_connected { Meaning::Outage } else { Meaning::Lost })
}

fn of_unavailable(unavailable: &Unavailable) -> Meaning {
    match unavailable.kind() {
        UnavailableKind::TimedOut => Meaning::Lost,
        _ => Meaning::Isolated,
    }
}

/// `#[error(transparent)]` takes an error out of the chain, and leaves its text and its source. Of
/// `RowNotFound` or `PoolTimedOut`, the text is all that is left.
fn behind_transparent(error: &dyn Error) -> Option<Meaning> {
    static IO: LazyLock<Outline> =
        LazyLock::new(|| Outline::of(&sqlx::Error::Io(io::Error::other(BLANK))));
    static OTHERS: LazyLock<Vec<(Outline, Meaning)>> = LazyLock::new(outlines);

    let (text, source) = (error.to_string(), error.source());
    if let Some(error) = source.and_then(<dyn Error>::downcast_ref)
        && IO.fits(&text, true)
    {
        return Some(of_io(error));
    }
    let mut others = OTHERS.iter();
    others.find(|(outline, _)| outline.fits(&text, source.is_some())).map(|&(_, meaning)| meaning)
}

/// Stands for what varies in an error's text. It is a digit so that it can stand for a number too.
const BLANK: &str = "0";

/// Made from real errors, so that they follow the wording of the sqlx in use.
fn outlines() -> Vec<(Outline, Meaning)> {
    use sqlx::Error as E;
    let of_sqlx = [
        E::RowNotFound,
        E::PoolTimedOut,
        E::PoolClosed,
        E::WorkerCrashed,
        E::InvalidSavePointStatement,
        E::BeginFailed,
        E::Configuration(BLANK.into()),
        E::Tls(BLANK.into()),
        E::Protocol(BLANK.into()),
        E::Encode(BLANK.into()),
        E::Decode(BLANK.into()),
        E::AnyDriverError(BLANK.into()),
        E::TypeNotFound { type_name: BLANK.into() },
        E::ColumnNotFound(BLANK.into()),
        E::ColumnIndexOutOfBounds { index: 0, len: 0 },
        E::ColumnDecode { index: BLANK.into(), source: BLANK.into() },
    ]
    .map(|error| (Outline::of(&error), of_sqlx(&error)));
    let our_own = KINDS
        .iter()
        .map(|&kind| Origins::of(BLANK).error(kind, None))
        .map(|error| (Outline::of(&error), of_unavailable(&error)));
    of_sqlx.into_iter().chain(our_own).collect()
}

/// What all errors of one variant have in common, seen through a transparent wrapper.
struct Outline {
    text: String,
    has_source: bool,
}

impl Outline {
    fn of(sample: &dyn Error) -> Self {
        Self { text: sample.to_string(), has_source: sample.source().is_some() }
    }

    fn fits(&self, text: &str, has_source: bool) -> bool {
        has_source == self.has_source
            && match (self.text.split_once(BLANK), self.text.rsplit_once(BLANK)) {
                (Some((start, _)), Some((_, end))) => {
                    text.starts_with(start) && text.ends_with(end)
                }
                _ => text == self.text,
            }
    }
}
