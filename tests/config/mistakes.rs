//! A mistake gets its place and its fix, and nothing is applied.

use resilience_core::{Config, registry, testing::isolate};

use crate::{assert_mentions, configure, failure_rate, refusal, try_configure};

/// Each text has exactly one mistake, whose message has all of the parts.
#[track_caller]
fn assert_each_refused(cases: &[(&str, &[&str])]) {
    let _isolation = isolate();
    for (text, parts) in cases {
        let error = try_configure(text).expect_err(text);
        assert_eq!(error.messages().len(), 1, "{text}\n{error}");
        assert_mentions(&error.to_string(), parts);
    }
}

#[test]
fn a_message_has_the_line_the_key_and_the_fix() {
    assert_eq!(
        refusal("# Tuned on Monday\n\n[circuit_breaker.payment]\nfailure_rte = 40"),
        "line 4: circuit_breaker.payment.failure_rte: no such setting; did you mean `failure_rate`?"
    );
}

#[test]
fn a_misspelling_gets_the_nearest_valid_word() {
    assert_each_refused(&[
        ("[circuit_breakers.payment]\nprobes = 1", &["line 1", "mean `circuit_breaker`"]),
        ("[ratelimiter.quotes]\nrate = 1", &["mean `rate_limit`"]),
        ("[timelimiter.quotes]\nafter = '1s'", &["mean `timeout`"]),
        ("[default.retry]\nattempts = 1", &["mean `defaults`"]),
        ("[defaults.retyr]\nattempts = 1", &["mean `retry`"]),
        ("[cache.quotes]\nsize = 1", &["there are `circuit_breaker`, `bulkhead`"]),
        ("\n[circuit_breaker.paymnet]\nprobes = 1", &["line 2", "nearest is `payment`"]),
        ("[circuit_breaker.Payment]", &["nearest is `payment`"]),
        ("[bulkhead.charge]\nmax = 1", &["nearest is `\"config::charge\"`"]),
        ("[retry.payment]\nattempts = 1", &["only a circuit_breaker does"]),
        ("[retry.default]\nattempts = 1", &["`[defaults.retry]`"]),
        ("timeout.quotes.limit = '1s'", &["`timeout` has `after`"]),
        ("timeout.quotes.probes = 1", &["belongs to `circuit_breaker`"]),
        ("circuit_breaker.payment.mode = 'force_open'", &["mean \"forced_open\""]),
        ("circuit_breaker.payment.mode = 'forced_closed'", &["write \"disabled\""]),
    ]);
}

#[test]
fn a_table_at_the_wrong_level_is_told_the_right_one() {
    assert_each_refused(&[
        (
            "[circuit_breaker]\nfailure_rate = 40",
            &["line 2", "too high", "`[circuit_breaker.NAME]`", "`[defaults.circuit_breaker]`"],
        ),
        ("[payment]\nfailure_rate = 40", &["`[circuit_breaker.payment]`"]),
        ("[defaults]\nattempts = 2", &["`[defaults.retry]`"]),
        ("max = 4", &["`[bulkhead.NAME]`"]),
        ("[resilience.retry.quotes]\nattempts = 2", &["begins with the policy"]),
        ("[defaults.retry.quotes]\nattempts = 2", &["too deep", "`[retry.quotes]`"]),
        ("[retry.instances.quotes]\nattempts = 2", &["too deep", "`[retry.quotes]`"]),
        ("[retry.api.example.com]\nattempts = 2", &["in quotes"]),
        ("[[retry]]\nname = 'quotes'", &["`[retry.NAME]`, not a list"]),
        ("[timeout]\nquotes = '2s'", &["`[timeout.quotes]`"]),
    ]);
}

#[test]
fn a_value_in_the_wrong_form_is_told_the_right_one() {
    assert_each_refused(&[
        ("circuit_breaker.payment.failure_rate = 0.5", &["not 0.5", "for 50%, write 50"]),
        ("circuit_breaker.payment.failure_rate = 1.0", &["write 100"]),
        ("circuit_breaker.payment.failure_rate = '40%'", &["write 40"]),
        ("circuit_breaker.payment.failure_rate = 101", &["from 1 to 100", "not 101"]),
        ("circuit_breaker.payment.cooldown = 30", &["\"30s\" or \"30ms\""]),
        ("circuit_breaker.payment.cooldown = 5000", &["\"5000s\" or \"5000ms\""]),
        ("circuit_breaker.payment.cooldown = '5M'", &["months", "write \"5m\""]),
        ("circuit_breaker.payment.cooldown = '0s'", &["above zero"]),
        ("circuit_breaker.payment.cooldown = 'off'", &["a duration"]),
        ("circuit_breaker.payment.cooldown = 00:00:30", &["time of day"]),
        ("circuit_breaker.payment.window = '1500ms'", &["whole seconds"]),
        ("circuit_breaker.payment.slow_call = false", &["or \"off\", not false"]),
        ("circuit_breaker.payment.window = 'ａｕｔｏ'", &["full-width"]),
        ("retry.quotes.attempts = 2.0", &["write 2"]),
        ("retry.quotes.attempts = 1.5", &["whole number"]),
        ("retry.quotes.multiplier = 0.5", &["from 1 to 1000"]),
        ("retry.quotes.multiplier = nan", &["from 1 to 1000"]),
        ("bulkhead.quotes.max = -1", &["not -1"]),
        ("bulkhead.quotes.wait = 0", &["\"0s\""]),
        ("version = 2", &["version 1", "not 2"]),
    ]);
}

#[test]
fn what_is_not_a_setting_is_sent_where_it_belongs() {
    assert_each_refused(&[
        ("circuit_breaker.payment.critical = true", &["write it in the attribute"]),
        ("bulkhead.quotes.key = 'host'", &["write it in the attribute"]),
        ("retry.quotes.ignore = 'NotFound'", &["write it in the attribute"]),
        ("retry.quotes.name = 'quotes'", &["in the heading"]),
        ("retry.quotes.maxAttempts = 3", &["Resilience4j's name for `attempts`"]),
        ("timeout.quotes.timeout-duration = '1s'", &["Resilience4j's name for `after`"]),
        ("defaults.fallback.stale = '1h'", &["no effect"]),
    ]);
}

#[test]
fn a_list_of_failures_to_record_is_not_taken_for_its_opposite() {
    for key in ["recordExceptions", "recordFailurePredicate"] {
        let message = refusal(&format!("circuit_breaker.payment.{key} = 'Down'"));
        assert!(message.contains("no such setting") && !message.contains("ignore"), "{message}");
    }
}

#[test]
fn broken_syntax_is_one_message_with_the_fix() {
    assert_each_refused(&[
        ("[circuit_breaker.payment]\ncooldown = 30s", &["line 2", "in quotes"]),
        ("[circuit_breaker.payment]\nmode = disabled", &["line 2", "in quotes"]),
        ("[circuit_breaker.payment]\nfailure_rate = 40%", &["line 2", "without its sign"]),
        ("[circuit_breaker.payment]\nprobes: 2", &["line 2", "`key = value`"]),
        ("[circuit_breaker.payment]\nprobes = 2\nprobes = 3", &["line 3", "keep one"]),
        ("[retry.quotes]\n[retry.quotes]", &["line 2", "merge"]),
        ("[bulkhead.quotes]\nmax=", &["line 2", "write a value"]),
        ("[bulkhead.quotes]\nmax =\u{a0}2", &["line 2", "no-break"]),
        ("[bulkhead.quotes]\nmax = 2\u{a0}", &["line 2", "no-break"]),
        ("```toml\n[bulkhead.quotes]", &["line 1", "code fence"]),
        ("[bulkhead.quotes]\nmax=2;", &["line 2", "remove the `;`"]),
        ("[bulkhead.quotes]\nwait = “1s”", &["line 2", "straight quotes"]),
        ("[bulkhead.quotes]\n// see: the runbook", &["line 2", "begins with `#`"]),
        ("[bulkhead.quotes]\nmax = 2 // for now", &["line 2", "begins with `#`"]),
        ("[bulkhead.quotes]\nwait = 1s # “why”: http://wiki;", &["line 2", "in quotes"]),
        ("[circuit_breaker.payment]\rprobes = 2\r", &["line 1", "LF or CRLF"]),
        ("[bulkhead.config::charge]\nmax = 2", &["line 1", "name in quotes"]),
        ("[retry.quotes]\n[bulkhead.quotes\nmax = 2", &["line 2", "not valid TOML"]),
    ]);
}

#[test]
fn a_contradiction_names_both_values_and_their_layers() {
    assert_each_refused(&[
        (
            "[circuit_breaker.payment]\nmin_calls = 30",
            &[
                "line 2",
                "`min_calls` is 30 in the table at line 2",
                "`window` is 10 in the code at tests",
            ],
        ),
        (
            "[defaults.circuit_breaker]\ncooldown = '2m'\nmax_cooldown = '1m'",
            &["2m in the defaults at line 2", "1m in the defaults at line 3"],
        ),
        ("circuit_breaker.payment.slow_call_rate = 30", &["without `slow_call`"]),
        ("circuit_breaker.payment.max_keys = 30", &["without `key`", "main.rs"]),
    ]);
}

#[test]
fn all_mistakes_come_at_once_in_the_order_of_the_file() {
    let text = "[retry.quotes]\njitter = 0.5\ndelay = 30\natempts = 2\nmax_delay = 1s\n\
                [bulkheads.quotes]\nmax = 1\n[circuit_breaker]\nprobes = 2";
    let error = Config::from_toml(text).unwrap_err();
    let lines: Vec<_> = error.messages().iter().map(|message| &message[..6]).collect();
    assert_eq!(lines, ["line 2", "line 3", "line 4", "line 5", "line 6", "line 9"]);
}

#[test]
fn all_unknown_names_and_contradictions_come_at_once() {
    let _isolation = isolate();
    let text = "[retry.quote]\n[circuit_breaker.payment]\nmin_calls = 11\nslow_call_rate = 5\n\
                max_keys = 1\n[bulkhead.quote]";
    let error = try_configure(text).unwrap_err();
    let lines: Vec<_> = error.messages().iter().map(|message| &message[..6]).collect();
    assert_eq!(lines, ["line 1", "line 3", "line 4", "line 5", "line 6"]);
}

#[test]
fn a_refused_configuration_changes_nothing_and_shows_until_one_is_accepted() {
    let _isolation = isolate();
    configure("circuit_breaker.payment.failure_rate = 40");
    let mut events = registry().subscribe();
    let message = refusal("circuit_breaker.payment.failure_rate = 10\ntimeout.qoutes.after = '2s'");
    assert_eq!(failure_rate(), 40);
    assert!(events.try_recv().unwrap().is_none());
    assert_eq!(registry().snapshot().config_error, Some(message));
    configure("");
    assert_eq!(registry().snapshot().config_error, None);
}

#[test]
fn a_flood_of_mistakes_is_counted_after_the_first_hundred() {
    let lines: Vec<_> = (0..250).map(|line| format!("retry.quotes.x{line} = 1")).collect();
    let error = Config::from_toml(&lines.join("\n")).unwrap_err();
    assert_eq!(error.messages()[100..], ["and 150 more"]);
}

#[test]
fn the_users_text_stays_short_and_on_one_line() {
    let _isolation = isolate();
    let message = refusal(&format!("[retry.\"a\\n\\u001b[2J{}\"]", "b".repeat(10_000)));
    assert_mentions(&message, &["a\\n\\u{1b}[2J", "…"]);
    assert!(message.len() < 400 && !message.contains(char::is_control), "{message}");
}
