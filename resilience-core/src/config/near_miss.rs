//! Tells a slip of the pen from another name.
//!
//! Names are compared word by word: paths share long beginnings, and `Client::get` is no slip for
//! `Client::set`. A false alarm stops a replica, so doubt goes in favour of the name.

/// Shorter words often differ by one letter on purpose.
const SHORTEST_WITH_ONE_EDIT: usize = 4;
const SHORTEST_WITH_TWO_EDITS: usize = 9;
/// Bounds the work of one comparison.
const LONGEST_WORD: usize = 64;

pub(super) struct Spelling {
    /// In lower case.
    words: Vec<String>,
    /// The words run together.
    letters: String,
    /// Where in `letters` each segment of a path begins.
    segments: Vec<usize>,
}

impl Spelling {
    pub(super) fn of(name: &str) -> Self {
        let mut spelling = Self { words: Vec::new(), letters: String::new(), segments: Vec::new() };
        for segment in name.to_lowercase().split("::") {
            spelling.segments.push(spelling.letters.len());
            for word in segment.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()) {
                spelling.letters.push_str(word);
                spelling.words.push(word.to_owned());
            }
        }
        spelling
    }

    /// Whether it is `known` in other case or punctuation, the end of its path, or `known` with one
    /// word mistyped.
    pub(super) fn is_slip_for(&self, known: &Self) -> bool {
        if known.segments.iter().any(|&start| known.letters[start..] == self.letters) {
            return true;
        }
        if self.words.len() != known.words.len() {
            return false;
        }
        let mut differing = self.words.iter().zip(&known.words).filter(|(a, b)| a != b);
        matches!((differing.next(), differing.next()), (Some((a, b)), None) if is_mistyped(a, b))
    }
}

fn is_mistyped(a: &str, b: &str) -> bool {
    let (a_length, b_length) = (a.chars().count(), b.chars().count());
    let most_edits = match a_length.max(b_length) {
        ..SHORTEST_WITH_ONE_EDIT => return a_length == b_length && is_swap(a, b),
        SHORTEST_WITH_ONE_EDIT..SHORTEST_WITH_TWO_EDITS => 1,
        SHORTEST_WITH_TWO_EDITS..=LONGEST_WORD => 2,
        _ => return false,
    };
    a_length.abs_diff(b_length) <= most_edits
        && digits(a).eq(digits(b))
        && strsim::osa_distance(a, b) <= most_edits
}

fn is_swap(a: &str, b: &str) -> bool {
    digits(a).eq(digits(b)) && strsim::osa_distance(a, b) < strsim::levenshtein(a, b)
}

/// Another number makes another name, as in `shard2` or `v3`.
fn digits(word: &str) -> impl Iterator<Item = char> {
    word.chars().filter(char::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_slip((written, known): (&str, &str)) -> bool {
        Spelling::of(written).is_slip_for(&Spelling::of(known))
    }

    #[test]
    fn slips_are_recognized() {
        for pair in [
            ("paymnet", "payment"),
            ("payments", "payment"),
            ("Payment", "payment"),
            ("eu_west", "eu-west"),
            ("userDb", "user_db"),
            ("aip", "api"),
            ("recomendatons", "recommendations"),
            ("charge", "shop::billing::charge"),
            ("BILLING_CHARGE", "shop::billing::charge"),
            ("shop::biling::charge", "shop::billing::charge"),
            ("zahlüng", "zahlung"),
        ] {
            assert!(is_slip(pair), "{pair:?}");
        }
    }

    #[test]
    fn siblings_are_other_names() {
        for pair in [
            ("shard_2", "shard_1"),
            ("shard12", "shard21"),
            ("payment2", "payment"),
            ("payment_v2", "payment"),
            ("eu-east", "eu-west"),
            ("us-west", "eu-west"),
            ("sqs", "sms"),
            ("db", "user_db"),
            ("shop::Client::set", "shop::Client::get"),
            ("shop::billing::refund", "shop::billing::charge"),
            ("shop::charge#2", "shop::charge"),
            ("支付", "订单"),
        ] {
            assert!(!is_slip(pair), "{pair:?}");
        }
    }
}
