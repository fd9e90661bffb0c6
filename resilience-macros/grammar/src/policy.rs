//! The attributes as an enum, made from the list in `table.rs`, and what can be asked of each.

use crate::parameter::{Parameter, Role};
use crate::table;

macro_rules! define_policy {
    ($($Policy:ident: $name:ident, $PARAMETERS:ident;)+) => {
        /// An attribute. They are ordered as they nest, outermost first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Policy {
            $(#[doc = concat!("`#[", stringify!($name), "]`")] $Policy,)+
        }

        impl Policy {
            /// Each of them, outermost first.
            pub const ALL: [Self; [$(Self::$Policy),+].len()] = [$(Self::$Policy),+];

            /// The name of its attribute.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$Policy => stringify!($name),)+
                }
            }

            /// The arguments that it takes.
            pub fn parameters(self) -> &'static [Parameter] {
                match self {
                    $(Self::$Policy => table::$PARAMETERS,)+
                }
            }
        }
    };
}
crate::attributes!(define_policy);

impl Policy {
    /// The one whose attribute has this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|policy| policy.name() == name)
    }

    /// Its argument of this name.
    pub fn parameter(self, name: &str) -> Option<&'static Parameter> {
        self.parameters().iter().find(|parameter| parameter.name == name)
    }

    /// Its argument for one of Resilience4j's names, in any case style.
    pub fn translation(self, name: &str) -> Option<&'static Parameter> {
        let name = name.replace(['_', '-'], "");
        let is_theirs = |theirs: &&str| theirs.eq_ignore_ascii_case(&name);
        self.parameters().iter().find(|parameter| parameter.resilience4j.iter().any(is_theirs))
    }

    /// The setting that has no default.
    pub fn required(self) -> Option<&'static Parameter> {
        self.parameters().iter().find(|parameter| parameter.role == Role::RequiredSetting)
    }

    /// Whether a call can compute this setting from its arguments.
    pub fn can_compute(self, setting: &Parameter) -> bool {
        setting.role == Role::RequiredSetting
            || self == Self::Timeout && setting.role == Role::Waiver
    }

    /// Whether it can have one instance for each key.
    pub fn takes_key(self) -> bool {
        self.parameters().iter().any(|parameter| parameter.role == Role::Key)
    }

    /// Whether it can make a call `Unavailable`.
    pub fn can_refuse(self) -> bool {
        !matches!(self, Self::Fallback | Self::Retry | Self::Hedge)
    }

    /// Whether each attempt must get a permit from it before its body starts.
    pub fn is_gate(self) -> bool {
        self.can_refuse() && !matches!(self, Self::Failover | Self::Timeout)
    }
}
