//! The bulkhead, with a fixed limit and with an adaptive one.

mod adaptive;
mod adaptive_does_no_harm;
mod adaptive_on_a_server;
mod auto_wait;
mod permits;
mod priorities;
mod tenants;
