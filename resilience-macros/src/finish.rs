//! The stages of the finishing attribute.

use proc_macro2::TokenStream;

use crate::tokens::keep_precedence;
use crate::{expand, parse, validate};

/// After an error the item is emitted as written, so that its callers raise no further ones.
pub fn finish(attributes: TokenStream, item: TokenStream) -> TokenStream {
    try_finish(attributes, item.clone()).unwrap_or_else(|error| {
        let mut output = error.into_compile_error();
        output.extend(item);
        output
    })
}

fn try_finish(attributes: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let attributes = parse::attributes(keep_precedence(attributes))?;
    let function = parse::function(keep_precedence(item), &attributes)?;
    validate::validate(&attributes, &function)?;
    Ok(expand::expand(&attributes, function))
}
