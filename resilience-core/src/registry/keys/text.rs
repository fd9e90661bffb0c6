//! Keys as text of bounded length, made without allocating.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::hash::{BuildHasher, DefaultHasher, Hasher, RandomState};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::rc::Rc;
use std::sync::Arc;

use once_cell::sync::Lazy;

/// The longest key that is kept whole.
const MAX_LENGTH: usize = 256;
/// How much of a longer key is kept, for people to recognise it.
const PREFIX: usize = 64;

/// What `key = …` accepts: a string, an integer, an IP address, or a tuple of up to four keys.
///
/// Keys are compared as text, so `7` and `"7"` are one key. One above 256 bytes is kept as its
/// start and a 128-bit digest of the whole. A tuple's text is its parts with commas between them, as
/// in `acme,7`. A comma or backslash within a part gets a backslash before it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `key`",
    label = "expected a string, an integer, an IP address or a tuple of two to four of them",
    note = "pick such a part of it, as in `key = request.host`, or implement `resilience_core::Key`"
)]
pub trait Key {
    /// Calls `read` with the key as text.
    fn with_text<R>(&self, read: impl FnOnce(&str) -> R) -> R;
}

impl Key for str {
    fn with_text<R>(&self, read: impl FnOnce(&str) -> R) -> R {
        read(self)
    }
}

macro_rules! impl_key_by_deref {
    ($([$($generics:tt)*] $Type:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Key for $Type {
            fn with_text<R>(&self, read: impl FnOnce(&str) -> R) -> R {
                (**self).with_text(read)
            }
        }
    )+};
}
impl_key_by_deref!(
    [] String, [] Cow<'_, str>,
    [K: Key + ?Sized] &K, [K: Key + ?Sized] &mut K,
    [K: Key + ?Sized] Box<K>, [K: Key + ?Sized] Rc<K>, [K: Key + ?Sized] Arc<K>
);

macro_rules! impl_key_by_text {
    ($($($Type:ty),+ => |$key:ident, $read:ident| $text:expr;)+) => {$($(
        #[diagnostic::do_not_recommend]
        impl Key for $Type {
            fn with_text<R>(&self, $read: impl FnOnce(&str) -> R) -> R {
                let $key = self;
                $text
            }
        }
    )+)+};
}
impl_key_by_text! {
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize => |number, read| {
        read(itoa::Buffer::new().format(*number))
    };
    IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr => |address, read| with_formatted(address, read);
}

macro_rules! impl_key_for_tuples {
    ($(($First:ident $(, $Next:ident $at:tt)+))+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$First: Key $(, $Next: Key)+> Key for ($First, $($Next),+) {
            fn with_text<R>(&self, read: impl FnOnce(&str) -> R) -> R {
                let mut text = BoundedText::new();
                self.0.with_text(|part| text.push_escaped(part));
                $(
                    text.push(",");
                    self.$at.with_text(|part| text.push_escaped(part));
                )+
                text.finish(read)
            }
        }
    )+};
}
impl_key_for_tuples!((A, B 1) (A, B 1, C 2) (A, B 1, C 2, D 3));

/// Calls `read` with `key`, shortened if it is too long.
#[inline]
pub(super) fn with_bounded<R>(key: &str, read: impl FnOnce(&str) -> R) -> R {
    if key.len() <= MAX_LENGTH { read(key) } else { with_formatted(key, read) }
}

#[inline(never)]
fn with_formatted<R>(key: impl fmt::Display, read: impl FnOnce(&str) -> R) -> R {
    let mut text = BoundedText::new();
    write!(text, "{key}").expect("it takes any text");
    text.finish(read)
}

/// A key that is written in pieces. It keeps those that fit, and a digest of the rest.
struct BoundedText {
    kept: [u8; MAX_LENGTH],
    length: usize,
    /// Of the whole text, once that is too long.
    digest: Option<[DefaultHasher; 2]>,
}

impl BoundedText {
    fn new() -> Self {
        Self { kept: [0; MAX_LENGTH], length: 0, digest: None }
    }

    fn push(&mut self, piece: &str) {
        /// Without them, nobody can choose two keys that shorten alike.
        static SECRETS: Lazy<[RandomState; 2]> = Lazy::new(Default::default);

        let (fitting, rest) = piece.as_bytes().split_at(piece.len().min(MAX_LENGTH - self.length));
        self.kept[self.length..][..fitting.len()].copy_from_slice(fitting);
        self.length += fitting.len();
        if !rest.is_empty() {
            let digest = self.digest.get_or_insert_with(|| {
                let mut digest = SECRETS.each_ref().map(RandomState::build_hasher);
                for half in &mut digest {
                    half.write(&self.kept);
                }
                digest
            });
            for half in digest {
                half.write(rest);
            }
        }
    }

    /// Marks each comma and backslash in a part of a tuple, so that no two tuples have the same text.
    fn push_escaped(&mut self, mut part: &str) {
        while let Some(at) = part.bytes().position(|byte| matches!(byte, b',' | b'\\')) {
            for piece in [&part[..at], "\\", &part[at..=at]] {
                self.push(piece);
            }
            part = &part[at + 1..];
        }
        self.push(part);
    }

    fn finish<R>(mut self, read: impl FnOnce(&str) -> R) -> R {
        if let Some([high, low]) = self.digest.take() {
            // The prefix may end in the middle of a character.
            self.length =
                str::from_utf8(&self.kept[..PREFIX]).map_or_else(|cut| cut.valid_up_to(), str::len);
            write!(self, "…{:016x}{:016x}", high.finish(), low.finish())
                .expect("it takes any text");
        }
        read(str::from_utf8(&self.kept[..self.length]).expect("whole pieces are UTF-8"))
    }
}

impl Write for BoundedText {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.push(piece);
        Ok(())
    }
}
