//! Compiles and runs the recipe for actix-web.
#![cfg(doctest)]

#[doc = include_str!("../../../../docs/actix.md")]
mod recipe {}
