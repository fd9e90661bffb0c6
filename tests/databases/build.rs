//! Copies the manual's recipe for a database, which the workspace cannot compile, for the tests to run.

use std::{env, fs, path::Path};

const PAGE: &str = "../../docs/recipes.md";

fn main() {
    println!("cargo::rerun-if-changed={PAGE}");
    let page = fs::read_to_string(PAGE).unwrap();
    let (_, section) = page.split_once("## A database\n").expect("the page has the section");
    let (_, code) = section.split_once("```rust,ignore\n").expect("the section has a recipe");
    let (code, _) = code.split_once("```").expect("the recipe ends");
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("recipe.rs"), code).unwrap();
}
