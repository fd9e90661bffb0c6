//! The policies that the call is made with.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use resilience_grammar::Policy;
use syn::Expr;

use super::context::Expansion;
use super::declaration;
use crate::model::Attribute;

impl Expansion<'_> {
    /// Takes hold of each key's state, and makes `call`. With a hedge it also makes `gates`.
    pub(super) fn call(&self) -> TokenStream {
        let (private, attributes) = (self.private(), self.attributes);
        let mut held = attributes.block.as_ref().map_or_else(TokenStream::new, |block| {
            let (block, count) = (&block.declarations, attributes.written.len() + usize::from(attributes.is_streaming()));
            let stream = attributes.is_streaming().then(|| quote_spanned!(Span::mixed_site()=> holds.stream();));
            quote_spanned!(Span::mixed_site()=> let mut holds = #private::Holds::<#count>::under(&#block); #stream)
        });
        // In one order, so that functions with the same policies share the driver's code.
        let gates: Vec<_> = (Policy::ALL.into_iter().filter(|policy| policy.is_gate()))
            .filter_map(|policy| self.policy(policy, &mut held))
            .collect();
        // A fallback that only words an error need not know what goes on in the body.
        let fallback =
            attributes.fakes_success().and_then(|_| self.policy(Policy::Fallback, &mut held));
        let outer = fallback.into_iter().chain(self.policy(Policy::Retry, &mut held));
        let gates = if self.has(Policy::Hedge) {
            let gates = pairs(gates);
            held.extend(quote_spanned!(Span::mixed_site()=> let gates = #gates;));
            vec![quote_spanned!(Span::mixed_site()=> #private::Around(gates))]
        } else {
            gates
        };
        let marks = [
            attributes.idempotent.map(|_| quote!(#private::Idempotent)),
            attributes.is_streaming().then(|| quote!(#private::Streaming)),
        ];
        let policies = pairs(outer.chain(gates).chain(marks.into_iter().flatten()));
        quote_spanned! {Span::mixed_site()=>
            #held
            let mut call = #private::Call::new(#policies);
        }
    }

    /// An expression that gives the policy, if the function has it. What that borrows goes into `held`.
    fn policy(&self, policy: Policy, held: &mut TokenStream) -> Option<TokenStream> {
        let name = format_ident!("{}", policy.name(), span = Span::mixed_site());
        // A stream takes the call with it, so that can borrow nothing.
        let is_owned = self.attributes.is_streaming();
        match self.attributes.all(policy).collect::<Vec<_>>()[..] {
            [] => None,
            [Attribute { key: None, cost: None, .. }] if is_owned => {
                let shared = quote_spanned!(Span::mixed_site()=> instances.#name.shared());
                Some(self.unless_ridden(policy, shared))
            }
            [Attribute { key: None, cost: None, .. }] => {
                let core = quote_spanned!(Span::mixed_site()=> instances.#name.core());
                Some(self.unless_ridden(policy, core))
            }
            [only @ Attribute { cost: None, .. }] => {
                let lease = self.lease(0, only);
                held.extend(quote!(let #name = #lease;));
                Some(
                    self.unless_ridden(
                        policy,
                        if is_owned { quote!(#name) } else { quote!(&*#name) },
                    ),
                )
            }
            ref limits => {
                let charges = self.charges(limits);
                held.extend(quote!(let #name = #charges;));
                Some(if is_owned { quote!(#name) } else { quote!(&#name) })
            }
        }
    }

    /// Under a block, a call leaves an instance to a caller that holds it.
    fn unless_ridden(&self, policy: Policy, instance: TokenStream) -> TokenStream {
        match (&self.attributes.block, policy) {
            (None, _) | (_, Policy::Fallback) => instance,
            (Some(block), Policy::Retry) if block.has_retry => {
                quote_spanned!(Span::mixed_site()=> holds.retry(#instance))
            }
            _ => quote_spanned!(Span::mixed_site()=> holds.policy(#instance)),
        }
    }

    fn charges(&self, limits: &[&Attribute]) -> TokenStream {
        let private = self.private();
        let charges = limits.iter().enumerate().map(|(position, limit)| {
            let cost = limit.cost.as_ref().map_or_else(
                || quote!(1),
                |cost| {
                    let (here, private) = (self.around(cost), self.private_at(self.around(cost)));
                    let turns = self
                        .over_inputs(cost, &quote_spanned!(here=> #private::Cost::turns(#cost)));
                    if self.is_needed_early(cost) { self.early(&turns) } else { turns }
                },
            );
            let lease = self.lease(position, limit);
            quote!((#lease, #cost))
        });
        let charges = quote!(#private::Charges::new([#(#charges),*]));
        // No caller has paid a method's own `cost`.
        let has_own_cost = limits.iter().any(|limit| limit.cost.is_some() && !limit.is_inherited());
        if self.attributes.block.is_none() || has_own_cost {
            return charges;
        }
        quote_spanned!(Span::mixed_site()=> holds.charges(#charges))
    }

    fn lease(&self, position: usize, attribute: &Attribute) -> TokenStream {
        let name = format_ident!("{}", attribute.policy.name(), span = Span::mixed_site());
        let Some(key) = &attribute.key else {
            return quote_spanned!(Span::mixed_site()=> instances.#name.lease_whole(#position));
        };
        let lease = quote_spanned!(self.around(key)=> lease(#position, &(#key)));
        let lease =
            self.over_inputs(key, &quote_spanned!(Span::mixed_site()=> instances.#name.#lease));
        if !self.is_needed_early(key) {
            return lease;
        }
        let instances = declaration::instances();
        self.early(&quote!({ #instances #lease }))
    }

    /// `code`, which has the user's `expr` in it, in a block where that sees the arguments.
    fn over_inputs(&self, expr: &Expr, code: &TokenStream) -> TokenStream {
        let bindings = self.borrow_bindings_for(expr);
        quote_spanned!(Span::mixed_site()=> { #bindings let value = #code; value })
    }
}

fn pairs(policies: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    policies
        .into_iter()
        .reduce(|outer, inner| quote!((#outer, #inner)))
        .unwrap_or_else(|| quote!(()))
}
