//! The real page in Chromium, at the size of a desktop and of a phone. `.ci/checks/browser.sh` runs these.
#![cfg(unix)]

mod banner;
mod breakers;
mod colleagues;
mod connection;
mod controls;
mod drills;
mod driver;
mod fleet;
mod forms;
mod holders;
mod layout;
mod outages;
mod policies;
mod proxy;
mod session;
mod sharing;
#[allow(dead_code, reason = "the fleet's own tests use the rest")]
#[path = "../../fleet/support/server.rs"]
mod store;
