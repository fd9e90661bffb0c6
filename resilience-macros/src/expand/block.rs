//! An `impl` block declares its attributes once, and hands them to each method's finishing attribute.
//! That runs after the method's own, so it knows those under whatever name they were written.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, FnArg, ImplItem, ItemFn, ItemImpl, ReturnType, Stmt};

use super::context::{at, private_at};
use super::declaration::Declarations;
use super::opening::prepend;
use crate::gather;
use crate::model::{Attribute, Attributes, Coverage};
use crate::tokens::{mentions, variables};

/// `written` is what `attributes` was read from.
pub fn block(attributes: &Attributes, written: &TokenStream, mut block: ItemImpl) -> TokenStream {
    let (name, key_arguments) = (static_name(&block), key_arguments(attributes, &block));
    let inheritance = quote!(#name [#(#key_arguments)*] #written);
    for item in &mut block.items {
        let own = match item {
            ImplItem::Fn(method) => {
                match Coverage::of(&method.sig, &mut method.block, attributes.blocking.is_some()) {
                    Coverage::Outside => continue,
                    _ => &mut method.attrs,
                }
            }
            ImplItem::Macro(call) => &mut call.attrs,
            _ => continue,
        };
        gather::inherit(own, &private_at(attributes, Span::call_site()), &inheritance);
    }
    let declarations = Declarations(attributes).of_block(&name);
    quote!(#declarations #block)
}

/// The static stands beside the block: inside a `const _` with it, each method's path would change.
/// Two blocks in one scope cannot have the same header and signatures.
fn static_name(block: &ItemImpl) -> Ident {
    let ItemImpl { generics, trait_, self_ty, items, .. } = block;
    let implemented = trait_.as_ref().map(|(path, _)| path);
    let members = items.iter().map(|item| match item {
        ImplItem::Fn(syn::ImplItemFn { attrs, sig, .. }) => quote!(#(#attrs)* #sig),
        other => other.to_token_stream(),
    });
    let mut hasher = DefaultHasher::new();
    quote!(#generics #implemented #self_ty #(#members)*).to_string().hash(&mut hasher);
    format_ident!("__RESILIENCE_BLOCK_{:X}", hasher.finish(), span = Span::mixed_site())
}

fn key_arguments(attributes: &Attributes, block: &ItemImpl) -> Vec<Ident> {
    let keys = || attributes.written.iter().flat_map(Attribute::exprs_over_inputs);
    let parameters = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) if method.sig.receiver().is_some() => Some(&method.sig.inputs),
        _ => None,
    });
    let mut names = Vec::new();
    for parameter in parameters.flatten() {
        let FnArg::Typed(parameter) = parameter else { continue };
        for (name, _) in variables(&parameter.pat) {
            if !names.contains(&name) && keys().any(|key| mentions(key, &name)) {
                names.push(name);
            }
        }
    }
    names
}

/// The method as it is, with a check that it returns nothing that should have been guarded.
pub fn left_out(block: &Attributes, mut method: ItemFn) -> TokenStream {
    if let ReturnType::Type(_, returned) = &method.sig.output {
        let (here, private) = (at(returned), private_at(block, at(returned)));
        let kind = quote_spanned!(returned.span()=> #private::returned::<#returned>().pick());
        let check = quote_spanned!(here=> #private::left_out(#kind););
        prepend(&mut method.block, Stmt::Expr(Expr::Verbatim(check), None));
    }
    method.into_token_stream()
}
