//! The rules that span several arguments, several attributes, or an attribute and its function.

mod reuse;
mod stale;

use proc_macro2::{Span, TokenTree};
use resilience_grammar::Policy;
use syn::{Error, Expr, Result};

use crate::model::{Attribute, Attributes, Function};
use crate::tokens::flatten;

pub fn validate(attributes: &Attributes, function: &Function) -> Result<()> {
    for attribute in &attributes.0 {
        required_setting(attribute)?;
        constants(attribute, function)?;
    }
    classifiers(attributes)?;
    if let Some(fallback) = attributes.get(Policy::Fallback) {
        forms(fallback)?;
    }
    critical(attributes)?;
    if let Some(fallback) = attributes.get(Policy::Fallback) {
        stale::validate(fallback, attributes, function)?;
    }
    if attributes.has(Policy::Retry) {
        reuse::returned_borrow(function)?;
    }
    reuse::self_in_rules(attributes, function)
}

fn reject(span: Span, message: impl std::fmt::Display) -> Result<()> {
    Err(Error::new(span, message))
}

/// A named instance may get it from elsewhere, which only the registry can tell.
fn required_setting(attribute: &Attribute) -> Result<()> {
    match attribute.policy.required() {
        Some(required) if !attribute.has(required.name) && !attribute.has("name") => {
            let (policy, setting, usage) =
                (attribute.policy.name(), required.name, required.usage());
            reject(
                attribute.span,
                format!(
                    "`#[{policy}]` needs `{setting}`; write `{usage}`, or the `name` of one that has it"
                ),
            )
        }
        _ => Ok(()),
    }
}

fn constants(attribute: &Attribute, function: &Function) -> Result<()> {
    let name = attribute.expr("name").map(|expr| ("name", expr));
    let settings = attribute.settings().map(|(name, expr, _)| (name, expr));
    for (name, expr) in
        name.into_iter().chain(settings).filter(|(_, expr)| !matches!(expr, Expr::Lit(_)))
    {
        let is_generic = |token: &TokenTree| {
            let generics = &function.item.sig.generics;
            let TokenTree::Ident(word) = token else { return false };
            word == "Self"
                || generics.type_params().any(|parameter| parameter.ident == *word)
                || generics.const_params().any(|parameter| parameter.ident == *word)
        };
        let problem = if flatten(expr).iter().any(is_generic) {
            "cannot depend on `Self` or a generic parameter; name the type, or use a free constant"
        } else if !function.inputs.iter().any(|input| input.is_mentioned_in(expr)) {
            continue;
        } else if name == "name" && attribute.policy.parameter("key").is_some() {
            "is fixed at compile time; for one instance for each value of an argument, write `key = …`"
        } else {
            "is fixed at compile time and cannot depend on an argument; write a literal or a constant"
        };
        return Err(Error::new_spanned(expr, format!("`{name}` {problem}")));
    }
    Ok(())
}

fn classifiers(attributes: &Attributes) -> Result<()> {
    for name in ["ignore", "fail_if"] {
        if let Some(second) = attributes.arguments(name).nth(1) {
            return reject(
                second.span,
                format!("`{name}` applies to the whole function; write it on one attribute only"),
            );
        }
    }
    Ok(())
}

fn forms(fallback: &Attribute) -> Result<()> {
    let is_form = |name| ["fn", "value", "error"].contains(&name);
    let mut forms = fallback.arguments.iter().filter(|argument| is_form(argument.parameter.name));
    match (forms.next(), forms.next()) {
        (Some(first), Some(second)) => {
            let (first, second, span) = (first.parameter.name, second.parameter.name, second.span);
            reject(
                span,
                format!("a fallback has one answer, so `{second}` cannot join `{first}`; keep one"),
            )
        }
        (None, _) if !fallback.has("stale") => reject(
            fallback.span,
            "`#[fallback]` needs something to serve; write `fn = my_fallback`, `value = …`, `error = |_| …` \
             or `stale = \"5m\"`",
        ),
        _ => Ok(()),
    }
}

fn critical(attributes: &Attributes) -> Result<()> {
    if attributes.arguments("critical").next().is_none() {
        return Ok(());
    }
    if let Some(form) = attributes.fakes_success() {
        return reject(
            form.span,
            "this fallback could fake a success under a `critical` breaker; remove it, or fail clearly with \
             `#[fallback(error = |_| …)]`",
        );
    }
    match attributes.runs_twice() {
        Some(retry) => reject(
            retry.span,
            "a retry under a `critical` breaker could do the work twice; remove it, or add `idempotent` if \
             running the body again does no harm",
        ),
        None => Ok(()),
    }
}
