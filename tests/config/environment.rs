//! Variables. Setting one is unsafe, so each test runs again in a process that has them.

use std::ffi::OsStr;
use std::process::Command;

use resilience_core::{
    Config, ConfigError, Retry, SettingValue, Source, registry, testing::isolate,
};

use crate::{assert_mentions, configure, effective, failure_rate, payment, seconds};

pub fn with_variables(variables: &[(impl AsRef<OsStr>, impl AsRef<OsStr>)], test: impl FnOnce()) {
    const IS_CHILD: &str = "CONFIG_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        let _isolation = isolate();
        return test();
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(IS_CHILD, "1")
        .envs(variables.iter().map(|(name, value)| (name, value)))
        .output()
        .unwrap();
    assert_mentions(&String::from_utf8_lossy(&output.stdout), &["ok. 1 passed"]);
}

fn configure_with_env(text: &str) -> Result<(), ConfigError> {
    registry().configure(Config::from_toml(text)?.with_env()?)
}

#[test]
fn a_variable_makes_a_bulkhead_adaptive() {
    with_variables(&[("RESILIENCE__BULKHEAD__QUOTES__ADAPTIVE", "true")], || {
        configure_with_env("[bulkhead.quotes]\nadaptive = false").unwrap();
        let settings = registry().bulkhead("quotes").unwrap().snapshot().settings;
        assert_eq!((settings.adaptive, settings.max), (true, 10));
    });
}

#[test]
fn the_file_and_a_variable_turn_the_automatic_wait_on_and_off() {
    with_variables(&[("RESILIENCE__BULKHEAD__QUOTES__WAIT", "Auto")], || {
        let wait_and_queue = || {
            let all = registry().bulkhead("quotes").unwrap().snapshot().effective;
            ["wait", "queue"].map(|name| all.iter().find(|it| it.name == name).unwrap().value)
        };
        let none = [SettingValue::Duration(seconds(0)), SettingValue::Number(10)];
        let auto = |queue| [SettingValue::Auto, SettingValue::Number(queue)];
        for (table, expected) in [
            ("wait = 'auto'", auto(100_000)),
            ("adaptive = true\nqueue = 5", auto(5)),
            ("adaptive = true\nwait = '0s'", none),
            ("", none),
        ] {
            configure(&format!("[bulkhead.quotes]\n{table}"));
            assert_eq!(wait_and_queue(), expected, "{table}");
        }
        configure_with_env("[bulkhead.quotes]\nwait = '0s'").unwrap();
        assert_eq!(wait_and_queue(), auto(100_000));
    });
}

#[test]
fn a_variable_outranks_every_other_layer() {
    let variables = [
        ("RESILIENCE__CIRCUIT_BREAKER__PAYMENT__FAILURE_RATE", "30"),
        ("RESILIENCE__BULKHEAD__CONFIG_CHARGE__WAIT", "1m 30s"),
        ("RESILIENCE_SERVICE_HOST", "another program's"),
    ];
    with_variables(&variables, || {
        let text = "[circuit_breaker.payment]\nfailure_rate = 40\nprobes = 2";
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        registry().configure(Config::load(&file).unwrap().with_env().unwrap()).unwrap();
        let snapshot = payment().snapshot();
        assert_eq!(effective(&snapshot, "failure_rate"), ("30".into(), Source::Environment));
        assert_eq!(effective(&snapshot, "probes"), ("2".into(), Source::Table));
        let pool = registry().bulkhead("config::charge").unwrap();
        assert_eq!(pool.snapshot().settings.wait, seconds(90));

        configure(text);
        assert_eq!(failure_rate(), 40, "text alone does not consult the environment");
    });
}

#[test]
fn a_default_from_a_variable_outranks_only_the_files() {
    let variables = [
        ("RESILIENCE__DEFAULTS__CIRCUIT_BREAKER__PROBES", "8"),
        ("RESILIENCE__DEFAULTS__CIRCUIT_BREAKER__FAILURE_RATE", "8"),
    ];
    with_variables(&variables, || {
        configure_with_env("defaults.circuit_breaker.probes = 2").unwrap();
        assert_eq!(
            effective(&payment().snapshot(), "probes"),
            ("8".into(), Source::EnvironmentDefaults)
        );
        assert_eq!(failure_rate(), 60);
    });
}

#[test]
fn every_malformed_variable_is_named() {
    let variables = [
        ("RESILIENCE__BULKHEAD__MAX", "1"),
        ("RESILIENCE__RETRY__QUOTES__ATEMPTS", "1"),
        ("RESILIENCE__RETRY__QUOTES__DELAY", "30"),
        ("RESILIENCE__RETRY__QUOTES__JITTER", ""),
        ("RESILIENCE__TIMEOUTS__QUOTES__AFTER", "1s"),
    ];
    with_variables(&variables, || {
        let error = Config::default().with_env().unwrap_err();
        let fixes = ["BULKHEAD__NAME__MAX", "`ATTEMPTS`", "\"30s\"", "not \"\"", "`timeout`"];
        assert_eq!(error.messages().len(), fixes.len());
        for ((message, (variable, _)), fix) in error.messages().iter().zip(variables).zip(fixes) {
            assert_mentions(message, &[variable, fix]);
        }
    });
}

#[test]
fn an_unknown_ambiguous_or_repeated_name_is_refused() {
    let variables = [
        ("RESILIENCE__CIRCUIT_BREAKER__PAYMNET__PROBES", "1"),
        ("RESILIENCE__RETRY__EU_WEST__ATTEMPTS", "1"),
        ("RESILIENCE__BULKHEAD__CONFIG_CHARGE__MAX", "1"),
        ("RESILIENCE__BULKHEAD__CONFIG__CHARGE__MAX", "2"),
    ];
    with_variables(&variables, || {
        for name in ["eu-west", "eu.west"] {
            Retry::builder(name).register().unwrap();
        }
        let message = configure_with_env("").unwrap_err().to_string();
        assert_mentions(&message, &variables.map(|(variable, _)| variable));
        assert_mentions(&message, &["nearest is `PAYMENT`", "`eu-west`, `eu.west`", "keep one"]);
    });
}

#[test]
fn a_variable_that_contradicts_the_file_names_both() {
    with_variables(&[("RESILIENCE__CIRCUIT_BREAKER__PAYMENT__WINDOW", "4")], || {
        let error = configure_with_env("circuit_breaker.payment.min_calls = 5").unwrap_err();
        let sides = ["5 in the table at line 1", "4 in the environment at RESILIENCE__CIRCUIT"];
        assert_mentions(&error.to_string(), &sides);
    });
}

#[cfg(unix)]
#[test]
fn bytes_that_are_not_utf_8_matter_only_in_our_own_variables() {
    use std::os::unix::ffi::OsStrExt;
    let bytes = OsStr::from_bytes(b"caf\xe9");
    let ours = "RESILIENCE__RETRY__QUOTES__DELAY";
    with_variables(&[(bytes, bytes), (ours.as_ref(), bytes)], || {
        let error = Config::default().with_env().unwrap_err();
        assert_eq!(error.messages().len(), 1);
        assert_mentions(&error.to_string(), &[ours]);
    });
}

#[test]
fn a_variable_spells_a_path_alike_with_and_without_its_lifetimes() {
    with_variables(&[("RESILIENCE__TIMEOUT__CONFIG_PATHS_CLIENT_GET__AFTER", "9s")], || {
        configure_with_env("").unwrap();
        let timeout = registry().timeout(crate::paths::GET).unwrap();
        assert_eq!(timeout.snapshot().settings.after, Some(seconds(9)));
    });
}

#[test]
fn a_variable_applies_in_any_case() {
    let variables = [
        ("resilience__circuit_breaker__payment__failure_rate", "30"),
        ("Resilience__Circuit_Breaker__Payment__Probes", "7"),
    ];
    with_variables(&variables, || {
        configure_with_env("").unwrap();
        assert_eq!((failure_rate(), payment().snapshot().settings.probes), (30, 7));
    });
}

#[test]
fn a_variable_with_other_separators_is_told_its_spelling() {
    let cases = [
        ("RESILIENCE_CIRCUITBREAKER_PAYMENT_PROBES", "CIRCUIT_BREAKER__PAYMENT__PROBES"),
        (
            "RESILIENCE_CIRCUIT_BREAKER_EU_WEST_SLOW_CALL_RATE",
            "CIRCUIT_BREAKER__EU_WEST__SLOW_CALL_RATE",
        ),
        ("RESILIENCE_DEFAULTS_RETRY_MAX_DELAY", "DEFAULTS__RETRY__MAX_DELAY"),
        ("RESILIENCE_RETRY_ATTEMPTS", "DEFAULTS__RETRY__ATTEMPTS"),
        ("RESILIENCE_RETRY__QUOTES__ATEMPTS", "POLICY__NAME__SETTING"),
        ("RESILIENCE_TIMEOUT__QUOTES__AFTER", "TIMEOUT__QUOTES__AFTER"),
        ("RESILIENCE__BULKHEAD_QUOTES_MAX", "BULKHEAD__QUOTES__MAX"),
        ("resilience.rate-limit.quotes.rate", "RATE_LIMIT__QUOTES__RATE"),
    ];
    with_variables(&cases.map(|(variable, _)| (variable, "1")), || {
        let error = Config::default().with_env().unwrap_err();
        assert_eq!(error.messages().len(), cases.len(), "{error}");
        for (message, (variable, right)) in error.messages().iter().zip(cases) {
            assert_mentions(message, &[variable, &format!("write `RESILIENCE__{right}`")]);
        }
    });
}

#[test]
fn the_variables_of_kubernetes_and_of_other_programs_are_left_alone() {
    let variables = [
        "RESILIENCE",
        "RESILIENCE_SERVICE_HOST",
        "RESILIENCE_PORT_80_TCP_ADDR",
        "RESILIENCE_RETRY_SERVICE_HOST",
        "RESILIENCE_BULKHEAD_SERVICE_PORT_QUEUE",
        "RESILIENCE_TIMEOUT_MS",
        "RESILIENCE_ADMIN_TOKEN",
        "RESILIENCE4J_RETRY_QUOTES_ATTEMPTS",
    ];
    with_variables(&variables.map(|variable| (variable, "1")), || configure_with_env("").unwrap());
}
