//! The annotated function and its parameters.

use proc_macro2::{Ident, Span};
use syn::{Block, Expr, ExprAsync, ItemFn, Lifetime, Pat, Stmt, Type};

use crate::returned::value_of_result;
use crate::tokens::{is_marked_unused, mentions};

pub struct Function {
    pub item: ItemFn,
    /// The `Result` type, which a plain function wraps in a future.
    pub output: Type,
    /// In the order of the signature, `self` included.
    pub inputs: Vec<Input>,
    /// The other variables that the `async` block of a [`Running::Future`] captures.
    pub locals: Vec<Input>,
    pub running: Running,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Running {
    /// An `async fn`, also as `#[async_trait]` leaves it. Its body takes every argument.
    Async,
    Blocking,
    /// A plain function that ends in an `async` block, which takes only what it uses.
    Future,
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
        value_of_result(&self.output)
    }

    pub fn is_blocking(&self) -> bool {
        self.running == Running::Blocking
    }

    pub fn returns_future(&self) -> bool {
        self.running == Running::Future
    }

    /// What is guarded.
    pub fn body(&mut self) -> &mut Block {
        if self.is_blocking() || self.item.sig.asyncness.is_some() {
            return &mut self.item.block;
        }
        let body = last_async_block(&mut self.item.block).expect("the parser has found it");
        // It now has variables of ours to take along.
        body.capture.get_or_insert_default();
        &mut body.block
    }
}

/// The `async` block that a body ends in, bare or inside what leaves its output as it is.
pub fn last_async_block(body: &mut Block) -> Option<&mut ExprAsync> {
    const BOXES: [&str; 2] = ["Box", "Pin"];
    const METHODS: [&str; 4] = ["boxed", "boxed_local", "instrument", "in_current_span"];
    fn inside(expr: &mut Expr) -> Option<&mut ExprAsync> {
        let is_box = |callee: &Expr| {
            let Expr::Path(callee) = callee else { return false };
            let owner = callee.path.segments.iter().rev().nth(1);
            owner.is_some_and(|owner| BOXES.iter().any(|name| owner.ident == name))
        };
        match expr {
            Expr::Async(block) => Some(block),
            Expr::Call(call) if is_box(&call.func) => inside(call.args.first_mut()?),
            Expr::MethodCall(call) if METHODS.iter().any(|name| call.method == name) => {
                inside(&mut call.receiver)
            }
            Expr::Cast(cast) => inside(&mut cast.expr),
            Expr::Group(group) => inside(&mut group.expr),
            Expr::Paren(paren) => inside(&mut paren.expr),
            _ => None,
        }
    }
    let Stmt::Expr(last, None) = body.stmts.last_mut()? else { return None };
    inside(last)
}

/// One parameter of the function, or a local that stands in for one.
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
    pub reach: Reach,
    /// Where to report its type.
    pub span: Span,
}

/// What becomes of a variable on its way to the guarded body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The body gets the argument as the caller gave it.
    Body,
    /// The body gets it, but the statements before may have changed it.
    Changed,
    /// The body does not get it.
    Aside,
    /// The same, and a statement gives its name to something else.
    Shadowed,
    /// No argument, but a variable that the body captures.
    Local,
}

#[derive(Clone)]
pub enum Passing {
    Owned,
    Shared,
    Mutable(Option<Lifetime>),
}

impl Input {
    pub fn is_receiver(&self) -> bool {
        self.name == "self"
    }

    pub fn is_captured(&self) -> bool {
        !matches!(self.reach, Reach::Aside | Reach::Shadowed)
    }

    /// Whether the signature gets a variable of ours in place of the written ones.
    pub fn is_bound_anew(&self) -> bool {
        self.pattern.is_some() || is_marked_unused(&self.name)
    }

    pub fn is_mentioned_in(&self, expr: &Expr) -> bool {
        self.bindings.iter().any(|binding| mentions(expr, binding))
    }
}
