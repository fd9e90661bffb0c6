//! The part of the context that says which instances the callers hold.
//!
//! It is a stack: a call pushes what it holds before each poll of its body, and pops it afterwards. A
//! call further in can find the entry, take its loan and leave marks on it. The stack has a destructor,
//! so it is kept apart from the rest of the context. While a thread ends, nobody holds anything.

use std::cell::RefCell;
use std::mem;
use std::sync::Arc;
use std::task::Waker;

use tokio::sync::Notify;

/// An instance under an `impl` block, both by address. Each key is an instance of its own.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct HeldId {
    /// Zero for what any call may use.
    pub(crate) block: usize,
    pub(crate) instance: usize,
}

impl HeldId {
    /// Stands for a block's retry. No instance has this address.
    pub(crate) const BLOCK_RETRY: usize = 0;
}

/// An entry with the default id hides all that are below it.
#[derive(Default)]
pub(crate) struct Held {
    pub(crate) id: HeldId,
    /// What a call further in can borrow, in the instance's own terms. Zero for nothing.
    pub(crate) loan: u64,
    pub(crate) has_sibling: bool,
    pub(crate) has_failed_sibling: bool,
    /// Wakes the siblings that wait for the loan.
    pub(crate) waiters: Option<Arc<Notify>>,
    /// Wakes the sibling that has the loan.
    pub(crate) borrower: Option<Waker>,
    /// It changes whenever that sibling is polled.
    pub(crate) borrower_polls: u32,
}

/// The stack starts so deep that it all but never grows.
const DEPTH: usize = 32;

thread_local! {
    static STACK: RefCell<Vec<Held>> = const { RefCell::new(Vec::new()) };
}

impl Held {
    pub(crate) fn new(id: HeldId, loan: u64) -> Self {
        Self { id, loan, ..Self::default() }
    }

    /// Moves it onto the stack, until [`Self::pop`].
    pub(crate) fn push(&mut self) {
        let _ = STACK.try_with(|stack| {
            let stack = &mut *stack.borrow_mut();
            stack.reserve(DEPTH.saturating_sub(stack.len()));
            stack.push(mem::take(self));
        });
    }

    pub(crate) fn pop(&mut self) {
        if let Ok(Some(held)) = STACK.try_with(|stack| stack.borrow_mut().pop()) {
            *self = held;
        }
    }
}

/// Gives `use_it` the entry of the nearest caller that holds this instance. It must run no user's code.
pub(crate) fn by_caller<R>(id: HeldId, use_it: impl FnOnce(&mut Held) -> R) -> Option<R> {
    let find = |stack: &RefCell<Vec<Held>>| {
        visible(&mut stack.borrow_mut()).find(|held| held.id == id).map(use_it)
    };
    STACK.try_with(find).ok().flatten()
}

/// For work that is carried elsewhere: the entries that it starts with. It sees only the callers' probes.
pub(super) fn for_carried_work() -> Vec<Held> {
    let mut entries = vec![Held::default()];
    let _ = STACK.try_with(|stack| {
        for held in visible(&mut stack.borrow_mut()) {
            if held.id.block == 0 {
                entries.insert(1, Held::new(held.id, held.loan));
            }
            // The work may call a sibling, which the block's retry must not repeat.
            held.has_sibling |= held.id.instance == HeldId::BLOCK_RETRY;
        }
    });
    entries
}

fn visible(stack: &mut [Held]) -> impl Iterator<Item = &mut Held> {
    stack.iter_mut().rev().take_while(|held| held.id != HeldId::default())
}
