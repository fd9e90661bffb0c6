//! The running instance behind a name, for any policy.

use std::any::Any;
use std::sync::Arc;

use super::instance_snapshot::{EffectiveSetting, InstanceSnapshot};
use super::keys::{Key, Keys, Lease};
use crate::observe::event::{Bus, EventKind};
use crate::observe::reporter::Reporter;
use crate::policy::{Core, Deferred, Policy};
use crate::settings::{Layered, SettingValue};
use crate::util::sync::Mutex;

/// Over how many states a rate limit spreads the keys that it has no room for.
const OVERFLOW_SHARES: u64 = 1024;

/// What the declarations and the configuration say about a name.
#[derive(Clone)]
pub(super) struct About {
    pub(super) values: Layered,
    pub(super) keyed: bool,
    pub(super) fair: bool,
    pub(super) critical: bool,
    pub(super) functions: Vec<&'static str>,
}

impl About {
    fn settings<P: Policy>(&self) -> P {
        P::read(&self.values).expect("resolved settings are complete")
    }

    fn effective<P: Policy>(&self) -> impl Iterator<Item = EffectiveSetting> {
        P::SCHEMA.settings.iter().enumerate().filter_map(|(at, setting)| {
            let (value, source) = self.values.get(at)?;
            let is_computed = self.values.is_computed(at);
            Some(EffectiveSetting { name: setting.name, value, source, is_computed })
        })
    }

    /// `max_keys` or `key_labels`. `None` for a name without keys.
    fn most_keys<P: Policy>(&self, name: &str) -> Option<usize> {
        match self.effective::<P>().find(|setting| setting.name == name)?.value {
            SettingValue::Number(max) if self.keyed => max.try_into().ok(),
            _ => None,
        }
    }
}

/// An [`Instance`] of any policy.
pub(super) trait AnyInstance: Any + Send + Sync {
    /// Applies new settings and keeps the state.
    fn update(&self, about: About, deferred: &mut Deferred);
}

pub(crate) struct Instance<P: Policy> {
    /// The only state of a name without keys; otherwise that of the calls which have none.
    pub(crate) main: Lease<P>,
    keys: Option<Arc<Keys<P>>>,
    /// Whether its uses have `fair`.
    pub(crate) is_fair: bool,
    reporter: Arc<Reporter>,
    about: Mutex<About>,
}

impl<P: Policy> Instance<P> {
    pub(super) fn new(name: &'static str, about: About, bus: Arc<Bus>) -> Self {
        let reporter = Arc::new(Reporter::new(P::KIND, name, bus));
        let core = P::Core::new(&about.settings(), Arc::clone(&reporter), about.keyed);
        if about.critical {
            core.mark_critical();
        }
        let keys = about.most_keys::<P>("max_keys").map(|max| {
            let keys = Keys::new(max, OVERFLOW_SHARES, Arc::clone(&reporter));
            keys.set_max_labels(about.most_keys::<P>("key_labels").unwrap_or(0));
            Arc::new(keys)
        });
        Self {
            main: Lease::without_key(core),
            keys,
            is_fair: about.fair,
            reporter,
            about: Mutex::new(about),
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.reporter.name()
    }

    pub(crate) fn is_keyed(&self) -> bool {
        self.keys.is_some()
    }

    /// The state of `key`, which is created if need be, and kept while the lease lives.
    pub(crate) fn lease(&self, key: &(impl Key + ?Sized)) -> Lease<P> {
        match &self.keys {
            Some(keys) => key.with_text(|key| keys.lease(key, &self.main)),
            None => self.main.clone(),
        }
    }

    /// Reads one key's state, without creating or refreshing it.
    pub(crate) fn read_key<R>(
        &self,
        key: &(impl Key + ?Sized),
        read: impl FnOnce(&P::Core) -> R,
    ) -> Option<R> {
        let core = key.with_text(|key| self.keys.as_ref()?.peek(key, &self.main))?;
        Some(read(&core))
    }

    pub(crate) fn read_keys<R>(&self, read: impl Fn(&P::Core) -> R) -> Vec<(String, R)> {
        self.keys.as_ref().map(|keys| keys.read_all(&self.main, read)).unwrap_or_default()
    }

    /// Changes the name's state and that of every key; no key is created meanwhile.
    pub(crate) fn change_all(&self, mut change: impl FnMut(&P::Core)) {
        match &self.keys {
            Some(keys) => keys.change_all(&self.main, change),
            None => change(&self.main),
        }
    }

    pub(crate) fn stats(&self) -> P::Stats {
        let cores = self.keys.as_ref().map(|keys| keys.cores()).unwrap_or_default();
        self.main.stats(&cores.iter().map(|core| &**core).collect::<Vec<_>>())
    }

    pub(crate) fn snapshot(&self) -> InstanceSnapshot<P> {
        let about = self.about.lock().clone();
        let labelled = self.keys.iter().flat_map(|keys| keys.labelled());
        InstanceSnapshot {
            name: self.name(),
            settings: about.settings(),
            effective: about.effective::<P>().collect(),
            critical: about.critical,
            functions: about.functions,
            keys: self.keys.as_ref().map(|keys| keys.stats()),
            labelled_keys: labelled.map(|key| (key.key().into(), key.stats(&[]))).collect(),
            stats: self.stats(),
        }
    }
}

impl<P: Policy> AnyInstance for Instance<P> {
    fn update(&self, new: About, deferred: &mut Deferred) {
        let mut about = self.about.lock();
        let changes: Vec<_> = (about.effective::<P>().zip(new.effective::<P>()))
            .filter(|(old, new)| old.value != new.value)
            .map(|(old, new)| EventKind::SettingChanged {
                setting: new.name,
                from: old.value,
                to: new.value,
            })
            .collect();
        if new.critical && !about.critical {
            self.change_all(P::Core::mark_critical);
        }
        // The same value can mean more once it is written.
        let is_same = about.settings::<P>() == new.settings();
        *about = new;
        if is_same {
            return;
        }
        for change in changes {
            self.reporter.post(None, change, None);
        }
        deferred.reporters.push(Arc::clone(&self.reporter));
        let settings = about.settings();
        self.change_all(|core| core.reconfigure(&settings, deferred));
        if let (Some(keys), Some(max)) = (&self.keys, about.most_keys::<P>("max_keys")) {
            keys.set_max(max, &self.main);
            keys.set_max_labels(about.most_keys::<P>("key_labels").unwrap_or(0));
        }
    }
}
