//! The start of a plain function that returns a future.
//!
//! The policies run inside that future, which must borrow no more than the written one does. So what the
//! attributes need of an argument that the `async` block does not have is taken here, before the
//! function's own statements can move or shadow it.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Block, Expr, Stmt};

use super::context::Expansion;
use crate::model::{Input, Passing, Reach};
use crate::tokens::{is_marked_unused, locate};

/// Puts a statement before all others, but after the items, which clippy wants first.
pub(super) fn prepend(block: &mut Block, statement: Stmt) {
    let items = block.stmts.iter().take_while(|first| matches!(first, Stmt::Item(_))).count();
    block.stmts.insert(items, statement);
}

impl Expansion<'_> {
    /// Whether `expr` would find other arguments in the future than the function was given, or none.
    pub(super) fn is_needed_early(&self, expr: &Expr) -> bool {
        (self.function.inputs.iter())
            .any(|input| input.reach != Reach::Body && input.is_mentioned_in(expr))
    }

    /// Has `value` computed as the function is called, and gives the variable that then holds it.
    pub(super) fn early(&self, value: &TokenStream) -> TokenStream {
        let mut statements = self.early.borrow_mut();
        let variable = format_ident!("early{}", statements.len(), span = Span::mixed_site());
        statements.push(quote!(let #variable = #value;));
        quote!(#variable)
    }

    /// Whether the fallback may need an argument that the body does not get.
    pub(super) fn is_set_aside(&self, input: &Input) -> bool {
        !input.is_captured() && self.fallback_use(input).is_some()
    }

    /// The last of the generated statements. After them, the arguments are as the signature had them.
    pub(super) fn opening(&self) -> TokenStream {
        let inputs = &self.function.inputs;
        let (needs, early) = (self.fallback_needs(), self.early.take());
        let aside = inputs.iter().filter_map(|input| self.set_aside(input));
        let bound =
            inputs.iter().filter(|input| input.is_bound_anew()).map(|it| self.bind_anew(it));
        quote!(#needs #(#early)* #(#aside)* #(#bound)*)
    }

    fn set_aside(&self, input: &Input) -> Option<TokenStream> {
        let need = self.fallback_use(input).filter(|_| self.is_set_aside(input))?;
        let (private, slot, name) = (self.private(), input.slot(), &input.name);
        let kept = match input.passing {
            Passing::Mutable(_) => quote!(#private::KeepMut::keep(#need, &mut *#name)),
            _ => quote_spanned!(Span::mixed_site()=> #private::keep(&#name, #need)),
        };
        let kept = locate(kept, input.span);
        Some(input.statement(&quote!(let mut #slot = #kept;)))
    }

    fn bind_anew(&self, input: &Input) -> TokenStream {
        let Input { attributes, name, mutability, pattern, bindings, .. } = input;
        let mut statements = match pattern {
            Some(pattern) => {
                let whole = input.statement(&quote!(let mut #name = #name;));
                quote!(#whole #(#attributes)* let #pattern = #name;)
            }
            None => {
                let variable = &bindings[0];
                quote!(#(#attributes)* let #mutability #variable = ::core::convert::identity(#name);)
            }
        };
        // An argument that only an attribute uses is not unused.
        if self.attributes.exprs_over_inputs().any(|expr| input.is_mentioned_in(expr)) {
            let used = bindings.iter().filter(|name| !is_marked_unused(name));
            statements.extend(input.statement(&quote!(let _ = (#(&#used,)*);)));
        }
        statements
    }
}
