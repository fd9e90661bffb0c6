//! Counting by seat, while seats pass from thread to thread.

use std::sync::Arc;

use super::{model, race, spawn};
use crate::util::counters::Counter;
use crate::util::per_thread::table::{Seats, Table};
use crate::util::sync::Mutex;

struct Counted {
    seats: Seats,
    counters: Table<Counter>,
}

impl Counted {
    fn new() -> Arc<Self> {
        Arc::new(Self { seats: Seats(Mutex::default()), counters: Table::default() })
    }

    /// The whole life of a thread that counts once.
    fn count(&self) {
        let seat = self.seats.take();
        self.counters.get_or_default(seat).increment();
        self.seats.give_back(seat);
    }

    fn total(&self) -> u64 {
        let mut total = 0;
        self.counters.for_each(|counter| total += counter.get());
        total
    }
}

#[test]
fn no_count_is_lost_as_seats_change_hands() {
    model(|| {
        let counted = Counted::new();
        race(&counted, [|counted| counted.count(); 3]);

        assert_eq!(counted.total(), 3);
    });
}

#[test]
fn a_total_never_falls_while_threads_arrive() {
    model(|| {
        let counted = Counted::new();
        let threads = [1, 2].map(|thread| spawn(thread, &counted, |counted| counted.count()));
        let [earlier, later] = [(); 2].map(|()| counted.total());
        for thread in threads {
            thread.join().unwrap();
        }

        assert!(earlier <= later && later <= 2);
        assert_eq!(counted.total(), 2);
    });
}
