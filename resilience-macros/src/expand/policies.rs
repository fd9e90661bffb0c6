//! The policies that the call is made with.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use resilience_grammar::Policy;
use syn::Expr;

use super::context::Expansion;
use super::declaration;
use crate::model::{Attribute, ImplBlock};
use crate::tokens::borrow_parts;

impl Expansion<'_> {
    /// Takes hold of each key's state, and makes `call`. With a hedge it also makes the closure `gates`.
    pub(super) fn call(&self) -> TokenStream {
        let private = self.private();
        if self.has(Policy::Failover) {
            // Each target brings its own gates and computed timeout.
            let policies = self.policies(self.timeout_for_call().map(|_| quote!(#private::None)));
            return quote_spanned! {Span::mixed_site()=>
                let mut call = #private::Call::new(#policies, #private::None);
            };
        }
        let (mut leases, mut gates) = self.gates();
        if self.shares_leases() {
            leases.extend(quote_spanned!(Span::mixed_site()=> let gates = || #gates;));
            gates = quote_spanned!(Span::mixed_site()=> gates());
        }
        let timeout = self.timeout_for_call().map(|timeout| {
            leases.extend(quote_spanned!(Span::mixed_site()=> let timeout = #timeout;));
            let borrow = (!self.attributes.is_streaming()).then(|| quote!(&));
            quote_spanned!(Span::mixed_site()=> #borrow timeout)
        });
        let policies = self.policies(timeout);
        quote_spanned! {Span::mixed_site()=>
            #leases
            let mut call = #private::Call::new(#policies, #gates);
        }
    }

    /// The policies that act in a call and are no gates. `computed_timeout` takes the place of the timeout's shared state.
    pub(super) fn policies(&self, mut computed_timeout: Option<TokenStream>) -> TokenStream {
        let (private, attributes) = (self.private(), self.attributes);
        // A fallback that only words an error need not know what goes on in the body.
        let listens = attributes.fakes_success().is_some() || attributes.settles().next().is_some();
        let marks = [
            attributes.idempotent.map(|_| quote!(#private::Idempotent)),
            listens.then(|| quote!(#private::Listens)),
            attributes.is_streaming().then(|| quote!(#private::Streaming)),
        ];
        // A fallback acts only after the call.
        let takes_part = |&it: &Policy| self.has(it) && !it.is_gate() && it != Policy::Fallback;
        let policies = (Policy::ALL.into_iter().filter(takes_part)).map(|policy| {
            let computed = computed_timeout.take_if(|_| policy == Policy::Timeout);
            computed.unwrap_or_else(|| self.state(policy))
        });
        pairs(policies.chain(marks.into_iter().flatten()))
    }

    /// The statements that take hold of each key's state, and an expression that then gives the gates.
    pub(super) fn gates(&self) -> (TokenStream, TokenStream) {
        let mut leases = TokenStream::new();
        // In one order, so that functions with the same policies share the driver's code.
        let gates: Vec<_> = (Policy::ALL.into_iter().filter(|policy| policy.is_gate()))
            .filter_map(|policy| self.gate(policy, &mut leases))
            .chain(self.block_retry())
            .collect();
        (leases, pairs(gates))
    }

    /// Whether several attempts run side by side under the same keys.
    fn shares_leases(&self) -> bool {
        self.has(Policy::Hedge) && !self.has(Policy::Failover)
    }

    /// Whether `expr` must be computed before a returned future is made. There is no target at that time.
    fn is_computed_early(&self, expr: &Expr) -> bool {
        self.is_needed_early(expr) && !self.has(Policy::Failover)
    }

    /// The state of a policy without keys. A stream takes the call with it, so that can borrow nothing.
    fn state(&self, policy: Policy) -> TokenStream {
        let name = format_ident!("{}", policy.name(), span = Span::mixed_site());
        if self.attributes.is_streaming() {
            quote_spanned!(Span::mixed_site()=> instances.#name.shared())
        } else {
            quote_spanned!(Span::mixed_site()=> &*instances.#name)
        }
    }

    /// The timeout of this call alone, if it computes a setting.
    pub(super) fn timeout_for_call(&self) -> Option<TokenStream> {
        let timeout = self.attributes.get(Policy::Timeout)?;
        timeout.computed().next()?;
        let private = self.private();
        let [after, total] = ["after", "total"].map(|name| {
            let setting = timeout.computed().find(|setting| setting.parameter.name == name);
            setting.map_or_else(
                || quote!(#private::Duration::ZERO),
                |setting| self.converted(&setting.expr, &quote!(AsDuration::duration)),
            )
        });
        Some(quote_spanned!(Span::mixed_site()=> instances.timeout.for_call(#after, #total)))
    }

    /// An expression that gives the policy's gate, if the function has it. What that needs goes into `leases`.
    fn gate(&self, policy: Policy, leases: &mut TokenStream) -> Option<TokenStream> {
        let private = self.private();
        let name = format_ident!("{}", policy.name(), span = Span::mixed_site());
        // A hedge makes gates for each of its attempts.
        let lease_here = if self.shares_leases() { quote!(#name.clone()) } else { quote!(#name) };
        let gate = match self.attributes.all(policy).collect::<Vec<_>>()[..] {
            [] => return None,
            [Attribute { key: None, cost: None, settle: None, .. }]
                if !self.attributes.is_streaming() =>
            {
                quote_spanned!(Span::mixed_site()=> instances.#name.gate())
            }
            [only @ Attribute { cost: None, settle: None, .. }] => {
                let lease = self.lease(0, only);
                leases.extend(quote!(let #name = #lease;));
                quote!(#private::gate(#lease_here))
            }
            ref limits => {
                let costs = self.costs(limits);
                leases.extend(quote!(let #name = #costs;));
                let each = self.under_block(quote_spanned!(Span::mixed_site()=> gate));
                let each = (self.attributes.block.as_ref())
                    .map(|_| quote_spanned!(Span::mixed_site()=> .map(|gate| #each)));
                if self.attributes.settles().next().is_none() {
                    return Some(quote!(#private::rate_limits(#lease_here) #each));
                }
                let settles = limits.iter().map(|limit| limit.settle.is_some());
                return Some(quote!(#private::settling(#lease_here, [#(#settles),*]) #each));
            }
        };
        let rank = self.attributes.get(policy).and_then(|attribute| self.rank(attribute, leases));
        Some(self.under_block(quote!(#gate #rank)))
    }

    /// The method call that gives a gate its `priority` and `fair`, if the attribute has either. They are
    /// computed once for a call, in `leases`.
    fn rank(&self, attribute: &Attribute, leases: &mut TokenStream) -> Option<TokenStream> {
        attribute.priority.as_ref().or(attribute.fair.as_ref())?;
        let private = self.private();
        let priority = attribute.priority.as_ref().map_or_else(
            || quote!(#private::None),
            |priority| {
                let (here, private) =
                    (self.around(priority), self.private_at(self.around(priority)));
                let value = quote_spanned!(here=> #private::AsPriority::priority(&(#priority)));
                self.of_inputs(priority, &quote!(#private::Some(#value)))
            },
        );
        let tenant = attribute.fair.as_ref().map_or_else(
            || quote!(#private::Tenant::NONE),
            |fair| {
                let (here, private) = (self.around(fair), self.private_at(self.around(fair)));
                let parts = borrow_parts(fair, here);
                self.of_inputs(fair, &quote_spanned!(here=> #private::AsTenant::tenant(&(#parts))))
            },
        );
        leases.extend(quote_spanned!(Span::mixed_site()=> let rank = (#priority, #tenant);));
        Some(quote_spanned!(Span::mixed_site()=> .ranked(rank.0, rank.1)))
    }

    fn under_block(&self, gate: TokenStream) -> TokenStream {
        let Some(ImplBlock { declarations, .. }) = &self.attributes.block else { return gate };
        let private = self.private();
        quote!(#private::Reentrant::under(&#declarations, #gate))
    }

    fn block_retry(&self) -> Option<TokenStream> {
        self.attributes.block.as_ref().filter(|block| block.has_retry)?;
        let private = self.private();
        let is_inherited = self.attributes.get(Policy::Retry).is_some_and(Attribute::is_inherited);
        Some(self.under_block(quote!(#private::BlockRetry { is_inherited: #is_inherited })))
    }

    /// An array with each rate limit's state and cost.
    fn costs(&self, limits: &[&Attribute]) -> TokenStream {
        let costs = limits.iter().enumerate().map(|(position, limit)| {
            let cost = (limit.cost.as_ref())
                .map_or_else(|| quote!(1), |cost| self.converted(cost, &quote!(Cost::turns)));
            let lease = self.lease(position, limit);
            quote!((#lease, #cost))
        });
        quote!([#(#costs),*])
    }

    /// The state of the attribute's key, with the `rate` or `max` that this call computes for it.
    fn lease(&self, position: usize, attribute: &Attribute) -> TokenStream {
        let (private, lease) = (self.private(), self.plain_lease(position, attribute));
        let Some(limit) = attribute.computed().next() else { return lease };
        let limit = self.converted(&limit.expr, &quote!(Count::count));
        quote!(#private::limited(#lease, #limit))
    }

    fn plain_lease(&self, position: usize, attribute: &Attribute) -> TokenStream {
        let name = format_ident!("{}", attribute.policy.name(), span = Span::mixed_site());
        let Some(key) = &attribute.key else {
            return quote_spanned!(Span::mixed_site()=> instances.#name.lease_whole(#position));
        };
        let parts = borrow_parts(key, self.around(key));
        let lease = quote_spanned!(self.around(key)=> lease(#position, &(#parts)));
        let lease =
            self.over_inputs(key, &quote_spanned!(Span::mixed_site()=> instances.#name.#lease));
        if !self.is_computed_early(key) {
            return lease;
        }
        let instances = declaration::instances();
        self.early(&quote!({ #instances #lease }))
    }

    /// What a function of the core makes of the user's `expr`. A wrong type is reported there.
    fn converted(&self, expr: &Expr, function: &TokenStream) -> TokenStream {
        let (here, private) = (self.around(expr), self.private_at(self.around(expr)));
        let function = function.clone().into_iter().map(|mut token| {
            token.set_span(here);
            token
        });
        self.of_inputs(expr, &quote_spanned!(here=> #private::#(#function)*(#expr)))
    }

    /// The value of `code`, which has the user's `expr` in it, computed while the arguments are at hand.
    fn of_inputs(&self, expr: &Expr, code: &TokenStream) -> TokenStream {
        let value = self.over_inputs(expr, code);
        if self.is_computed_early(expr) { self.early(&value) } else { value }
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
