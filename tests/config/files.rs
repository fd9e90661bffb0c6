//! Files as people save them, and settings inside other formats.

use std::fs;

use resilience_core::{Config, EffectiveSetting, Source, registry, testing::isolate};
use serde::Deserialize;

use crate::{assert_mentions, configure, effective, failure_rate, payment};

const VERSION_1: &str = include_str!("version_1.toml");

fn load(bytes: impl AsRef<[u8]>) -> Result<Config, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("resilience.toml");
    fs::write(&path, bytes).unwrap();
    Config::load(path).map_err(|error| error.to_string())
}

/// The settings of the function that uses every policy.
fn settings_of_quote() -> [Vec<EffectiveSetting>; 6] {
    let registry = registry();
    let fallbacks = registry.snapshot().fallbacks;
    [
        registry.circuit_breaker("quotes").unwrap().snapshot().effective,
        registry.bulkhead("quotes").unwrap().snapshot().effective,
        registry.rate_limit("quotes").unwrap().snapshot().effective,
        registry.retry("quotes").unwrap().snapshot().effective,
        registry.timeout("quotes").unwrap().snapshot().effective,
        fallbacks.into_iter().find(|other| other.name == "config::quote").unwrap().effective,
    ]
}

#[test]
fn a_file_of_version_1_opens_whole() {
    let _isolation = isolate();
    registry().configure(load(VERSION_1).unwrap()).unwrap();
    let settings = settings_of_quote();
    // The file has every setting of its day.
    let settings = settings.map(|mut policy| {
        policy.retain(|setting| setting.source == Source::Table);
        policy
    });
    let spelt = settings.map(|policy| {
        let pairs = policy.iter().map(|setting| format!("{}={}", setting.name, setting.value));
        pairs.collect::<Vec<_>>().join(" ")
    });
    assert_eq!(
        spelt,
        [
            "failure_rate=41 window=45s min_calls=7 slow_call=1500ms slow_call_rate=81 \
             consecutive_failures=6 cooldown=12s max_cooldown=5m probes=4 probe_lease=21s \
             mode=metrics_only max_keys=501",
            "max=22 wait=250ms queue=33 max_keys=502",
            "rate=1500 per=1h wait=2s max_keys=503",
            "attempts=5 delay=20ms multiplier=3 max_delay=4s jitter=0 max_elapsed=9s budget=off",
            "after=750ms",
            "stale=10m capacity=504",
        ]
    );
    assert_eq!(effective(&payment().snapshot(), "cooldown"), ("11s".into(), Source::Defaults));
    assert_eq!(effective(&payment().snapshot(), "window"), ("30".into(), Source::Table));
    assert_eq!(registry().bulkhead("config::charge").unwrap().snapshot().settings.max, 3);
}

#[test]
fn every_way_to_write_a_table_means_the_same() {
    for text in [
        "\u{feff}[circuit_breaker.payment]\r\nfailure_rate = 40\r\n",
        "circuit_breaker.payment.failure_rate = 40",
        "[circuit_breaker]\npayment = { failure_rate = 40 }",
        "circuit_breaker = { payment.failure_rate = 0x28 }",
        "\t[ circuit_breaker . 'payment' ] # für Zahlungen\n\t\"failure_rate\"=+4_0",
        "[circuit_breaker.payment]\nfailure_rate = \"40\"",
    ] {
        let _isolation = isolate();
        registry().configure(load(text).unwrap()).unwrap();
        assert_eq!(failure_rate(), 40, "{text}");
    }
}

#[test]
fn a_word_is_read_in_any_case() {
    let _isolation = isolate();
    configure("circuit_breaker.payment = { window = 'AUTO', hang = 'Off', mode = 'Metrics_Only' }");
    let values = ["window", "hang", "mode"].map(|name| effective(&payment().snapshot(), name).0);
    assert_eq!(values, ["auto", "off", "metrics_only"]);
}

#[test]
fn a_mistake_names_its_file_and_line_whatever_the_line_endings() {
    let _isolation = isolate();
    let message = load("\u{feff}[retry.quotes]\r\n\r\ndelay = 30\r\n").unwrap_err();
    assert_mentions(&message, &["resilience.toml:3: retry.quotes.delay: "]);
    let unknown = registry().configure(load("\r\n[retry.quote]\r\n").unwrap()).unwrap_err();
    assert_mentions(&unknown.to_string(), &["resilience.toml:2: retry.quote: "]);
}

#[test]
fn another_encoding_is_told_to_be_utf_8() {
    for mark in ["\u{feff}", ""] {
        let text = format!("{mark}[retry.quotes]\n");
        let utf_16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_mentions(&load(utf_16).unwrap_err(), &["UTF-16", "save it as UTF-8"]);
    }
    assert_mentions(&load(b"\n# f\xfcr\n").unwrap_err(), &["line 2", "as UTF-8"]);
}

#[test]
fn the_limit_is_one_mebibyte() {
    let comment = "#".repeat(1 << 20);
    load(&comment).unwrap();
    let longer = comment + "#";
    assert_mentions(&load(&longer).unwrap_err(), &["resilience.toml", "1 MiB"]);
    assert_mentions(&Config::from_toml(&longer).unwrap_err().to_string(), &["1 MiB"]);
}

#[test]
fn what_is_not_a_regular_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let message = |path| Config::load(path).unwrap_err().to_string();
    assert_mentions(&message(folder.path().join("gone.toml")), &["gone.toml", "cannot be read"]);
    assert_mentions(&message(folder.path().into()), &["not a regular file"]);
    #[cfg(unix)]
    {
        let socket = folder.path().join("socket");
        let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
        assert_mentions(&message(socket), &["not a regular file"]);
    }
}

#[derive(Debug, Deserialize)]
struct Service {
    port: u16,
    #[serde(default)]
    resilience: Config,
}

#[test]
fn it_sits_inside_a_services_own_settings_in_any_format() {
    let _isolation = isolate();
    configure(VERSION_1);
    let expected = settings_of_quote();

    let nested = serde_json::json!({ "port": 80, "resilience": toml::from_str::<toml::Table>(VERSION_1).unwrap() });
    let from_json: Service = serde_json::from_str(&nested.to_string()).unwrap();
    let from_toml: Service = toml::from_str(&toml::to_string(&nested).unwrap()).unwrap();
    for service in [from_json, from_toml] {
        let _isolation = isolate();
        registry().configure(service.resilience).unwrap();
        assert_eq!((service.port, &settings_of_quote()), (80, &expected));
    }
}

#[test]
fn deserializing_reports_every_mistake_by_its_key() {
    let json =
        r#"{"retry": {"quotes": {"jitter": 1.0, "atempts": 2, "budget": null, "delay": [1]}}}"#;
    assert_mentions(
        &serde_json::from_str::<Config>(json).unwrap_err().to_string(),
        &["retry.quotes.jitter: ", "write 100", "mean `attempts`", "not null", "not a list"],
    );
}

#[test]
fn a_key_that_a_format_lets_stand_twice_is_refused() {
    let _isolation = isolate();
    let json = r#"{"retry": {"quotes": {"attempts": 2}, "quotes": {"attempts": 3}}}"#;
    let error = registry().configure(serde_json::from_str(json).unwrap()).unwrap_err();
    assert_mentions(&error.to_string(), &["retry.quotes.attempts", "keep one"]);
}
