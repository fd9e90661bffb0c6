//! What a fleet costs a call, and its server. It starts the program that `FLEET_SERVER` names, or
//! `redis-server`. An argument selects the rows whose names contain it.

mod calls;
mod load;

#[allow(dead_code, reason = "the rest is for the other rows")]
#[path = "../speed/dependency.rs"]
mod dependency;
#[path = "../speed/harness.rs"]
mod harness;
#[allow(dead_code, reason = "the rest is for the tests")]
#[path = "../../tests/fleet/support/server.rs"]
mod server;

fn main() {
    let filter =
        std::env::args().skip(1).find(|argument| argument != "--bench").unwrap_or_default();
    calls::print(&filter);
    println!();
    load::print(&filter);
}
