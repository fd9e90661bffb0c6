//! The annotated function and its parameters.

use proc_macro2::{Ident, Span};
use syn::{Block, Expr, GenericArgument, ItemFn, Lifetime, Pat, PathArguments, Stmt, Type};

use crate::tokens::{bare_type, mentions};

pub struct Function {
    pub item: ItemFn,
    /// The `Result` type, which `#[async_trait]` will have wrapped in a future.
    pub output: Type,
    /// In the order of the signature, `self` included.
    pub inputs: Vec<Input>,
    pub is_blocking: bool,
}

impl Function {
    pub fn receiver(&self) -> Option<&Input> {
        self.inputs.first().filter(|input| input.is_receiver())
    }

    pub fn arguments(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| !input.is_receiver())
    }

    /// The `T` of its `Result`, where that is written out.
    pub fn value(&self) -> Option<&Type> {
        let Type::Path(result) = bare_type(&self.output) else { return None };
        let last = result.path.segments.last()?;
        let PathArguments::AngleBracketed(types) = &last.arguments else { return None };
        match types.args.first()? {
            GenericArgument::Type(value) if last.ident.to_string().ends_with("Result") => {
                Some(value)
            }
            _ => None,
        }
    }

    /// What is guarded.
    pub fn body(&mut self) -> &mut Block {
        if self.is_blocking {
            return &mut self.item.block;
        }
        async_body(&mut self.item).expect("the parser has found it")
    }
}

/// The body of an `async fn`, or else the block in a lone `Box::pin(async move { … })`, which is what
/// `#[async_trait]` leaves. A statement before that could give an argument's name to something else,
/// and so change a key.
pub fn async_body(item: &mut ItemFn) -> Option<&mut Block> {
    if item.sig.asyncness.is_some() {
        return Some(&mut item.block);
    }
    let [Stmt::Expr(Expr::Call(call), None)] = &mut item.block.stmts[..] else { return None };
    let Expr::Path(callee) = &*call.func else { return None };
    match call.args.first_mut()? {
        Expr::Async(body) if callee.path.segments.last()?.ident == "pin" => Some(&mut body.block),
        _ => None,
    }
}

/// One parameter of the function.
pub struct Input {
    /// Its position. Names can repeat in a function that `macro_rules!` made.
    pub index: usize,
    pub attributes: Vec<syn::Attribute>,
    /// The variable that holds the whole value: the written one, `self`, or one made up for a pattern
    /// or a `_name`.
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
