//! Which variables the `async` block at the end of a plain function takes with it.

use proc_macro2::{Ident, TokenTree};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Item, ItemFn, Local, Pat, Result, Stmt};

use crate::error::reject;
use crate::model::{Input, Passing, Reach, last_async_block};
use crate::tokens::{bare_expr, flatten, is_marked_unused, mentions, variables};

/// Says how far each argument gets, and gives the other variables that the block captures.
pub(super) fn trace(item: &mut ItemFn, arguments: &mut [Input]) -> Result<Vec<Input>> {
    let mut opening = item.block.stmts.clone();
    opening.pop();
    no_early_future(&mut opening)?;
    let block = &mut last_async_block(&mut item.block).expect("the parser has found it").block;

    let mut locals: Vec<Input> = Vec::new();
    let mut declare = |local: Input| {
        locals.retain(|earlier| earlier.name != local.name);
        locals.push(local);
    };
    for argument in arguments.iter().filter(|argument| argument.is_bound_anew()) {
        match &argument.pattern {
            Some(pattern) => locals_in(pattern, &argument.attributes).for_each(&mut declare),
            None => declare(Input {
                passing: argument.passing.clone(),
                ..local(argument.bindings[0].clone(), argument.mutability, &argument.attributes)
            }),
        }
    }
    for statement in &opening {
        let Stmt::Local(Local { pat, attrs, init, .. }) = statement else { continue };
        let is_lent_mutably = matches!(pat, Pat::Ident(_))
            && init.as_ref().is_some_and(
                |init| matches!(bare_expr(&init.expr), Expr::Reference(lent) if lent.mutability.is_some()),
            );
        let passing = if is_lent_mutably { Passing::Mutable(None) } else { Passing::Owned };
        locals_in(pat, attrs)
            .for_each(|local| declare(Input { passing: passing.clone(), ..local }));
    }

    for argument in arguments.iter_mut() {
        let name = &argument.name;
        let may_change =
            argument.mutability.is_some() || matches!(argument.passing, Passing::Mutable(_));
        argument.reach = if argument.is_bound_anew() {
            Reach::Aside
        } else if locals.iter().any(|local| local.name == *name) {
            Reach::Shadowed
        } else if !uses(block, name) {
            Reach::Aside
        } else if may_change && opening.iter().any(|statement| mentions(statement, name)) {
            Reach::Changed
        } else {
            Reach::Body
        };
    }
    locals.retain(|local| uses(block, &local.name));
    for (index, local) in (arguments.len()..).zip(&mut locals) {
        local.index = index;
    }
    Ok(locals)
}

fn locals_in<'a>(
    pattern: &Pat,
    attributes: &'a [syn::Attribute],
) -> impl Iterator<Item = Input> + 'a {
    (variables(pattern).into_iter())
        // As the `None` of a `let … else`.
        .filter(|(name, _)| {
            is_marked_unused(name) || !name.to_string().starts_with(char::is_uppercase)
        })
        .map(move |(name, mutability)| local(name, mutability, attributes))
}

fn local(
    name: Ident,
    mutability: Option<syn::Token![mut]>,
    attributes: &[syn::Attribute],
) -> Input {
    let cfgs = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    Input {
        index: 0,
        attributes: cfgs.cloned().collect(),
        bindings: vec![name.clone()],
        span: name.span(),
        name,
        mutability,
        pattern: None,
        passing: Passing::Owned,
        reach: Reach::Local,
    }
}

/// An early `return` of a ready answer is fine, but one of other work would escape the policies.
fn no_early_future(opening: &mut [Stmt]) -> Result<()> {
    struct Find(Option<proc_macro2::Span>);
    impl VisitMut for Find {
        fn visit_item_mut(&mut self, _: &mut Item) {}

        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            match expr {
                Expr::Closure(_) | Expr::Async(_) => {}
                Expr::Return(early) if !is_ready_answer(early) => {
                    self.0.get_or_insert(early.return_token.span);
                }
                _ => visit_mut::visit_expr_mut(self, expr),
            }
        }
    }
    let mut find = Find(None);
    for statement in opening {
        find.visit_stmt_mut(statement);
    }
    find.0.map_or(Ok(()), |early| {
        reject(early, "only the last `async` block is guarded, and this work would pass it by; move it into that block, or return `ready(…)`")
    })
}

fn is_ready_answer(early: &syn::ExprReturn) -> bool {
    let tokens = flatten(early);
    let has = |name: &str| {
        tokens.iter().any(|token| matches!(token, TokenTree::Ident(word) if word == name))
    };
    !has("await") && ["async", "ready", "ok", "err"].into_iter().any(has)
}

/// Whether `block` uses this variable, and not one of its own with that name.
fn uses(block: &mut Block, variable: &Ident) -> bool {
    let mut search = Search { variable, is_shadowed: false, is_found: false };
    search.visit_block_mut(block);
    search.is_found
}

struct Search<'a> {
    variable: &'a Ident,
    is_shadowed: bool,
    is_found: bool,
}

impl Search<'_> {
    fn in_scope(&mut self, visit: impl FnOnce(&mut Self)) {
        let was_shadowed = self.is_shadowed;
        visit(self);
        self.is_shadowed = was_shadowed;
    }
}

impl VisitMut for Search<'_> {
    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        self.is_shadowed |= binding.ident == *self.variable;
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.is_found |= !self.is_shadowed && mentions(&call.tokens, self.variable);
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        if let Item::Macro(local) = item {
            self.visit_macro_mut(&mut local.mac);
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.in_scope(|search| visit_mut::visit_block_mut(search, block));
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.in_scope(|search| visit_mut::visit_arm_mut(search, arm));
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        if let Some(init) = &mut local.init {
            self.visit_local_init_mut(init);
        }
        self.visit_pat_mut(&mut local.pat);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(path) => {
                self.is_found |= !self.is_shadowed && path.path.is_ident(self.variable);
            }
            Expr::Let(test) => {
                self.visit_expr_mut(&mut test.expr);
                self.visit_pat_mut(&mut test.pat);
            }
            Expr::If(branch) => {
                self.in_scope(|search| {
                    search.visit_expr_mut(&mut branch.cond);
                    search.visit_block_mut(&mut branch.then_branch);
                });
                if let Some((_, otherwise)) = &mut branch.else_branch {
                    self.visit_expr_mut(otherwise);
                }
            }
            Expr::ForLoop(each) => self.in_scope(|search| {
                search.visit_expr_mut(&mut each.expr);
                search.visit_pat_mut(&mut each.pat);
                search.visit_block_mut(&mut each.body);
            }),
            Expr::Closure(_) | Expr::While(_) => {
                self.in_scope(|search| visit_mut::visit_expr_mut(search, expr));
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}
