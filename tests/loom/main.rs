//! The library's own source files, compiled against loom's locks and atomics, and the models that
//! run them through their interleavings.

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

#[path = "../../resilience-core/src"]
mod library {
    pub(crate) mod algorithm;
    pub(crate) mod call;
    pub(crate) mod observe;
    pub(crate) mod outcome;
    pub(crate) mod policy;
    pub(crate) mod settings;
}
#[path = "../../resilience-core/src/registry/keys/mod.rs"]
mod keys;
use library::{algorithm, call, observe, outcome, policy, settings};

mod util;

#[warn(dead_code, unused_imports)]
mod models;
