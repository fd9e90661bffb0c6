//! The stages of the finishing attribute.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Error, ImplItem, ItemFn, Result, Stmt};

use crate::gather::Gathered;
use crate::model::{Attributes, Coverage};
use crate::tokens::{flatten, is_punct, keep_precedence};
use crate::{editor, expand, parse, validate};

/// After an error the item is emitted as written, so that its callers raise no further ones.
pub fn finish(gathered: &TokenStream, item: &TokenStream) -> TokenStream {
    try_finish(Gathered::split(keep_precedence(gathered.clone())), keep_precedence(item.clone()))
        .unwrap_or_else(|error| {
            let error = error.into_compile_error();
            let item = with_target(gathered, item, &error).unwrap_or_else(|| item.clone());
            quote!(#error #item)
        })
}

/// The item with the variable that a failover's `as` names, if one does. Its value is the error, so the
/// compiler says nothing about its uses. It prints an error once, however often that is repeated.
fn with_target(
    gathered: &TokenStream,
    item: &TokenStream,
    error: &TokenStream,
) -> Option<TokenStream> {
    let target = flatten(gathered).windows(3).find_map(|tokens| match tokens {
        [TokenTree::Ident(word), equals, TokenTree::Ident(target)]
            if word == "as" && is_punct(Some(equals), '=') =>
        {
            Some(target.clone())
        }
        _ => None,
    })?;
    let declaration: Stmt = syn::parse2(quote!(let #target = { #error };)).ok()?;
    let Some(mut block) = parse::impl_block(item) else {
        let mut function: ItemFn = syn::parse2(item.clone()).ok()?;
        function.block.stmts.insert(0, declaration);
        return Some(quote!(#function));
    };
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            method.block.stmts.insert(0, declaration.clone());
        }
    }
    Some(quote!(#block))
}

/// The same for an editor. It hears of the mistakes in a block's methods from `cargo check`.
pub fn finish_for_editor(gathered: &TokenStream, item: &TokenStream) -> TokenStream {
    let Gathered { inherited, own } = Gathered::split(gathered.clone());
    let error = inherited.is_none().then(|| {
        let error = try_finish(Gathered { inherited: None, own: own.clone() }, item.clone()).err();
        error.map(Error::into_compile_error)
    });
    let error = error.flatten();
    let item = match parse::impl_block(item) {
        Some(block) => editor::block(&own, block),
        None => editor::function(&quote!(#inherited #own), item.clone()),
    };
    // Before the item, the error would claim the token that is being completed.
    quote!(#item #error)
}

fn try_finish(Gathered { inherited, own }: Gathered, item: TokenStream) -> Result<TokenStream> {
    let mut attributes = parse::attributes(own.clone())?;
    if let Some(inherited) = inherited {
        return method(attributes, inherited, parse::method(item)?);
    }
    if let Some(mut block) = parse::impl_block(&item) {
        parse::computed_in_block(&mut attributes, &block);
        validate::block(&attributes, &mut block)?;
        return Ok(expand::block(&attributes, &own, block));
    }
    let item = parse::item(item, &attributes)?;
    function(&mut attributes, item)
}

fn function(attributes: &mut Attributes, item: ItemFn) -> Result<TokenStream> {
    parse::computed_in_function(attributes, &item.sig);
    let function = parse::function(item, attributes)?;
    validate::validate(attributes, &function)?;
    Ok(expand::expand(attributes, function))
}

fn method(mut own: Attributes, inherited: TokenStream, mut item: ItemFn) -> Result<TokenStream> {
    let block = parse::inheritance(inherited)?;
    match Coverage::of(&item.sig, &mut item.block, block.attributes.blocking.is_some()) {
        Coverage::Outside | Coverage::Doubtful if own.written.is_empty() => {
            Ok(expand::left_out(&block.attributes, item))
        }
        Coverage::Outside | Coverage::Doubtful if own.blocking.is_some() => {
            function(&mut own, item)
        }
        coverage => {
            own.inherit(block, coverage, item.sig.ident.span());
            function(&mut own, item).map_err(|error| {
                let message = format!(
                    "{error} (this method is under its `impl` block's attributes: one of its own \
                     replaces the block's, and `#[resilience_core::unguarded]` leaves it out)"
                );
                Error::new(error.span(), message)
            })
        }
    }
}
