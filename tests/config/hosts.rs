//! The recipes for a `Config` inside the settings that config-rs or figment reads.

use figment::Figment;
use figment::providers::{Env, Format, Toml};
use resilience_core::{Config, Source, registry};

use crate::environment::with_variables;
use crate::{effective, payment};

const FILE: &str = r#"
port = 80

[resilience.circuit_breaker.payment]
failure_rate = 40
probes = 2

[resilience.bulkhead."config::charge"]
max = 3
wait = "1s"

[resilience.retry.quotes]
multiplier = 1.5
"#;

const VARIABLES: [(&str, &str); 3] = [
    ("PORT", "8080"),
    ("RESILIENCE__CIRCUIT_BREAKER__PAYMENT__FAILURE_RATE", "30"),
    ("RESILIENCE__BULKHEAD__CONFIG_CHARGE__MAX", "5"),
];

#[derive(serde::Deserialize)]
struct Settings {
    port: u16,
    #[serde(default)]
    resilience: Config,
}

fn assert_every_layer_applies(settings: Settings) {
    assert_eq!(settings.port, 8080);
    registry().configure(settings.resilience.with_env().unwrap()).unwrap();
    let breaker = payment().snapshot();
    assert_eq!(effective(&breaker, "failure_rate"), ("30".into(), Source::Environment));
    assert_eq!(effective(&breaker, "probes"), ("2".into(), Source::Table));
    let pool = registry().bulkhead("config::charge").unwrap().snapshot();
    assert_eq!(effective(&pool, "max"), ("5".into(), Source::Environment));
    assert_eq!(effective(&pool, "wait"), ("1s".into(), Source::Table));
    assert_eq!(effective(&registry().retry("quotes").unwrap().snapshot(), "multiplier").0, "1.5");
}

#[test]
fn the_documented_variables_work_beside_config_rs() {
    with_variables(&VARIABLES, || {
        let others =
            std::env::vars().filter(|(name, _)| !name.to_uppercase().starts_with("RESILIENCE__"));
        let settings = config::Config::builder()
            .add_source(config::File::from_str(FILE, config::FileFormat::Toml))
            .add_source(
                config::Environment::default().separator("__").source(Some(others.collect())),
            )
            .build();
        assert_every_layer_applies(settings.unwrap().try_deserialize().unwrap());
    });
}

#[test]
fn the_documented_variables_work_beside_figment() {
    with_variables(&VARIABLES, || {
        let others = Env::raw().filter(|name| !name.starts_with("RESILIENCE__"));
        let settings = Figment::from(Toml::string(FILE)).merge(others.split("__"));
        assert_every_layer_applies(settings.extract().unwrap());
    });
}
