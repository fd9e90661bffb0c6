//! Instances: their names, their keys, and their isolation in tests.

mod isolation;
mod key_overflow;
mod keys;
mod keys_by_hand;
mod names;
