//! What the spelling of a return type gives away.

use proc_macro2::TokenTree;
use syn::spanned::Spanned;
use syn::{GenericArgument, PathArguments, PathSegment, Type};

use crate::tokens::{associated_type, bare_type, flatten};

/// The last part of a type's path.
pub fn last_segment(ty: &Type) -> Option<&PathSegment> {
    let Type::Path(ty) = bare_type(ty) else { return None };
    ty.path.segments.last()
}

/// The arguments of that part.
pub fn generic_arguments(ty: &Type) -> impl DoubleEndedIterator<Item = &GenericArgument> {
    let arguments = match last_segment(ty).map(|last| &last.arguments) {
        Some(PathArguments::AngleBracketed(arguments)) => Some(&arguments.args),
        _ => None,
    };
    arguments.into_iter().flatten()
}

fn has_word(ty: &Type, is_wanted: impl Fn(&str) -> bool) -> bool {
    let is_wanted = |token| matches!(token, TokenTree::Ident(word) if is_wanted(&word.to_string()));
    flatten(ty).into_iter().any(is_wanted)
}

pub fn has_impl_trait(ty: &Type) -> bool {
    has_word(ty, |word| word == "impl")
}

pub fn mentions_future(ty: &Type) -> bool {
    has_word(ty, |word| word.ends_with("Future"))
}

/// The `T` of a `Result<T, E>`, or of an alias such as `ApiResult<T>`.
pub fn value_of_result(ty: &Type) -> Option<&Type> {
    let is_result = last_segment(ty)?.ident.to_string().ends_with("Result");
    match generic_arguments(ty).next()? {
        GenericArgument::Type(value) if is_result => Some(value),
        _ => None,
    }
}

/// False for any name that could be an alias.
pub fn is_no_result(ty: &Type) -> bool {
    #[rustfmt::skip]
    const STANDARD: &[&str] = &[
        "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64",
        "u128", "usize", "Self", "String", "Option", "Vec", "VecDeque", "HashMap", "HashSet", "BTreeMap",
        "BTreeSet", "Box", "Arc", "Rc", "Cow", "Poll", "Duration", "Instant", "SystemTime", "PathBuf",
    ];
    match bare_type(ty) {
        // An associated type, such as `Self::Option`, can have any name.
        Type::Path(path) if path.qself.is_some() => false,
        Type::Path(path) => {
            let segments = &path.path.segments;
            let is_module = |first: String| first.starts_with(char::is_lowercase);
            (segments.len() == 1 || is_module(segments[0].ident.to_string()))
                && segments
                    .last()
                    .is_some_and(|last| STANDARD.iter().any(|name| last.ident == name))
        }
        Type::Macro(_) | Type::Verbatim(_) => false,
        _ => true,
    }
}

/// The `T` of a `BoxFuture<'_, T>`. Under an alias of that name, it may be only a part of the output.
pub fn boxed_output(future: &Type) -> Option<&Type> {
    let is_boxed = last_segment(future)?.ident.to_string().ends_with("BoxFuture");
    match generic_arguments(future).next_back()? {
        GenericArgument::Type(output) if is_boxed => Some(output),
        _ => None,
    }
}

/// What a future gives: as it is written, or else as the compiler will find it.
pub fn future_output(future: &Type) -> Option<Type> {
    let boxed = || boxed_output(future).filter(|output| value_of_result(output).is_some()).cloned();
    let projected = || {
        (!has_impl_trait(future)).then(|| {
            syn::parse_quote_spanned!(future.span()=> <#future as ::core::future::Future>::Output)
        })
    };
    associated_type(future, "Output").or_else(boxed).or_else(projected)
}
