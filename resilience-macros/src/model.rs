//! An annotated function, as parsed.

use std::time::Duration;

use proc_macro2::{Ident, Span};
use resilience_grammar::{Parameter, Policy};
use syn::{Block, Expr, ItemFn, Lifetime, LitStr, Pat, Type};

use crate::tokens::{bare_expr, mentions};

/// A function's attributes in written order: at least one, and at most one of each policy.
pub struct Attributes(pub Vec<Attribute>);

pub struct Attribute {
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

pub enum Value {
    Flag,
    Expr(Expr),
    List(Vec<Ident>),
    /// A setting as written, and its value if it is a literal.
    Setting(Expr, Option<Literal>),
}

#[derive(Clone, Copy)]
pub enum Literal {
    Number(u64),
    Duration(Duration),
    Off,
}

impl Attributes {
    pub fn get(&self, policy: Policy) -> Option<&Attribute> {
        self.0.iter().find(|attribute| attribute.policy == policy)
    }

    pub fn has(&self, policy: Policy) -> bool {
        self.get(policy).is_some()
    }

    /// Whether any policy can make a call `Unavailable`.
    pub fn can_refuse(&self) -> bool {
        self.0.iter().any(|attribute| attribute.policy.is_gate())
    }

    /// Each use of an argument, on whichever attribute.
    pub fn arguments<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Argument> {
        self.0.iter().filter_map(move |attribute| attribute.get(name))
    }

    /// The value of an argument that is written once for the whole function.
    pub fn expr(&self, name: &str) -> Option<&Expr> {
        self.0.iter().find_map(|attribute| attribute.expr(name))
    }

    /// The argument by which the fallback can answer with a success.
    pub fn fakes_success(&self) -> Option<&Argument> {
        let fallback = self.get(Policy::Fallback)?;
        ["fn", "value", "stale"].into_iter().find_map(|form| fallback.get(form))
    }

    /// The retry, if nothing says that running the body twice is harmless.
    pub fn runs_twice(&self) -> Option<&Attribute> {
        self.get(Policy::Retry).filter(|retry| !retry.has("idempotent"))
    }
}

impl Attribute {
    pub fn get(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.parameter.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn expr(&self, name: &str) -> Option<&Expr> {
        match &self.get(name)?.value {
            Value::Expr(expr) => Some(expr),
            _ => None,
        }
    }

    pub fn skipped(&self) -> &[Ident] {
        match self.get("skip").map(|skip| &skip.value) {
            Some(Value::List(names)) => names,
            _ => &[],
        }
    }

    pub fn skips(&self, input: &Input) -> bool {
        input.bindings.iter().any(|name| self.skipped().contains(name))
    }

    pub fn literal_name(&self) -> Option<&LitStr> {
        match bare_expr(self.expr("name")?) {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(name), .. }) => Some(name),
            _ => None,
        }
    }

    /// Its settings, in the order of the grammar.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, &Expr, Option<Literal>)> {
        self.policy.parameters().iter().filter_map(|parameter| {
            match &self.get(parameter.name)?.value {
                Value::Setting(expr, literal) => Some((parameter.name, expr, *literal)),
                _ => None,
            }
        })
    }
}

pub struct Function {
    pub item: ItemFn,
    /// The `Result` type, which `#[async_trait]` will have wrapped in a future.
    pub output: Type,
    /// In the order of the signature, `self` included.
    pub inputs: Vec<Input>,
}

impl Function {
    pub fn receiver(&self) -> Option<&Input> {
        self.inputs.first().filter(|input| input.is_receiver())
    }

    pub fn arguments(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| !input.is_receiver())
    }

    /// The asynchronous body.
    pub fn body(&mut self) -> &mut Block {
        if self.item.sig.asyncness.is_some() {
            return &mut self.item.block;
        }
        crate::parse::boxed_body(&mut self.item.block).expect("the parser has found it")
    }
}

/// One parameter of the function.
pub struct Input {
    /// Its position. Names can repeat in a function that `macro_rules!` made.
    pub index: usize,
    pub attributes: Vec<syn::Attribute>,
    /// The variable that holds the whole value: the written one, `self`, or one made up for a pattern.
    pub name: Ident,
    pub mutability: Option<syn::Token![mut]>,
    /// The pattern, if it is more than a variable.
    pub pattern: Option<Pat>,
    /// The variables that the body sees.
    pub bindings: Vec<Ident>,
    pub passing: Passing,
    /// Where to report its type.
    pub span: Span,
}

pub enum Passing {
    Owned,
    Shared,
    Mutable(Option<Lifetime>),
}

impl Input {
    pub fn is_receiver(&self) -> bool {
        self.name == "self"
    }

    pub fn is_mentioned_in(&self, expr: &Expr) -> bool {
        self.bindings.iter().any(|binding| mentions(expr, binding))
    }
}
