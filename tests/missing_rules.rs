//! `check()` sees every declaration of the program, so its warning is tested in a binary of its own.
#![allow(dead_code, reason = "only the declarations matter")]

use std::{fs, io};

use resilience_core::{circuit_breaker, registry};

#[circuit_breaker(name = "users", ignore = |error| error.kind() == io::ErrorKind::NotFound)]
async fn find_user() -> io::Result<()> {
    Ok(())
}

#[circuit_breaker(name = "users")]
async fn delete_user() -> io::Result<()> {
    Ok(())
}

#[circuit_breaker(name = "mail")]
async fn send_mail() -> io::Result<()> {
    Ok(())
}

#[test]
fn check_warns_of_a_use_without_rules_only_where_another_has_them() {
    let file = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().with_ansi(false).with_writer(file.reopen().unwrap()).init();

    assert_eq!(registry().check(), Ok(()));

    let log = fs::read_to_string(&file).unwrap();
    let [line] = log.lines().collect::<Vec<_>>()[..] else { panic!("{log}") };
    for part in ["WARN", "has no rules", "missing_rules::delete_user", "tests/missing_rules.rs:8"] {
        assert!(line.contains(part), "{line}");
    }
}
