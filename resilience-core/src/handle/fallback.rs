use std::hash::Hash;

use super::named::Handle;
use crate::policy::fallback::{FallbackSettings, WrongScopeType};
use crate::registry::Registry;

/// The [`fallback`](macro@crate::fallback) of one function, to make it forget its `stale` values.
///
/// ```
/// use std::io::{self, ErrorKind};
/// use resilience_core::{fallback, registry};
/// # async fn fetch(_: &str, is_up: bool) -> io::Result<u32> { if is_up { Ok(7) } else { Err(io::Error::other("down")) } }
///
/// #[fallback(stale = "5m", scope = user, skip(is_up), ignore = |e| e.kind() == ErrorKind::NotFound)]
/// async fn balance(user: &str, is_up: bool) -> io::Result<u32> {
///     fetch(user, is_up).await
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// balance("ann", true).await?;
/// // After Ann's account is deleted:
/// let balances = registry().fallback(concat!(module_path!(), "::balance")).unwrap();
/// balances.forget("ann")?;
/// assert!(balance("ann", false).await.is_err());
/// # Ok(()) }
/// ```
pub type Fallback = Handle<FallbackSettings>;

impl Fallback {
    /// Forgets the values of one `scope`, whatever their arguments. An attempt that has already
    /// started does not bring one back, so call this after the record is deleted.
    ///
    /// Any kind of string stands for any other. Give a tuple with owned fields, as in
    /// `&(tenant.to_owned(), 7_u64)`. It visits every value that the function holds.
    ///
    /// # Errors
    ///
    /// The function's values have a scope of another type, such as `u64` for an `i32`. All of them
    /// are then forgotten.
    pub fn forget<S>(&self, scope: &S) -> Result<(), WrongScopeType>
    where
        S: ToOwned<Owned: Hash + 'static> + ?Sized,
    {
        self.core().cache().map_or(Ok(()), |cache| cache.forget(&scope.to_owned()))
    }

    /// Forgets every value. An attempt that has already started does not bring one back.
    pub fn forget_all(&self) {
        if let Some(cache) = self.core().cache() {
            cache.forget_all();
        }
    }
}

impl Registry {
    /// The fallback of the function with this path, such as `"shop::Catalog::price"`.
    pub fn fallback(&self, path: &str) -> Option<Fallback> {
        self.find(path).map(Handle::of)
    }
}
