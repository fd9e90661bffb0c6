//! Shows `resilience-core` that the linker has dropped declarations. Depend on that crate instead.
//!
//! A C linker takes from a static library only the object files that the program refers to. That
//! can drop a declaration, such as the only one that says `critical`. Nothing refers to this
//! crate's object file, so such a link always drops its marker too.
//!
//! The marker needs a crate of its own, because the compiler merges a crate's small object files
//! into its large ones. For the same reason, this crate must define nothing that others use.

inventory::submit!(resilience_grammar::LinkMarker);
