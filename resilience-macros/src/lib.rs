//! The attributes of `resilience-core`, which re-exports and documents them. Depend on that crate.
//!
//! Each attribute only adds its arguments to one finishing attribute, which parses, validates and
//! expands them all together.
#![warn(missing_docs)]

mod editor;
mod error;
mod expand;
mod finish;
#[cfg(test)]
mod fuzz;
mod gather;
mod manual;
mod model;
mod parse;
mod returned;
mod tokens;
mod validate;

use proc_macro::TokenStream;
use resilience_grammar::Policy;

macro_rules! define_attributes {
    ($($Policy:ident: $name:ident, $PARAMETERS:ident;)+) => {$(
        #[allow(missing_docs, reason = "rustdoc would append these to the docs in `resilience-core`")]
        #[proc_macro_attribute]
        pub fn $name(arguments: TokenStream, item: TokenStream) -> TokenStream {
            gather::push(Policy::$Policy, &arguments.into(), item.into()).into()
        }
    )+};
}
resilience_grammar::attributes!(define_attributes);

#[allow(missing_docs, reason = "as above")]
#[proc_macro_attribute]
pub fn unguarded(arguments: TokenStream, item: TokenStream) -> TokenStream {
    gather::disinherit(&arguments.into(), item.into()).into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn __resilience_finish(attributes: TokenStream, item: TokenStream) -> TokenStream {
    let finish = if editor::is_asking() { finish::finish_for_editor } else { finish::finish };
    finish(&attributes.into(), &item.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn __manual_page(name: TokenStream) -> TokenStream {
    manual::page(&name.into()).into()
}
