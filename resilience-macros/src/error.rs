use proc_macro2::Span;

/// A compile error at `span`.
pub fn reject<T>(span: Span, message: impl std::fmt::Display) -> syn::Result<T> {
    Err(syn::Error::new(span, message))
}
