//! The loop over a failover's targets. Each one gets its gates, and then a body.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use resilience_grammar::Policy;

use super::context::{Expansion, at};
use crate::model::Failover;

impl Expansion<'_> {
    /// A statement that binds `outcome` to that of all targets. `lend` comes before each body, and `run`
    /// runs one or, with a hedge, is one.
    pub(super) fn over_targets(
        &self,
        failover: &Failover,
        lend: &TokenStream,
        run: &TokenStream,
    ) -> TokenStream {
        let (private, Failover { over, target, .. }) = (self.private(), failover);
        let (bindings, (leases, gates)) = (self.borrow_bindings_for(over), self.gates());
        let policies = self.policies(self.timeout_for_call().map(|it| quote!(#private::Some(#it))));
        let (plain, rules) = (self.converted_result("plain"), self.rules());
        let rules = quote_spanned!(Span::mixed_site()=> &#rules, witness.describer.pick());
        let attempts = if self.has(Policy::Hedge) {
            quote_spanned! {Span::mixed_site()=>
                while targets.has_next() {
                    let mut race = #private::pin!(#private::Race::new(&instances.hedge, ()));
                    loop {
                        while let #private::Some(#target) = targets.take_for(race.as_mut()) {
                            #leases
                            if race.as_mut().admit(&mut call, #policies, #private::Some(#gates)) {
                                #lend
                                race.as_mut().start(#run);
                            } else {
                                targets.put_back(#target);
                            }
                        }
                        let result = race.as_mut().next_or_due(&mut call).await;
                        if targets.finish_race(race.as_mut(), &mut call, #plain, #rules) {
                            break;
                        }
                    }
                }
            }
        } else {
            quote_spanned! {Span::mixed_site()=>
                while let #private::Some(#target) = targets.take() {
                    #leases
                    call.aim(#policies, #private::Some(#gates));
                    let result = {
                        #lend
                        #run
                    };
                    targets.finish(&mut call, #plain, #rules);
                }
            }
        };
        let whole = if self.has(Policy::CircuitBreaker) {
            quote_spanned!(Span::mixed_site()=> instances.circuit_breaker.gate())
        } else {
            quote!(())
        };
        let mut each = quote_spanned!(at(over)=> ::core::iter::IntoIterator::into_iter(over));
        if failover.is_spread {
            each = quote_spanned!(at(over)=> #private::spread(#each));
        }
        let delay = self.has(Policy::Retry).then(|| {
            if self.function.is_blocking() {
                quote_spanned!(Span::mixed_site()=> call.block_for_delay();)
            } else {
                quote_spanned!(Span::mixed_site()=> call.await_delay().await;)
            }
        });
        quote_spanned! {Span::mixed_site()=>
            let outcome = {
                #delay
                #bindings
                let over = #over;
                let mut targets = #private::Targets::new(&instances.failover, #each);
                #attempts
                let outcome = targets.end(&mut call, &#whole, #rules);
                outcome
            };
        }
    }
}
