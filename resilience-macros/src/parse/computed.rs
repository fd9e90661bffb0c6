//! Finds the settings that name an argument or a failover's target, and so are computed for each call.

use proc_macro2::{Ident, Span};
use syn::{FnArg, ImplItem, ItemImpl, Signature};

use crate::model::Attributes;
use crate::tokens::{mentions, variables};

pub fn computed_in_function(attributes: &mut Attributes, signature: &Signature) {
    // An argument of the block's other methods is missing here, which is reported as such.
    let of_block = attributes.block.iter().flat_map(|block| block.key_arguments.clone());
    let target = attributes.failover.iter().map(|failover| failover.target.clone());
    let own: Vec<_> = arguments(signature).chain(target).collect();
    let of_block: Vec<_> = of_block.collect();
    for attribute in &mut attributes.written {
        let of_block = if attribute.is_inherited() { &of_block[..] } else { &[] };
        attribute.find_computed(|expr| own.iter().chain(of_block).any(|name| mentions(expr, name)));
    }
}

pub fn computed_in_block(attributes: &mut Attributes, block: &ItemImpl) {
    let methods = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) if method.sig.receiver().is_some() => Some(&method.sig),
        _ => None,
    });
    let names: Vec<_> = methods.flat_map(arguments).collect();
    for attribute in &mut attributes.written {
        attribute.find_computed(|expr| names.iter().any(|name| mentions(expr, name)));
    }
}

fn arguments(signature: &Signature) -> impl Iterator<Item = Ident> + '_ {
    signature.inputs.iter().flat_map(|input| match input {
        FnArg::Receiver(_) => vec![Ident::new("self", Span::call_site())],
        FnArg::Typed(typed) => variables(&typed.pat).into_iter().map(|(name, _)| name).collect(),
    })
}
