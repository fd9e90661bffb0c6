//! Rules between settings. They are `const`, so that the compiler checks an attribute with the very
//! code that checks a settings file.

use std::fmt;

use super::layers::Chosen;

/// A rule between settings, which are given by their positions in the table.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    /// `lower` may not exceed `upper`. A default gives way to a more specific value.
    AtMost { lower: usize, upper: usize },
    /// `setting` means nothing while `needed` is off.
    Needs { setting: usize, needed: usize },
    /// `setting` means nothing unless the code keeps entries by key, which `argument` turns on.
    NeedsKey { setting: usize, argument: &'static str },
}

/// A value out of range, or one that contradicts another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Problem {
    /// The position of the setting to blame.
    pub(crate) setting: usize,
    /// The message, in pieces because `const` code cannot format.
    pub(crate) words: [&'static str; 5],
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.words.iter().try_for_each(|words| f.write_str(words))
    }
}

/// A setting, as a rule sees it.
#[derive(Clone, Copy)]
pub(super) struct Party {
    pub(super) at: usize,
    pub(super) name: &'static str,
    /// `None` for one that is required, or whose default is yet to be derived.
    pub(super) chosen: Option<Chosen>,
}

pub(super) enum Ruling {
    Kept,
    /// The default at this position gives way, and becomes this.
    Adjusted(usize, Chosen),
    Broken(Problem),
}

impl Rule {
    /// The positions of the settings that it concerns.
    pub(super) const fn parties(&self) -> (usize, usize) {
        match *self {
            Self::AtMost { lower, upper } => (lower, upper),
            Self::Needs { setting, needed } => (setting, needed),
            Self::NeedsKey { setting, .. } => (setting, setting),
        }
    }

    /// Checks its [`parties`](Self::parties).
    pub(super) const fn check(&self, first: Party, second: Party, keyed: bool) -> Ruling {
        let (Some((_, source)), Some((value, second_source))) = (first.chosen, second.chosen)
        else {
            return Ruling::Kept;
        };
        let lacking = match *self {
            Self::AtMost { .. } => return keep_in_order(first, second),
            // A later layer may turn `needed` off without having to unsay `setting`.
            Self::Needs { .. } if value.is_off() && second_source as u8 <= source as u8 => {
                second.name
            }
            Self::NeedsKey { argument, .. } if !keyed => argument,
            _ => return Ruling::Kept,
        };
        if source.is_default() {
            return Ruling::Kept;
        }
        first.blame("` has no effect without `", lacking, "`; add that, or remove this")
    }
}

const fn keep_in_order(lower: Party, upper: Party) -> Ruling {
    const FIX: &str = "`; lower the one or raise the other";
    const FLIPPED_FIX: &str = "`; raise the one or lower the other";

    let (Some((low, low_source)), Some((high, high_source))) = (lower.chosen, upper.chosen) else {
        return Ruling::Kept;
    };
    if !low.exceeds(high) {
        Ruling::Kept
    } else if low_source.gives_way_to(high_source) {
        Ruling::Adjusted(lower.at, (high, low_source))
    } else if high_source.gives_way_to(low_source) {
        Ruling::Adjusted(upper.at, (low, high_source))
    } else if high_source as u8 > low_source as u8 {
        upper.blame("` is below `", lower.name, FLIPPED_FIX)
    } else {
        lower.blame("` is above `", upper.name, FIX)
    }
}

impl Party {
    const fn blame(self, verb: &'static str, object: &'static str, fix: &'static str) -> Ruling {
        Ruling::Broken(Problem { setting: self.at, words: ["`", self.name, verb, object, fix] })
    }
}
