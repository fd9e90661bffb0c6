//! Long words that look random, as keys and tokens do.

use super::{MASK, split_while};

/// Shorter words are too hard to tell from names.
const SHORTEST: usize = 20;
/// A word looks random if this many of its characters are not part of anything readable.
const NOISE: usize = 10;
/// The most letters in a readable word.
const LONGEST_WORD: usize = 20;

pub(super) fn mask(mut text: &str) -> String {
    // The alphabets of hex and of both kinds of base64.
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_-+/".contains(c);
    let mut kept = String::new();
    while !text.is_empty() {
        let (gap, rest) = split_while(text, |c| !is_in_word(c));
        let (word, rest) = split_while(rest, is_in_word);
        kept.extend([gap, &masked(word)]);
        text = rest;
    }
    kept
}

/// A path keeps the readable names at its two ends.
fn masked(word: &str) -> String {
    if word.len() < SHORTEST || noise(word) < NOISE {
        return word.into();
    }
    let names = || word.split('/');
    let start: usize = names().take_while(|name| noise(name) == 0).map(|name| name.len() + 1).sum();
    let end: usize =
        names().rev().take_while(|name| noise(name) == 0).map(|name| name.len() + 1).sum();
    [&word[..start], MASK, &word[word.len() - end..]].concat()
}

/// Counts the letters and digits that are not part of anything readable.
fn noise(word: &str) -> usize {
    let parts = word.split(|c: char| !c.is_ascii_alphanumeric());
    parts.filter(|part| !is_plain(part)).map(|part| part.len() - letters_in_words(part)).sum()
}

/// A number, a word in one case, or such a word and a number: `20240131`, `linux` or `SHA256`.
fn is_plain(part: &str) -> bool {
    let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_all = |case: fn(&u8) -> bool| letters.as_bytes().iter().all(case);
    letters.is_empty()
        || part.len() < SHORTEST
            && (is_all(u8::is_ascii_lowercase) || is_all(u8::is_ascii_uppercase))
}

/// Counts the letters of the words in a name such as `InvalidCertificate`.
fn letters_in_words(part: &str) -> usize {
    // No name has so many numbers in it.
    if part.split(char::is_alphabetic).filter(|number| !number.is_empty()).count() > 2 {
        return 0;
    }
    let words = part.as_bytes().chunk_by(|a, b| a.is_ascii_alphabetic() && b.is_ascii_lowercase());
    let is_readable = |word: &&[u8]| {
        let vowels = word.iter().filter(|letter| b"aeiouyAEIOU".contains(letter)).count();
        (3..=LONGEST_WORD).contains(&word.len()) && 5 * vowels >= word.len()
    };
    words.filter(is_readable).map(<[u8]>::len).sum()
}
