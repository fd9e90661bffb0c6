use std::time::Duration;

/// Reads text such as `250ms` or `1m 30s`.
pub fn duration(text: &str) -> Option<Duration> {
    // `humantime` panics on some sums near the largest `Duration`, so it gets one term at a time.
    let (mut rest, mut sum) = (text.trim(), Duration::ZERO);
    if rest == "0" {
        return Some(sum);
    }
    loop {
        let unit = rest.find(char::is_alphabetic)?;
        let end = rest[unit..].find(|c: char| c.is_ascii_digit()).map_or(rest.len(), |n| unit + n);
        // It would read "1 30s" as 130 s, and a capital M as months where minutes are meant.
        if rest[..unit].trim_end().contains(char::is_whitespace) || rest[unit..end].contains('M') {
            return None;
        }
        sum = sum.checked_add(humantime::parse_duration(&rest[..end]).ok()?)?;
        rest = &rest[end..];
        if rest.is_empty() {
            return Some(sum);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_add_up_however_they_are_spaced() {
        for text in ["90s", "1m30s", "1m 30s", " 1 min\t30 sec ", "1.5m", "89s 999ms 1000µs"] {
            assert_eq!(duration(text), Some(Duration::from_secs(90)), "{text}");
        }
        assert_eq!(duration("0"), Some(Duration::ZERO));
    }

    #[test]
    fn long_numbers_and_many_terms_are_read() {
        let century = Duration::from_secs(3_155_760_000);
        assert_eq!(duration("3155760000000000000ns"), Some(century));
        let terms = "1000000ms 1000000ms 1000000ms 1000000ms";
        assert_eq!(duration(terms), Some(Duration::from_secs(4000)));
    }

    #[test]
    fn a_space_inside_a_number_is_an_error() {
        for text in ["1 30s", "1h 1 30s", "1\t30s", "1\u{a0}30s", "1. 5s", "1 .5s", "1.2 5s"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }

    #[test]
    fn other_mistakes_are_errors_and_never_panics() {
        let overflow = "18446744073709551615s 1000ms";
        for text in ["", "s", "5", "1m 0", "1m 30", "5M", "1m s", "-1s", "1s, 2s", overflow] {
            assert_eq!(duration(text), None, "{text}");
        }
    }
}
