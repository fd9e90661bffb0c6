//! Arguments that are needed more than once. Each waits in an `Option`, from which the body gets a
//! clone while someone may still need it, and the argument itself otherwise.

/// An argument that a retry or a fallback can have again.
#[diagnostic::on_unimplemented(
    message = "this argument is needed again after the body has run, but `{Self}` is not `Clone`",
    label = "a retry, a failover, a hedge or the fallback needs its own copy of this",
    note = "take it by reference (a plain `&`, or under a retry `&mut`), wrap it in an `Arc`, or derive `Clone`; make a future inside the guarded `async` block",
    note = "or pass the parts from which each attempt can make one, as for a tonic `Request` in the docs of `#[retry]`, under \"Arguments that are not `Clone`\"",
    note = "a fallback function that takes no arguments needs no copies"
)]
pub trait Reusable {
    /// Clones.
    #[must_use]
    fn again(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Reusable for T {
    #[inline]
    fn again(&self) -> Self {
        self.clone()
    }
}

const HELD: &str = "an argument is kept for as long as it is needed";

/// Gives the argument away.
#[inline]
pub fn take<T>(slot: &mut Option<T>) -> T {
    slot.take().expect(HELD)
}

/// Gives a clone if the argument is needed again.
#[inline]
pub fn clone_or_take<T: Reusable>(slot: &mut Option<T>, is_needed_again: bool) -> T {
    if is_needed_again { slot.as_ref().expect(HELD).again() } else { take(slot) }
}

/// Always `None`: only the type matters.
#[inline]
pub fn like<T>(_slot: &Option<T>) -> Option<T> {
    None
}

/// The same for an argument that is in no slot.
#[inline]
pub fn like_some<T>(_argument: &T) -> Option<T> {
    None
}

/// A second slot, with a clone of what the first still has if the call has failed.
pub fn copy_of<T: Reusable>(slot: &Option<T>, has_failed: bool) -> Option<T> {
    slot.as_ref().filter(|_| has_failed).map(T::again)
}

/// The fallback takes this argument.
#[derive(Clone, Copy, Default)]
pub struct Needed;

/// The fallback does not take this argument.
#[derive(Clone, Copy, Default)]
pub struct Unneeded;

impl From<Needed> for bool {
    #[inline]
    fn from(_: Needed) -> Self {
        true
    }
}

impl From<Unneeded> for bool {
    #[inline]
    fn from(_: Unneeded) -> Self {
        false
    }
}

/// Gives the body an argument, asking for `Clone` only if it is [`Needed`].
#[inline]
pub fn lend<T, Need: Lend<T>>(slot: &mut Option<T>, need: Need) -> T {
    need.lend(slot)
}

/// See [`lend`].
pub trait Lend<T> {
    /// Clones or takes.
    fn lend(self, slot: &mut Option<T>) -> T;
}

impl<T: Reusable> Lend<T> for Needed {
    #[inline]
    fn lend(self, slot: &mut Option<T>) -> T {
        clone_or_take(slot, true)
    }
}

impl<T> Lend<T> for Unneeded {
    #[inline]
    fn lend(self, slot: &mut Option<T>) -> T {
        take(slot)
    }
}

/// Gives the body a `&mut` argument, for a shorter time only if it is [`Needed`].
pub trait LendMut<'slot, 'argument, T: ?Sized> {
    /// `&mut T`, for one of the two lifetimes.
    type Lent;

    /// Reborrows or takes.
    fn lend(self, slot: &'slot mut Option<&'argument mut T>) -> Self::Lent;
}

impl<'slot, 'argument, T: ?Sized + 'slot> LendMut<'slot, 'argument, T> for Needed {
    type Lent = &'slot mut T;

    #[inline]
    fn lend(self, slot: &'slot mut Option<&'argument mut T>) -> &'slot mut T {
        slot.as_deref_mut().expect(HELD)
    }
}

impl<'slot, 'argument, T: ?Sized + 'argument> LendMut<'slot, 'argument, T> for Unneeded {
    type Lent = &'argument mut T;

    #[inline]
    fn lend(self, slot: &'slot mut Option<&'argument mut T>) -> &'argument mut T {
        take(slot)
    }
}

/// A slot for a future to take with it. Unless the argument is [`Needed`], that has neither a clone
/// of it nor its lifetimes.
#[inline]
pub fn keep<T, Need: Keep<T>>(argument: &T, need: Need) -> Option<Need::Kept> {
    need.keep(argument)
}

/// See [`keep`].
pub trait Keep<T> {
    /// `T`, or nothing.
    type Kept;

    /// Fills the slot, or leaves it empty.
    fn keep(self, argument: &T) -> Option<Self::Kept>;
}

impl<T: Reusable> Keep<T> for Needed {
    type Kept = T;

    #[inline]
    fn keep(self, argument: &T) -> Option<T> {
        Some(argument.again())
    }
}

impl<T> Keep<T> for Unneeded {
    type Kept = ();

    #[inline]
    fn keep(self, _: &T) -> Option<()> {
        None
    }
}

/// [`keep`] for a `&mut` argument.
pub trait KeepMut<Borrow> {
    /// `Borrow`, or nothing.
    type Kept;

    /// Fills the slot, or leaves it empty.
    fn keep(self, argument: Borrow) -> Option<Self::Kept>;
}

impl<Borrow> KeepMut<Borrow> for Needed {
    type Kept = Borrow;

    #[inline]
    fn keep(self, argument: Borrow) -> Option<Borrow> {
        Some(argument)
    }
}

impl<Borrow> KeepMut<Borrow> for Unneeded {
    type Kept = ();

    #[inline]
    fn keep(self, _: Borrow) -> Option<()> {
        None
    }
}
