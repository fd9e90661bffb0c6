//! Names that are functions' paths do not depend on how a compiler spells lifetimes.

use std::marker::PhantomData;

use resilience_core::{registry, testing::isolate, timeout};

use crate::{Error, assert_mentions, configure, refusal, seconds};

struct Client<'a>(PhantomData<&'a ()>);
struct Pair<'a, 'b, T>(PhantomData<(&'a T, &'b T)>);
struct Letter<const LETTER: char>;

#[allow(dead_code, reason = "only the declarations matter")]
trait Fetch<'a> {
    async fn fetch(self) -> Result<(), Error>;
}

macro_rules! with_timeout {
    ($([$($header:tt)+] $name:ident;)+) => {$(
        #[allow(dead_code, reason = "only the declarations matter")]
        $($header)+ {
            #[timeout("1s")]
            async fn $name(self) -> Result<(), Error> {
                Ok(())
            }
        }
    )+};
}

with_timeout! {
    [impl Client<'_>] get;
    [impl<T> Pair<'_, 'static, T>] get;
    [impl Letter<'_'>] get;
    [impl<'a> Fetch<'a> for &'a Client<'a>] fetch;
}

pub const GET: &str = "config::paths::Client::get";

#[test]
fn paths_have_no_lifetimes() {
    let _isolation = isolate();
    let names = registry().snapshot().timeouts.into_iter().map(|timeout| timeout.name);
    assert_eq!(
        names.filter(|name| name.contains("paths")).collect::<Vec<_>>(),
        [
            "<&config::paths::Client as config::paths::Fetch>::fetch",
            GET,
            "config::paths::Letter<'_'>::get",
            "config::paths::Pair<_>::get",
        ]
    );
}

#[test]
fn a_file_may_spell_a_path_with_lifetimes() {
    for (written, name) in [
        ("config::paths::Client<'_>::get", GET),
        ("config::paths::Client<'a>::get", GET),
        ("config::paths::Pair<'_, 'static, _>::get", "config::paths::Pair<_>::get"),
        (
            "<&'a config::paths::Client<'_> as config::paths::Fetch<'_>>::fetch",
            "<&config::paths::Client as config::paths::Fetch>::fetch",
        ),
    ] {
        let _isolation = isolate();
        configure(&format!("[timeout.\"{written}\"]\nafter = '9s'"));
        assert_eq!(registry().timeout(name).unwrap().snapshot().settings.after, Some(seconds(9)));
    }
}

#[test]
fn two_spellings_of_one_path_cannot_both_set_a_value() {
    let _isolation = isolate();
    let text = format!(
        "[timeout.\"{GET}\"]\nafter = '8s'\n[timeout.\"config::paths::Client<'_>::get\"]\nafter = '9s'"
    );
    assert_mentions(&refusal(&text), &["line 2 sets this too"]);
}
