//! Tests of `sql::Rules` against real databases.
#![cfg(any(test, doctest))]

#[cfg(doctest)]
#[doc = include_str!("../../resilience-core/doc/sql.md")]
mod manual {}

#[cfg(test)]
mod error_types;
#[cfg(test)]
mod mysql;
#[cfg(test)]
mod postgres;
#[cfg(test)]
mod server;
#[cfg(test)]
mod sqlite;
#[cfg(test)]
mod support;
