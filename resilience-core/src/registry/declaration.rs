//! What attributes and builders say about an instance.

use std::collections::BTreeSet;
use std::fmt;
use std::panic::Location;

// Links the crate, and refers to nothing in it.
use resilience_marker as _;

use super::path;
use crate::policy::kind::PolicyKind;
use crate::settings::{Builder, Hazard, Marks, SettingValue, Written};
use crate::util::sync::Mutex;

/// An annotated function, as its generated code describes it.
pub struct Function {
    /// Gives the type name of an item inside the function.
    pub inner_item: fn() -> &'static str,
    /// Its attributes. Only rate limits can be several.
    pub attributes: &'static [Attribute],
}

/// One attribute on a function or an `impl` block.
pub struct Attribute {
    /// Its policy.
    pub kind: PolicyKind,
    /// Its `name`.
    pub name: Option<&'static str>,
    /// Its settings, by position in the policy's schema.
    pub settings: &'static [(usize, SettingValue)],
    /// What else it says.
    pub marks: Marks,
    /// Its source file.
    pub file: &'static str,
    /// Its line there.
    pub line: u32,
    /// The attribute of the block, for a method that has it from there.
    pub origin: Option<&'static Self>,
}

impl Attribute {
    /// A block's attribute, as one of its methods has it. A name is declared by the block itself.
    #[must_use]
    pub const fn inherited(&'static self, has_rules: bool, hazard: Option<Hazard>) -> Self {
        let settings = if self.name.is_some() { &[] } else { self.settings };
        let marks = Marks { has_rules, hazard, ..self.marks };
        Self { settings, marks, origin: Some(self), ..*self }
    }
}

/// A function in the list that the linker puts together.
pub struct Linked(pub &'static Function);

inventory::collect!(Linked);

/// The same for the attributes of an `impl` block.
pub struct LinkedBlock(pub &'static [Attribute]);

inventory::collect!(LinkedBlock);

/// Panics if the linker may have dropped declarations. A lost `critical` would fake successes.
pub(super) fn assert_all_are_linked() {
    assert!(
        inventory::iter::<resilience_grammar::LinkMarker>().next().is_some(),
        "the linker has left out parts of this library, so declarations such as `critical` may be \
         lost; link the whole static library: `-Wl,--whole-archive libNAME.a -Wl,--no-whole-archive`, \
         or `-Wl,-force_load,libNAME.a` on macOS, or `/WHOLEARCHIVE:NAME.lib` with MSVC"
    );
}

/// The names that blocks declare, in source order. They hold even if each method has its own attribute.
pub(super) fn linked_block_names() -> Vec<(&'static str, &'static Attribute)> {
    let attributes = inventory::iter::<LinkedBlock>().flat_map(|block| block.0);
    let mut named: Vec<_> = attributes.filter_map(|it| Some((it.name?, it))).collect();
    named.sort_by_key(|(_, attribute)| (attribute.file, attribute.line));
    named
}

/// Every annotated function in the program with its path, in source order.
pub(super) fn linked_functions() -> Vec<(&'static Function, &'static str)> {
    let mut functions: Vec<_> = inventory::iter::<Linked>()
        .map(|linked| (linked.0, linked.0.path()))
        // `#[axum::debug_handler]` makes a copy of its handler, which is never called.
        .filter(|(_, path)| !path.contains("::__axum_macros_check"))
        .collect();
    functions.sort_by_key(|&(function, path)| {
        (function.attributes.first().map(|attribute| (attribute.file, attribute.line)), path)
    });
    functions
}

impl Function {
    pub(crate) fn path(&self) -> &'static str {
        intern(&path::around((self.inner_item)()))
    }

    /// Paths can repeat, so a function is known by its address.
    pub(crate) fn id(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// One use of a name, by an attribute or a builder.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Use {
    pub(super) written: Written,
    pub(super) marks: Marks,
    pub(super) place: DeclaredAt,
    /// The id and path of the function, for an attribute on one.
    pub(super) function: Option<(usize, &'static str)>,
}

impl Use {
    pub(super) fn of_attribute(
        attribute: &Attribute,
        function: Option<(usize, &'static str)>,
    ) -> Self {
        let &Attribute { marks, file, line, .. } = attribute;
        // A method computes what its block says, though it declares nothing else of the block's.
        let inherited = attribute.origin.iter().flat_map(|origin| origin.settings);
        let computed = inherited.filter(|(_, value)| *value == SettingValue::Computed);
        let written = attribute.settings.iter().chain(computed).copied().collect();
        let place = DeclaredAt { file, line };
        Self { written, marks, place, function }
    }

    pub(super) fn of_builder<P>(builder: &Builder<P>, caller: &'static Location<'static>) -> Self {
        let place = DeclaredAt { file: caller.file(), line: caller.line() };
        Self { written: builder.written.clone(), marks: builder.marks, place, function: None }
    }

    /// Whether it has settings; otherwise it only refers to the name. Computed ones do not count, as
    /// every use has them.
    pub(super) fn declares(&self) -> bool {
        self.written.values().any(|&value| value != SettingValue::Computed)
    }

    pub(super) fn computes(&self, at: usize) -> bool {
        self.written.get(&at) == Some(&SettingValue::Computed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DeclaredAt {
    file: &'static str,
    line: u32,
}

impl fmt::Display for DeclaredAt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Keeps one copy of a name for good, so that errors and events carry it for free. An instance is
/// never removed either, so this adds no growth of its own.
pub(super) fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock();
    names.get(name).copied().unwrap_or_else(|| {
        let name = &*Box::leak(name.into());
        names.insert(name);
        name
    })
}
