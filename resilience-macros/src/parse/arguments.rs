//! The attributes that `gather` has put together: `policy(arguments) policy(arguments) …`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use resilience_grammar::{Parameter, Policy, Role, Shape};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Error, Expr, LitBool, Result, Token, parenthesized, token};

use super::unknown;
use super::value::{self, Value};
use crate::model::Literal;

/// An attribute, with arguments that it has and that have the right shape.
pub struct Written {
    pub policy: Policy,
    pub span: Span,
    pub arguments: Vec<Argument>,
}

pub struct Argument {
    pub parameter: &'static Parameter,
    /// The span of its name.
    pub span: Span,
    pub value: Value,
}

impl Written {
    pub fn get(&self, parameter: &Parameter) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.parameter.name == parameter.name)
    }

    pub fn with_role(&self, role: Role) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.parameter.role == role)
    }
}

impl Argument {
    /// Its value, if that is code.
    pub fn expr(&self) -> Option<Expr> {
        match &self.value {
            Value::Expr(expr) => Some(expr.clone()),
            _ => None,
        }
    }
}

pub fn of_each_attribute(tokens: TokenStream) -> Result<Vec<Written>> {
    let all = |input: ParseStream| {
        let mut attributes = Vec::new();
        while !input.is_empty() {
            attributes.push(attribute(input)?);
        }
        Ok(attributes)
    };
    all.parse2(tokens)
}

fn attribute(input: ParseStream) -> Result<Written> {
    let name: Ident = input.parse()?;
    let policy = Policy::named(&name.to_string());
    let policy = policy.ok_or_else(|| Error::new(name.span(), "not a resilience attribute"))?;
    let mut attribute = Written { policy, span: name.span(), arguments: Vec::new() };

    let content;
    parenthesized!(content in input);
    while !content.is_empty() {
        let argument = argument(&content, policy)?;
        let name = argument.parameter.name;
        if attribute.get(argument.parameter).is_some() {
            return Err(Error::new(argument.span, format!("`{name}` is written twice; keep one")));
        }
        attribute.arguments.push(argument);
        if !content.is_empty() && content.parse::<Token![,]>().is_err() {
            return Err(content.error("expected a comma between arguments"));
        }
    }
    Ok(attribute)
}

fn argument(input: ParseStream, policy: Policy) -> Result<Argument> {
    let ahead = input.fork();
    let name = Ident::parse_any(&ahead).ok().filter(|_| !ahead.peek(Token![::]));
    let parameter = name.as_ref().and_then(|name| policy.parameter(&name.unraw().to_string()));
    match (name, parameter) {
        (Some(name), Some(parameter)) => {
            Ident::parse_any(input)?;
            Ok(Argument { parameter, span: name.span(), value: value_of(input, &name, parameter)? })
        }
        (Some(name), None) if ahead.peek(Token![=]) => Err(unknown::argument(policy, &name)),
        (name, _) => positional(input, policy, name.as_ref()),
    }
}

/// Only `#[timeout("2s")]` has a value without a name.
fn positional(input: ParseStream, policy: Policy, word: Option<&Ident>) -> Result<Argument> {
    if let (Policy::Timeout, Some(parameter)) = (policy, policy.required()) {
        let expr: Expr = input.parse()?;
        return Ok(Argument { parameter, span: expr.span(), value: value::of(parameter, expr)? });
    }
    if let Some(word) = word {
        return Err(unknown::bare_word(policy, word));
    }
    let expr: Expr = input.parse()?;
    let likely = match (policy, &expr) {
        (Policy::Fallback, Expr::Path(_)) => "fn",
        (Policy::Fallback, _) => "value",
        (_, Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. })) => "name",
        _ => policy.required().unwrap_or(&policy.parameters()[1]).name,
    };
    let message = format!("arguments have names, as in `{likely} = {}`", expr.to_token_stream());
    Err(Error::new_spanned(expr, message))
}

fn value_of(input: ParseStream, name: &Ident, parameter: &'static Parameter) -> Result<Value> {
    let misuse = |problem: &str| {
        Error::new(name.span(), format!("`{name}` {problem}; write `{}`", parameter.usage()))
    };
    let at_end = || input.is_empty() || input.peek(Token![,]);
    match parameter.shape {
        Shape::Flag | Shape::Switch if input.peek(Token![=]) || input.peek(token::Paren) => {
            Err(misuse("takes no value"))
        }
        Shape::Flag => Ok(Value::Flag),
        Shape::Choice if at_end() => Ok(Value::Flag),
        Shape::Choice => match input.parse::<Token![=]>().and_then(|_| input.parse::<LitBool>()) {
            Ok(choice) => Ok(if choice.value { Value::Flag } else { Value::Declined }),
            Err(_) => Err(misuse("takes no value but `false`")),
        },
        Shape::Switch => {
            let on = syn::parse_quote_spanned!(name.span()=> true);
            Ok(Value::Setting(on, Some(Literal::On)))
        }
        Shape::List if input.peek(token::Paren) => {
            let names;
            parenthesized!(names in input);
            let names = names.parse_terminated(Ident::parse_any, Token![,])?;
            Ok(Value::List(names.into_iter().collect()))
        }
        Shape::List => Err(misuse("takes a list of arguments")),
        _ if input.parse::<Token![=]>().is_err() || at_end() => Err(misuse("needs a value")),
        _ => value::of(
            parameter,
            Expr::parse(input).map_err(|_| misuse("has a value that is not an expression"))?,
        ),
    }
}
