//! Names every public path and feature of 0.2.0. If this crate stops compiling, so do users' programs.
//!
//! A path is an item, a variant, a field or a method. Add the new ones at each release, and remove none.
#![allow(unused_imports, reason = "an import is how an item is named")]

/// Names the fields of a struct.
macro_rules! fields {
    ($Type:ty: $($field:ident),+) => {
        const _: fn(&$Type) = |value| _ = ($(&value.$field,)+);
    };
}

/// Names the variants of an enum, and their fields.
macro_rules! variants {
    ($Enum:ident: $($Variant:ident $({ $($field:ident),+ })?),+) => {$(
        const _: fn(&$Enum) -> bool = |value| matches!(value, $Enum::$Variant { $($($field: _,)+)? .. });
    )+};
}

/// Names the functions of a type. A generic one comes with the types of its arguments.
macro_rules! methods {
    ($Type:ty: $($method:ident $(($($Argument:ty),+))?),+) => {$(
        const _: fn() = || {
            let _ $(: fn($($Argument),+) -> _)? = <$Type>::$method;
        };
    )+};
}

mod always;
mod under_features;

/// A body for the generic functions to be named with.
type Body = std::future::Ready<Outcome>;
type Outcome = Result<(), resilience_core::Unavailable>;

#[cfg(test)]
mod tests {
    const RELEASED: &str = "admin axum chaos config fleet fleet-tls http opentelemetry prometheus \
                            reqwest sqlx tonic tower";

    fn features(manifest: &str) -> Vec<&str> {
        let table = manifest.lines().skip_while(|line| *line != "[features]").skip(1);
        (table.take_while(|line| !line.starts_with('[')))
            .filter_map(|line| Some(line.split_once(" = ")?.0))
            .filter(|name| *name != "default")
            .collect()
    }

    #[test]
    fn every_released_feature_exists_and_every_feature_is_mirrored_here() {
        let library = features(include_str!("../../resilience-core/Cargo.toml"));
        for name in RELEASED.split(' ') {
            assert!(library.contains(&name), "the feature `{name}` is gone");
        }
        assert_eq!(features(include_str!("Cargo.toml")), library);
    }
}
