//! Many calls on many threads, cancelled, panicking and reconfigured at random. Callers and bodies
//! keep their own books, and after each round the library's counters must match them.

mod audit;
mod checkout;
mod ledger;
mod service;
mod traffic;

use std::sync::Mutex;
use std::time::Instant;

use ledger::Entry;
use service::FUNCTIONS;

/// Both tests use the program's own registry, as a service does, so they take turns.
static TURN: Mutex<()> = Mutex::new(());

/// Gives the resident memory after each round, where the system tells it.
fn soak(rounds: u64, calls_per_round: u64) -> Vec<u64> {
    let _turn = TURN.lock().unwrap();
    let run = |round| {
        traffic::run_round(round, calls_per_round);
        audit::counters_match_the_books();
        audit::everything_was_given_back();
        resident_kib()
    };
    (0..rounds).filter_map(run).collect()
}

fn resident_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    line.split_whitespace().next()?.parse().ok()
}

#[test]
fn counters_add_up_and_permits_return() {
    soak(3, 15_000);
}

#[test]
#[ignore = "for a release build on Linux: .ci/checks/soak.sh"]
fn ten_million_calls_leave_memory_flat() {
    /// About one byte for every eight calls.
    const MOST_GROWTH_KIB: u64 = 1024;

    let start = Instant::now();
    let memory = soak(100, 100_000);
    println!("took {:.1?}", start.elapsed());
    for entry in Entry::ALL {
        let counts = FUNCTIONS.map(|function| function.ledger().get(entry));
        let total: u64 = counts.iter().sum();
        println!("{:<12} {total:>9}  {counts:?}", format!("{entry:?}"));
        assert!(total > 0, "the soak never came to {entry:?}");
    }

    // The first rounds fill the caches and the allocator's pools.
    let [early, late] = [10..20, 90..100].map(|rounds| *memory[rounds].iter().max().unwrap());
    println!("resident memory: {early} KiB in rounds 11 to 20, {late} KiB in rounds 91 to 100");
    assert!(late <= early + MOST_GROWTH_KIB, "memory grew: {memory:?}");
}
