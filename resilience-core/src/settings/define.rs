//! The macro in which a policy lists its settings.

/// Defines a policy's settings: the typed struct, its schema, the builder's methods, and the names
/// that generated code uses.
///
/// A row reads `name(builder argument): field type = default, range;`. Defaults and rules refer to
/// a setting as `at!(name)`. The attribute needs a row in `resilience-grammar` too. Where the
/// same value means more as a default, `flag = is_written(name);` tells the policy, and
/// `flag = is_auto(name);` and `flag = is_computed(name);` tell it of those values. A row whose field has
/// another type than its values reads `name(builder argument): value type as field type = default, range, conversion;`.
macro_rules! settings {
    (@field $Type:ty) => { $Type };
    (@field $Value:ty as $Type:ty) => { $Type };
    (
        $(#[$doc:meta])*
        $Settings:ident for $Kind:ident {
            $($(#[$field_doc:meta])* $field:ident($argument:ty): $Type:ty $(as $Shown:ty)? = $built_in:expr, $range:expr $(, $convert:path)?;)+
        }
        rules = [$($rule:expr),* $(,)?];
        $($(#[$flag_doc:meta])* $flag:ident = $test:ident($flagged:ident);)*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $Settings {
            $($(#[$field_doc])* pub $field: settings!(@field $Type $(as $Shown)?),)+
            $($(#[$flag_doc])* pub(crate) $flag: bool,)*
        }

        /// The settings by name, for generated code.
        #[allow(non_camel_case_types)]
        pub mod names {
            /// Each setting's position in the schema.
            pub enum Position {
                $($(#[$field_doc])* $field,)+
            }

            $(
                /// A written value as a type, which the compiler can compare between attributes.
                pub struct $field<const VALUE: u128, Unit = ()>(::std::marker::PhantomData<Unit>);
            )+
        }

        const _: () = {
            use $crate::settings::{Builder, Field, Layered, Schema, Setting, Settings};

            macro_rules! at {
                ($name:ident) => {
                    names::Position::$name as usize
                };
            }

            impl Settings for $Settings {
                const KIND: $crate::policy::kind::PolicyKind = $crate::policy::kind::PolicyKind::$Kind;
                const SCHEMA: &'static Schema = &Schema {
                    settings: &[$(Setting { name: stringify!($field), built_in: $built_in, range: $range }),+],
                    rules: &[$($rule),*],
                };

                fn read(values: &Layered) -> Option<Self> {
                    Some(Self {
                        $($field: Field::from_value(values.value(at!($field))?)$(.map($convert))??,)+
                        $($flag: values.$test(at!($flagged)),)*
                    })
                }
            }

            #[allow(dead_code, reason = "a fallback is declared by its attribute alone")]
            impl Builder<$Settings> {
                $(
                    $(#[$field_doc])*
                    pub fn $field(mut self, value: $argument) -> Self {
                        self.written.insert(at!($field), <$Type as Field>::into_value(value.into()));
                        self
                    }
                )+
            }
        };
    };
}

pub(crate) use settings;
