//! An `impl` block, and what it hands to its methods.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, ImplItemMacro, ItemImpl, Result, bracketed};

use super::attributes::attributes;
use crate::model::Inheritance;

/// The item, if it is an `impl` block. A function is told from one before its body is read.
pub fn impl_block(item: &TokenStream) -> Option<ItemImpl> {
    let is_function = |token: TokenTree| matches!(token, TokenTree::Ident(word) if word == "async");
    if item.clone().into_iter().any(is_function) {
        return None;
    }
    syn::parse2(item.clone()).ok()
}

/// Reads `STATIC [key arguments] policy(arguments) …`.
pub fn inheritance(tokens: TokenStream) -> Result<Inheritance> {
    let read = |input: ParseStream| {
        let declarations = input.parse()?;
        let names;
        bracketed!(names in input);
        let mut key_arguments = Vec::new();
        while !names.is_empty() {
            key_arguments.push(Ident::parse_any(&names)?);
        }
        Ok(Inheritance { declarations, key_arguments, attributes: attributes(input.parse()?)? })
    };
    read.parse2(tokens)
}

/// A member of a guarded block.
pub fn method(tokens: TokenStream) -> Result<syn::ItemFn> {
    match syn::parse2::<ImplItemMacro>(tokens.clone()) {
        Ok(call) => Err(Error::new_spanned(
            call.mac.path,
            "the attributes of this `impl` block cannot reach the methods that a macro makes; mark this \
             call `#[resilience_core::unguarded]`, and give those methods attributes of their own",
        )),
        Err(_) => syn::parse2(tokens),
    }
}
