//! What a stream's items mean. They need not be `Result`s, nor have the function's error type, so
//! method look-up goes down a chain of `Deref`s to the first `pick` that fits.
#![allow(clippy::unused_self, reason = "method look-up makes the choice")]

use std::marker::PhantomData;
use std::ops::Deref;

use super::flow::ItemOutcome;
use crate::outcome::classifier::Part;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::{self, Describe};
use crate::outcome::rules::{Handling, Rules};

/// Classifies items by `R`, which is the function's `rules` and its `ignore`.
pub struct Reader<R, Item> {
    rules: R,
    classify: fn(&R, &Item) -> ItemOutcome,
    describe: Describe<Item>,
    cut_short: Option<fn(Unavailable) -> Item>,
}

impl<R, Item> Reader<R, Item> {
    fn new(rules: R, classify: fn(&R, &Item) -> ItemOutcome) -> Self {
        Self { rules, classify, describe: failure_text::by_type, cut_short: None }
    }

    /// With the way to write the error in an item.
    #[must_use]
    pub fn described_by(self, describe: Describe<Item>) -> Self {
        Self { describe, ..self }
    }

    pub(super) fn text(&self, item: &Item) -> String {
        failure_text::of_error(item, self.describe)
    }

    /// For a function with a timeout, whose `idle` a settings file can set at any time.
    #[must_use]
    pub fn with_timeout(self, cut_short: fn(Unavailable) -> Item) -> Self {
        Self { cut_short: Some(cut_short), ..self }
    }

    pub(super) fn classify(&self, item: &Item) -> ItemOutcome {
        (self.classify)(&self.rules, item)
    }

    pub(super) fn may_cut_short(&self) -> bool {
        self.cut_short.is_some()
    }

    pub(super) fn last_item(&self, timed_out: Unavailable) -> Item {
        self.cut_short.expect("only a timeout cuts a stream short")(timed_out)
    }
}

/// An item that can say that its stream was cut short.
#[diagnostic::on_unimplemented(
    message = "a timeout ends a stalled stream with an error, which a `{Self}` cannot express",
    label = "expected items of `Result<_, E>`, with `E: From<Unavailable>`",
    note = "convert them, as in `.map_err(std::io::Error::other)` or `.map(Ok)`"
)]
pub trait CutShort {
    /// The stream's last item.
    fn cut_short(timed_out: Unavailable) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T, E: From<Unavailable>> CutShort for Result<T, E> {
    fn cut_short(timed_out: Unavailable) -> Self {
        Err(timed_out.into())
    }
}

type Types<R, Item, E> = PhantomData<fn(R, Item, E) -> (R, Item, E)>;

macro_rules! chain {
    ($Last:ident) => {
        pub struct $Last<R, Item, E>(Types<R, Item, E>);
    };
    ($First:ident, $Next:ident $(, $Rest:ident)*) => {
        chain!($First);
        chain!($Next $(, $Rest)*);

        impl<R, Item, E> Deref for $First<R, Item, E> {
            type Target = $Next<R, Item, E>;

            fn deref(&self) -> &Self::Target {
                &$Next(PhantomData)
            }
        }
    };
}

chain!(SameError, RuledError, OtherError, NoError);

impl<R, Item, E> SameError<R, Item, E> {
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }
}

impl<R, I: Part<E, bool>, T, E> SameError<(R, I), Result<T, E>, E> {
    pub fn pick<Via>(&self, rules: (R, I)) -> Reader<(R, I), Result<T, E>>
    where
        R: Rules<E, Via>,
    {
        Reader::new(rules, |(rules, ignore), item| {
            let Err(error) = item else { return ItemOutcome::Good };
            let is_ignored = ignore.apply(error).unwrap_or_else(|| rules.ignore(error));
            if is_ignored {
                ItemOutcome::Ignored
            } else {
                ItemOutcome::Failed(rules.on_error(error))
            }
        })
    }
}

/// A bound on a method would not take part in the look-up, and one on the `impl` cannot have `Via`.
pub trait ByRules<R, Item, Via> {
    /// A reader by the rules for the items' own error type.
    fn pick(&self, rules: R) -> Reader<R, Item>;
}

impl<R: Rules<Other, Via>, I, T, Other, E, Via> ByRules<(R, I), Result<T, Other>, Via>
    for RuledError<(R, I), Result<T, Other>, E>
{
    fn pick(&self, rules: (R, I)) -> Reader<(R, I), Result<T, Other>> {
        Reader::new(rules, |(rules, _), item| {
            let Err(error) = item else { return ItemOutcome::Good };
            if rules.ignore(error) {
                ItemOutcome::Ignored
            } else {
                ItemOutcome::Failed(rules.on_error(error))
            }
        })
    }
}

impl<R, T, Other, E> OtherError<R, Result<T, Other>, E> {
    pub fn pick(&self, rules: R) -> Reader<R, Result<T, Other>> {
        Reader::new(rules, |_, item| {
            if item.is_ok() { ItemOutcome::Good } else { ItemOutcome::Failed(Handling::new()) }
        })
    }
}

impl<R, Item, E> NoError<R, Item, E> {
    pub fn pick(&self, rules: R) -> Reader<R, Item> {
        Reader::new(rules, |_, _| ItemOutcome::Good)
    }
}
