//! An annotated `impl` block, and which of its methods its attributes reach.

use proc_macro2::{Ident, Span};
use resilience_grammar::Policy;
use syn::{Block, ReturnType, Signature};

use super::attributes::{Attributes, ImplBlock, Rules};
use super::function::last_async_block;
use crate::returned::{boxed_output, has_impl_trait, is_no_result, last_segment, mentions_future};
use crate::tokens::associated_type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// It has no `self`, or visibly gives no `Result` that the block could guard.
    Outside,
    /// Its return type may be an alias. If that hides no `Result`, the compiler says so.
    Guarded,
    Blocking,
    /// Left out, unless the compiler finds that it returns a future of a `Result`.
    Doubtful,
}

impl Coverage {
    pub fn of(signature: &Signature, body: &mut Block, is_block_blocking: bool) -> Self {
        let (Some(_), ReturnType::Type(_, returned)) = (signature.receiver(), &signature.output)
        else {
            return Self::Outside;
        };
        let unless_no_result =
            |ty, coverage| if is_no_result(ty) { Self::Outside } else { coverage };
        if signature.asyncness.is_some() {
            return unless_no_result(returned, Self::Guarded);
        }
        let is_opaque = has_impl_trait(returned);
        if last_async_block(body).is_some() || is_opaque && mentions_future(returned) {
            return match associated_type(returned, "Output") {
                Some(output) if is_no_result(&output) => Self::Outside,
                None if !is_opaque && boxed_output(returned).is_some_and(is_no_result) => {
                    Self::Doubtful
                }
                _ => Self::Guarded,
            };
        }
        if signature.constness.is_some() || is_no_result(returned) && !mentions_future(returned) {
            Self::Outside
        } else if is_block_blocking && !mentions_future(returned) {
            Self::Blocking
        } else if is_opaque || last_segment(returned).is_some_and(|last| last.ident == "Result") {
            Self::Outside
        } else {
            Self::Doubtful
        }
    }
}

/// What a block hands to each of its methods.
pub struct Inheritance {
    pub attributes: Attributes,
    /// The static that declares them.
    pub declarations: Ident,
    /// The variables in its keys and costs that are an argument of some method.
    pub key_arguments: Vec<Ident>,
}

impl Attributes {
    /// Adds what a method's own attributes do not replace. Errors about that point at `method`.
    pub fn inherit(&mut self, inheritance: Inheritance, coverage: Coverage, method: Span) {
        let Inheritance { attributes: mut block, declarations, key_arguments } = inheritance;
        let has_retry = block.has(Policy::Retry);
        self.block = Some(ImplBlock { declarations, key_arguments, has_retry });
        self.core = self.core.take().or(block.core);
        if coverage == Coverage::Blocking {
            self.blocking = self.blocking.or(Some(method));
        }
        if let (None, Some(mut retry)) = (&self.retry, block.retry) {
            retry.span = method;
            self.retry = Some(retry);
            self.rules.when = block.rules.when.take();
        }

        let mut inherited = Vec::new();
        for (position, mut attribute) in block.written.into_iter().enumerate() {
            if !self.all(attribute.policy).any(|own| own.replaces(&attribute)) {
                (attribute.span, attribute.position_in_block) = (method, Some(position));
                inherited.push(attribute);
            }
        }
        // Whichever attribute the rules stand on, a shared instance must classify all methods alike.
        let classifies = |policy| matches!(policy, Policy::CircuitBreaker | Policy::Retry);
        if self.rules.base.is_none()
            && inherited.iter().any(|attribute| classifies(attribute.policy))
        {
            let Rules { base, ignore, fail_if, retry_after, .. } = &mut self.rules;
            *base = block.rules.base;
            *ignore = ignore.take().or(block.rules.ignore);
            *fail_if = fail_if.take().or(block.rules.fail_if);
            *retry_after = retry_after.take().or(block.rules.retry_after);
        }
        self.written.splice(..0, inherited);
    }
}
