//! Counting by slot, while slots pass from thread to thread.

use std::sync::Arc;

use super::{model, race, spawn};
use crate::util::counters::Counter;
use crate::util::sync::Mutex;
use crate::util::table::{SlotTable, ThreadSlots};

struct Counted {
    slots: ThreadSlots,
    counters: SlotTable<Counter>,
}

impl Counted {
    fn new() -> Arc<Self> {
        Arc::new(Self { slots: ThreadSlots(Mutex::default()), counters: SlotTable::default() })
    }

    /// The whole life of a thread that counts once.
    fn count(&self) {
        let slot = self.slots.take();
        self.counters.get_or_default(slot).increment();
        self.slots.give_back(slot);
    }

    fn total(&self) -> u64 {
        let mut total = 0;
        self.counters.for_each(|counter| total += counter.get());
        total
    }
}

#[test]
fn no_count_is_lost_as_slots_change_hands() {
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
