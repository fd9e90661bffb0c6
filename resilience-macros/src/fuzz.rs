//! Arbitrary arguments give an error or valid code, and never a panic.

use fastrand::Rng;
use proc_macro2::TokenStream;
use resilience_grammar::{Parameter, Policy};

use crate::{finish, gather};

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "", "0", "1", "-1", "50", "0.5", "1e400", "30s", "1.5s", "7u8", "0xffff_ffff_ffff_ffff_ffff_ffff_ffff_ffff_ff",
    "\"\"", "\"off\"", "\"1m 30s\"", "\"50%\"", "\"18446744073709551615s\"", "\"18446744073709551615s 1s\"",
    "\"18446744073709551615s 1000ms\"", "\"99999999999999999999y\"", "\"1.0000000000000000000001s\"", "\"µ\\0\\n\"",
    "r#\"a\"b\"#", "b\"x\"", "c\"x\"", "'x'", "true", "LIMIT", "a::<u8>::B", "<T as U>::V", "Self::f", "self.x", "host",
    "r#type", "|_| true", "|", "()", "(host, id)", "[1; 2]", "{ 1 }", "m!(self, \"{self}\")", "1 +", "= =", "::", "#", "'a",
];

const ITEMS: &[&str] = &[
    "async fn f() -> R { body() }",
    "async fn f<T>(host: &str, (mut id, _): (T, u8), r#type: u8) -> Result<impl Sized, E> { body() }",
    "#[instrument(skip(id), err)] async fn f(&mut self, [id, ..]: [u8; 2], #[cfg(a)] host: &mut H) -> R { self.x }",
    "async fn f(mut self: Box<Self>, ref host: H) -> R { #![allow(x)] m!(fn g(&self) {} self) }",
    "fn f(&self) -> Pin<Box<dyn Future<Output = R>>> { Box::pin(async move { 1 }) }",
    "fn f(&mut self, (host, _): (H, u8), mut id: u8) -> Self::Future { let id = id + 1; async move { id }.boxed() }",
    "impl<T> S<T> { async fn f(&self, host: H) -> R { body() } fn g(&self) -> R {} m!(); }",
    "fn f() {}",
    "async fn f() -> R;",
    "struct S;",
];

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

fn argument(rng: &mut Rng, parameter: &Parameter) -> String {
    match rng.u8(..12) {
        0 | 1 => format!("{} = {}", parameter.name, pick(rng, VALUES)),
        2 => format!("{} {}", pick(rng, &[parameter.name, ""]), pick(rng, VALUES)),
        _ => parameter.usage(),
    }
}

/// Runs the attributes as the compiler would: each in turn, then the finishing one.
fn expand(attributes: &[(Policy, String)], item: &str) -> TokenStream {
    let item: TokenStream = item.parse().unwrap();
    let mut gathered = TokenStream::new();
    for (policy, arguments) in attributes {
        assert!(!gather::push(*policy, &arguments.parse().unwrap(), item.clone()).is_empty());
        gathered.extend(format!("{}({arguments})", policy.name()).parse::<TokenStream>().unwrap());
    }
    assert!(!finish::finish_for_editor(&gathered, &item).is_empty());
    finish::finish(&gathered, &item)
}

fn is_error(output: &TokenStream) -> bool {
    output.to_string().contains("compile_error")
}

#[test]
fn every_value_of_every_argument_is_read_or_rejected() {
    let mut accepted = 0;
    for policy in Policy::ALL {
        for parameter in policy.parameters() {
            for value in VALUES {
                let output = expand(&[(policy, format!("{} = {value}", parameter.name))], ITEMS[0]);
                accepted += usize::from(!is_error(&output));
            }
        }
    }
    assert!(accepted > 100);
}

#[test]
fn random_attributes_give_an_error_or_valid_code() {
    let mut rng = Rng::with_seed(1);
    let mut expanded = 0;
    for _ in 0..3000 {
        let attributes: Vec<_> = (0..rng.usize(1..=3))
            .map(|_| {
                let policy = pick(&mut rng, &Policy::ALL);
                let parameters = rng.choose_multiple(policy.parameters(), 3);
                let arguments: Vec<_> =
                    parameters.into_iter().map(|parameter| argument(&mut rng, parameter)).collect();
                (policy, arguments[rng.usize(..3)..].join(", "))
            })
            .collect();
        let item = pick(&mut rng, ITEMS);
        let output = expand(&attributes, item);
        if !is_error(&output) {
            expanded += 1;
            assert!(syn::parse2::<syn::File>(output).is_ok(), "{attributes:?} on {item}");
        }
    }
    assert!(expanded > 100);
}
