//! Converts a written value to a setting's value, and checks it against the setting's range.

use resilience_grammar::{duration, nearest};

use super::tree::Node;
use crate::policy::circuit_breaker::state::Mode;
use crate::settings::{Range, SettingValue};

/// The value, or a message with the fix. A number may be in quotes, as templates write it.
pub(super) fn read(node: &Node, range: &Range) -> Result<SettingValue, String> {
    let text = match node {
        Node::Number(text) | Node::Text(text) => text.trim(),
        Node::Bool(true) => "true",
        Node::Bool(false) => "false",
        _ => "",
    };
    parse(text, range).ok_or_else(|| {
        let words = range.words.iter().map(ToString::to_string);
        let unsaid = words.filter(|word| !range.expected.contains(word));
        let or_words: Vec<_> = unsaid.map(|word| format!(", or \"{word}\"")).collect();
        let fix = fix(text, range).map(|fix| format!("; {fix}")).unwrap_or_default();
        format!("must be {}{}, not {node}{fix}", range.expected, or_words.concat())
    })
}

fn parse(text: &str, range: &Range) -> Option<SettingValue> {
    (text.parse().ok().map(SettingValue::Number))
        .or_else(|| text.parse().ok().filter(|_| range.takes_decimals).map(SettingValue::decimal))
        .or_else(|| {
            range.words.iter().copied().find(|word| word.to_string().eq_ignore_ascii_case(text))
        })
        .or_else(|| duration(text).map(SettingValue::Duration))
        .filter(|&value| range.accepts(value))
}

fn fix(text: &str, range: &Range) -> Option<String> {
    let fits = |text: &str| parse(text, range).is_some();
    let is_percentage = fits("100") && !fits("101");
    let lower = text.to_lowercase();

    if let Ok(number) = text.parse::<f64>() {
        let percent = format!("{:.0}", number * 100.0);
        let [whole, seconds, millis] = ["", "s", "ms"].map(|unit| format!("{number}{unit}"));
        if is_percentage && number <= 1.0 && fits(&percent) {
            Some(format!("for {percent}%, write {percent}"))
        } else if fits(&whole) {
            Some(format!("write {whole}"))
        } else if fits(&seconds) && fits(&millis) {
            Some(format!("add the unit, as in \"{seconds}\" or \"{millis}\""))
        } else {
            None
        }
    } else if let Some(number) = text.strip_suffix('%').map(str::trim) {
        (is_percentage && fits(number)).then(|| format!("write {number}"))
    } else if fits(&lower) {
        let why = if text.ends_with('M') { "a capital M would be months, so " } else { "" };
        Some(format!("{why}write {lower:?}"))
    } else if text.contains(|c| ('！'..='～').contains(&c)) {
        Some("these characters are full-width; type them in ASCII".into())
    } else if lower.contains("close") && fits(Mode::Disabled.as_str()) {
        // The nearest in spelling would be its opposite, "forced_open".
        Some("to let every call through, write \"disabled\"".into())
    } else {
        let words: Vec<_> = range.words.iter().map(ToString::to_string).collect();
        let word = nearest(text, words.iter().map(String::as_str))?;
        Some(format!("did you mean \"{word}\"?"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::SettingValue::{Auto, Flag, Off};

    #[test]
    fn a_word_means_what_its_settings_range_says() {
        let (auto, time) = (Node::Text("auto".into()), Range::TIME.or(&[Auto, Off]));
        assert_eq!(read(&auto, &time), Ok(Auto));
        assert_eq!(read(&auto, &Range::MODE), Ok(SettingValue::Mode(Mode::Auto)));
        assert!(read(&auto, &Range::TIME.or_off()).is_err());
        let message = read(&Node::Bool(true), &time).unwrap_err();
        assert!(message.ends_with(r#", or "auto", or "off", not true"#), "{message}");
    }

    #[test]
    fn a_flag_is_read_with_or_without_quotes() {
        let flag = Range::words(&[Flag(true), Flag(false)], "true or false");
        assert_eq!(read(&Node::Bool(true), &flag), Ok(Flag(true)));
        assert_eq!(read(&Node::Text("false".into()), &flag), Ok(Flag(false)));
    }
}
