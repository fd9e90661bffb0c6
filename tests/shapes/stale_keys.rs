//! What tells one caller's last good value from another's.

use std::borrow::Cow;
use std::cell::Cell;

use resilience_core::{fallback, testing::isolate};

use crate::{Error, Result};

thread_local!(static IS_DOWN: Cell<bool> = const { Cell::new(false) });

fn answer(text: impl Into<String>) -> Result<String> {
    if IS_DOWN.get() { Err(Error::Down) } else { Ok(text.into()) }
}

#[tokio::test]
async fn borrowed_arguments_are_keys_by_their_content() {
    #[allow(clippy::many_single_char_names)]
    #[fallback(stale = "1m", scope = (), ignore = Error::is_forbidden)]
    async fn find(
        a: &str,
        b: Option<&str>,
        c: &[&str],
        d: Cow<'_, str>,
        e: Vec<&str>,
        f: &[u8],
    ) -> Result<String> {
        answer(format!("{a}{b:?}{c:?}{d}{e:?}{f:?}"))
    }

    let _isolation = isolate();
    let good = find("a", Some("b"), &["c"], "d".into(), vec!["e"], b"f").await;
    IS_DOWN.set(true);
    assert_eq!(find("a", Some("b"), &["c"], String::from("d").into(), vec!["e"], b"f").await, good);
    assert_eq!(find("x", Some("b"), &["c"], "d".into(), vec!["e"], b"f").await, Err(Error::Down));
    assert_eq!(find("a", None, &["c"], "d".into(), vec!["e"], b"f").await, Err(Error::Down));
    assert_eq!(
        find("a", Some("b"), &["c", ""], "d".into(), vec!["e"], b"f").await,
        Err(Error::Down)
    );
    assert_eq!(find("a", Some("b"), &["c"], "x".into(), vec!["e"], b"f").await, Err(Error::Down));
    assert_eq!(find("a", Some("b"), &["c"], "d".into(), vec![], b"f").await, Err(Error::Down));
    assert_eq!(find("a", Some("b"), &["c"], "d".into(), vec!["e"], b"x").await, Err(Error::Down));
}

#[tokio::test]
async fn each_instantiation_of_generic_code_has_its_own_values() {
    #[fallback(stale = "1m", scope = (), ignore = Error::is_forbidden)]
    async fn function<T, const N: usize>(id: u32) -> Result<String> {
        answer(format!("{}{N}{id}", std::any::type_name::<T>()))
    }

    struct Table<'a, T>(&'a [T]);

    impl<T> Table<'_, T> {
        #[fallback(stale = "1m", scope = (), ignore = Error::is_forbidden)]
        async fn associated(id: u32) -> Result<String> {
            answer(id.to_string())
        }
    }

    trait Source<Format> {
        #[fallback(stale = "1m", scope = (), ignore = Error::is_forbidden)]
        async fn provided(&self) -> Result<String> {
            answer("provided")
        }
    }
    impl<Format> Source<Format> for u8 {}
    impl Source<()> for u16 {}

    async fn all_of_the_first() -> [Result<String>; 3] {
        [
            function::<u8, 1>(1).await,
            Table::<u8>::associated(1).await,
            Source::<()>::provided(&0u8).await,
        ]
    }

    let _isolation = isolate();
    assert!(Table(&[0]).0.len() == 1);
    let good = all_of_the_first().await;
    IS_DOWN.set(true);
    assert_eq!(all_of_the_first().await, good);
    let others = [
        function::<u16, 1>(1).await,
        function::<u8, 2>(1).await,
        Table::<u16>::associated(1).await,
        Source::<bool>::provided(&0u8).await,
        Source::<()>::provided(&0u16).await,
    ];
    assert_eq!(others, [const { Err(Error::Down) }; 5]);
}

#[tokio::test]
async fn the_scope_joins_the_key_and_skipped_arguments_do_not() {
    struct Session {
        tenant: &'static str,
    }

    impl Session {
        #[fallback(stale = "1m", skip(trace), scope = (&self.tenant.to_owned(), 1), ignore = Error::is_forbidden)]
        async fn plan(&self, trace: f64) -> Result<String> {
            answer(format!("{}{trace}", self.tenant))
        }
    }

    let _isolation = isolate();
    let good = Session { tenant: "a" }.plan(1.0).await;
    IS_DOWN.set(true);
    assert_eq!(Session { tenant: "a" }.plan(2.0).await, good);
    assert_eq!(Session { tenant: "b" }.plan(1.0).await, Err(Error::Down));
}

#[tokio::test]
async fn keys_whose_hashes_collide_are_never_confused() {
    #[derive(Clone, PartialEq, Eq)]
    struct User(u32);

    impl std::hash::Hash for User {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }

    #[fallback(stale = "1m", scope = (), ignore = Error::is_forbidden)]
    async fn inbox(user: User) -> Result<String> {
        answer(user.0.to_string())
    }

    let _isolation = isolate();
    inbox(User(1)).await.unwrap();
    IS_DOWN.set(true);
    assert_eq!(inbox(User(1)).await, Ok("1".into()));
    assert_eq!(inbox(User(2)).await, Err(Error::Down));
}
