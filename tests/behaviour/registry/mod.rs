//! Instances: their names, their keys, and their isolation in tests.

mod computed;
mod isolation;
mod key_labels;
mod key_overflow;
mod keys;
mod keys_as_text;
mod keys_by_hand;
mod names;
