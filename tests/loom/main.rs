//! The library's own source files, compiled against loom's locks and atomics, and the models that
//! run them through their interleavings.
//!
//! A `cfg(loom)` in the library would need its own `RUSTFLAGS`, and `cargo test` would then skip the
//! models. So this binary includes the library's folders, and swaps two modules of `util` for
//! stand-ins. The unit tests in those folders run here too, and must not use a lock or an atomic.

#![allow(dead_code, unused_imports, unused_macros, reason = "the models use part of the library")]
#![allow(unexpected_cfgs, reason = "the library is compiled without its features")]

/// Loom's threads share one real thread, so the library's thread-locals must be loom's too.
macro_rules! thread_local {
    ($(#[$doc:meta])* static $name:ident: $Type:ty = const $value:block;) => {
        $(#[$doc])*
        static $name: crate::util::sync::LocalKey<$Type> = {
            loom::thread_local!(static KEY: $Type = $value);
            crate::util::sync::LocalKey(&KEY)
        };
    };
}

/// The part of the library that the models need. Files can move freely inside these folders.
#[path = "../../resilience-core/src"]
mod library {
    pub(crate) mod algorithm;
    pub(crate) mod call;
    pub(crate) mod observe;
    pub(crate) mod outcome;
    pub(crate) mod policy;
    pub(crate) mod settings;

    pub(crate) mod registry {
        pub(crate) mod keys;
    }

    pub(crate) mod util {
        pub(crate) use crate::stand_ins::{per_thread, sync};

        pub(crate) mod clock;
        pub(crate) mod counters;
        #[path = "per_thread/table.rs"]
        pub(crate) mod table;
    }
}
#[allow(clippy::wildcard_imports, reason = "the library finds its modules under `crate`")]
use library::*;

mod stand_ins {
    pub(crate) mod per_thread;
    pub(crate) mod sync;
}

#[warn(dead_code, unused_imports)]
mod models;
