//! Spells names. A function's path must be the same under every compiler, and any name must fit in an
//! environment variable.

/// The path of the function that holds the item with this type name.
pub(super) fn around(inner_item: &str) -> String {
    let inner_item = inner_item.replace("::{{closure}}", "");
    without_lifetimes(inner_item.rsplit_once("::").map_or(&inner_item, |(path, _)| path))
}

/// The type in `Type::method`, `<Type as Trait>::method`, `module::<impl Type>::method` or
/// `module::<impl Trait for Type>::method`, without arguments that are all generic.
pub(super) fn type_of_method(method: &str) -> String {
    let owner = method.rsplit_once("::").map_or(method, |(owner, _)| owner);
    let inside = |bracketed: &str| bracketed.strip_suffix('>').unwrap_or(bracketed).to_owned();
    let ty = if let Some((_, header)) = split_outside_brackets(owner, "::<impl ") {
        let header = inside(header);
        split_outside_brackets(&header, " for ").map_or(&*header, |(_, ty)| ty).to_owned()
    } else if let Some(qualified) = owner.strip_prefix('<').map(inside) {
        split_outside_brackets(&qualified, " as ").map_or(&*qualified, |(ty, _)| ty).to_owned()
    } else {
        owner.to_owned()
    };
    match ty.split_once('<') {
        Some((path, arguments)) if arguments.split(", ").all(is_parameter) => path.to_owned(),
        _ => ty,
    }
}

/// A type parameter is printed as `_`, and a const one by its name. A concrete type has a path.
fn is_parameter(argument: &str) -> bool {
    argument.starts_with(|c: char| c == '_' || c.is_uppercase()) && !argument.contains("::")
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let is_outside = |before: &str| {
        before.matches('<').count() + before.matches("->").count() == before.matches('>').count()
    };
    let (at, _) = text.match_indices(separator).find(|&(at, _)| is_outside(&text[..at]))?;
    Some((&text[..at], &text[at + separator.len()..]))
}

/// Some compilers print `Client<'_, T>` where others print `Client<T>`.
pub(crate) fn without_lifetimes(path: &str) -> String {
    let (mut kept, mut rest) = (String::new(), path);
    while let Some((before, quoted)) = rest.split_once('\'') {
        kept.push_str(before);
        let name = quoted.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(quoted.len());
        rest = &quoted[name..];
        if name == 0 || rest.starts_with('\'') {
            // A `char` that is a const argument.
            let length = quoted.char_indices().skip(1).find(|&(_, c)| c == '\'');
            let (character, after) = quoted.split_at(length.map_or(0, |(at, _)| at + 1));
            kept.extend(["'", character]);
            rest = after;
        } else if kept.ends_with(" + ") {
            kept.truncate(kept.len() - " + ".len());
        } else if kept.ends_with('<') && rest.starts_with('>') {
            kept.pop();
            rest = &rest[1..];
        } else {
            rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
        }
    }
    kept + rest
}

/// A name as a variable spells it: `shop::billing::charge` is `SHOP_BILLING_CHARGE`.
pub(crate) fn as_variable(name: &str) -> String {
    let mut spelt = String::new();
    for character in name.chars() {
        if character.is_ascii_alphanumeric() {
            spelt.push(character.to_ascii_uppercase());
        } else if !spelt.ends_with('_') {
            spelt.push('_');
        }
    }
    spelt
}
