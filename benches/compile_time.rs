//! What the crate and its attributes add to a debug build of a program that already uses tokio.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const FUNCTIONS: usize = 200;
const ROUNDS: usize = 5;
const THREE_ATTRIBUTES: &str = r#"
#[resilience_core::circuit_breaker(name = "NAME", failure_rate = 50, window = 10)]
#[resilience_core::bulkhead(max = 40)]
#[resilience_core::fallback(fn = cached)]"#;

/// The seconds that `cargo build` takes after the program is rewritten like this.
fn build(directory: &Path, has_dependency: bool, attributes: &str) -> f64 {
    let mut manifest = String::from(
        "[package]\nname = 'program'\nedition = '2024'\n[workspace]\n\
         [dependencies]\ntokio = { version = '1', features = ['full'] }\n",
    );
    if has_dependency {
        let core = Path::new(env!("CARGO_MANIFEST_DIR")).join("../resilience-core");
        writeln!(manifest, "resilience-core = {{ path = '{}' }}", core.display()).unwrap();
    }
    let mut source =
        String::from("#[allow(dead_code)] fn cached(sku: &str) -> usize { sku.len() }\n");
    let mut calls = String::new();
    for n in 0..FUNCTIONS {
        let attributes = attributes.replace("NAME", &n.to_string());
        let body = format!("tokio::task::yield_now().await; Ok(sku.len() + {n})");
        writeln!(
            source,
            "{attributes} async fn f{n}(sku: &str) -> std::io::Result<usize> {{ {body} }}"
        )
        .unwrap();
        writeln!(calls, "f{n}(\"tea\").await.unwrap();").unwrap();
    }
    writeln!(source, "#[tokio::main] async fn main() {{ {calls} }}").unwrap();
    fs::create_dir_all(directory.join("src")).unwrap();
    fs::write(directory.join("Cargo.toml"), manifest).unwrap();
    fs::write(directory.join("src/main.rs"), source).unwrap();

    let cargo = |command: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([command, "--quiet"]).current_dir(directory);
        cargo.env("CARGO_INCREMENTAL", "0").env("CARGO_TARGET_DIR", directory.join("target"));
        assert!(cargo.status().unwrap().success());
    };
    cargo("fetch");
    let began = Instant::now();
    cargo("build");
    began.elapsed().as_secs_f64()
}

fn main() {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile_time");
    let clean_build = |has_dependency| {
        let _ = fs::remove_dir_all(&directory);
        build(&directory, has_dependency, "")
    };
    let (without, with) = (clean_build(false), clean_build(true));
    // The best of several builds in turn, so that other work on the machine favours neither.
    let (mut plain, mut annotated) = (f64::MAX, f64::MAX);
    for _ in 0..ROUNDS {
        plain = plain.min(build(&directory, true, ""));
        annotated = annotated.min(build(&directory, true, THREE_ATTRIBUTES));
    }

    println!("| Debug build | Without, s | With, s | Ratio |\n|---|--:|--:|--:|");
    let row = |what: &str, without: f64, with: f64| {
        println!("| {what} | {without:.1} | {with:.1} | {:.1} |", with / without)
    };
    row("Clean, with and without the dependency", without, with);
    row(
        &format!("{FUNCTIONS} functions, with and without three attributes each"),
        plain,
        annotated,
    );
}
