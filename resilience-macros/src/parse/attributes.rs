//! Puts each argument of the gathered attributes in its place in the model.

use proc_macro2::TokenStream;
use resilience_grammar::{Policy, Role};
use syn::Result;

use super::arguments::{self, Argument, Written};
use super::value::Value;
use super::{failover, fallback};
use crate::error::reject;
use crate::model::{Attribute, Attributes, Retry, Setting};

pub fn attributes(tokens: TokenStream) -> Result<Attributes> {
    let mut attributes = Attributes::default();
    for written in arguments::of_each_attribute(tokens)? {
        add(&mut attributes, &written)?;
    }
    Ok(attributes)
}

fn add(all: &mut Attributes, written: &Written) -> Result<()> {
    let Written { policy, span, ref arguments } = *written;
    if all.has(policy) && policy != Policy::RateLimit {
        let message = format!(
            "`#[{}]` is on this function twice; keep one, or move one to a function that calls this",
            policy.name()
        );
        return reject(span, message);
    }
    let mut attribute = Attribute {
        policy,
        span,
        name: None,
        key: None,
        cost: None,
        settle: None,
        priority: None,
        fair: None,
        critical: None,
        settings: settings(written),
        position_in_block: None,
    };
    for argument in arguments {
        match argument.parameter.role {
            Role::Name => attribute.name = argument.expr(),
            Role::Key => attribute.key = argument.expr(),
            Role::Critical => attribute.critical = Some(argument.span),
            Role::Cost => attribute.cost = argument.expr(),
            Role::Settle => attribute.settle = argument.expr(),
            Role::Priority => attribute.priority = argument.expr(),
            Role::Fair => attribute.fair = argument.expr(),
            Role::Idempotent => all.idempotent = Some(argument.span),
            Role::Blocking => all.blocking = all.blocking.or(Some(argument.span)),
            Role::Stream => {
                let is_on = matches!(argument.value, Value::Flag);
                if all.stream.is_some_and(|(_, was_on)| was_on != is_on) {
                    return reject(
                        argument.span,
                        "`stream` and `stream = false` contradict; keep one",
                    );
                }
                all.stream = Some((argument.span, is_on));
            }
            Role::Crate => all.core = all.core.take().or_else(|| argument.expr()),
            Role::Rules => set_once(&mut all.rules.base, argument)?,
            Role::Ignore => set_once(&mut all.rules.ignore, argument)?,
            Role::FailIf => set_once(&mut all.rules.fail_if, argument)?,
            Role::When => set_once(&mut all.rules.when, argument)?,
            Role::RetryAfter => set_once(&mut all.rules.retry_after, argument)?,
            // `settings`, `fallback::read` and `failover::read` take these.
            Role::Setting
            | Role::RequiredSetting
            | Role::Waiver
            | Role::StreamLimit
            | Role::Function
            | Role::Value
            | Role::Error
            | Role::OnlyUnavailable
            | Role::Stale
            | Role::Capacity
            | Role::Skip
            | Role::Scope
            | Role::Over
            | Role::Target
            | Role::Spread => {}
        }
    }
    match policy {
        Policy::Fallback => all.fallback = Some(fallback::read(written)?),
        Policy::Failover => all.failover = Some(failover::read(written)?),
        Policy::Retry => {
            let first_argument = arguments.first().map(|argument| argument.span);
            all.retry = Some(Retry { span, first_argument });
        }
        Policy::RateLimit if attribute.settle.is_none() => {
            if let Some(rules) = written.with_role(Role::Rules) {
                return reject(
                    rules.span,
                    "a rate limit uses `rules` only to `settle` a cost; write them on the function's \
                     `#[circuit_breaker]` or `#[retry]`",
                );
            }
        }
        Policy::Hedge if written.with_role(Role::Idempotent).is_none() => {
            return reject(
                span,
                "a hedge runs the body twice at once; write `#[hedge(idempotent)]` if that does no harm",
            );
        }
        _ => {}
    }
    all.written.push(attribute);
    Ok(())
}

fn settings(written: &Written) -> Vec<Setting> {
    let setting = |parameter| match &written.get(parameter)?.value {
        Value::Setting(expr, literal) => {
            Some(Setting { parameter, expr: expr.clone(), literal: *literal, is_computed: false })
        }
        _ => None,
    };
    written.policy.parameters().iter().filter_map(setting).collect()
}

fn set_once(rule: &mut Option<syn::Expr>, argument: &Argument) -> Result<()> {
    if rule.is_some() {
        let name = argument.parameter.name;
        let message =
            format!("`{name}` applies to the whole function; write it on one attribute only");
        return reject(argument.span, message);
    }
    *rule = argument.expr();
    Ok(())
}
