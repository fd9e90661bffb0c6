//! From a layer's names to its instances, looked up once.

use std::cmp::Reverse;
use std::fmt;

use super::leased::LayerGates;
use crate::call::gate::gate;
use crate::handle::{Bulkhead, CircuitBreaker, Handle, RateLimit, Timeout};
use crate::policy::bulkhead::Tenant;
use crate::policy::kind::PolicyKind;
use crate::policy::{KeyedPolicy, Policy};
use crate::registry::{InstanceSnapshot, Lease, registry};

/// Why a layer could not be built.
#[derive(Clone, PartialEq, Eq)]
pub struct LayerError(String);

impl fmt::Display for LayerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The same as `Display`, since `main` and `unwrap` print this form.
impl fmt::Debug for LayerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for LayerError {}

#[derive(Debug)]
pub(super) struct Instances {
    pub(super) circuit_breaker: Option<CircuitBreaker>,
    pub(super) rate_limit: Option<RateLimit>,
    pub(super) bulkhead: Option<Bulkhead>,
    pub(super) timeout: Option<Timeout>,
}

impl LayerError {
    pub(super) fn no_names() -> Self {
        Self(
            "the layer protects nothing; name a `circuit_breaker`, `rate_limit`, `bulkhead` or `timeout`"
                .into(),
        )
    }
}

impl Instances {
    pub(super) fn find(names: &[(PolicyKind, String)], has_key: bool) -> Result<Self, LayerError> {
        let mut search = Search { names, has_key, key_is_used: false };
        let instances = Self {
            circuit_breaker: search.find()?,
            rate_limit: search.find()?,
            bulkhead: search.find()?,
            timeout: search.find()?,
        };
        if has_key && !search.key_is_used {
            let names: Vec<_> =
                names.iter().map(|(kind, name)| format!("{kind} `{name}`")).collect();
            return Err(LayerError(format!(
                "the layer has a `key`, but none of its names has keys ({}); \
                 declare one with `key = …` or `keyed()`, or remove the layer's",
                names.join(", ")
            )));
        }
        Ok(instances)
    }

    /// For a layer whose calls end with the response's head.
    pub(super) fn check_needs_no_body(&self) -> Result<(), LayerError> {
        let Some(timeout) = &self.timeout else { return Ok(()) };
        let timer = timeout.core();
        let setting = match (timer.after().or(timer.total()), timer.idle(), timer.lifetime()) {
            (None, Some(_), _) => "idle",
            (None, _, Some(_)) => "lifetime",
            _ => return Ok(()),
        };
        Err(LayerError(format!(
            "timeout `{}` has only `{setting}`, which is about a response's body; \
             build the layer with `stream()`, or give the timeout an `after`",
            timeout.name()
        )))
    }

    /// The layer is a use of its bulkhead's name. So it must agree on `fair`, and its `priority`
    /// changes the default of `wait`.
    #[track_caller]
    pub(super) fn declare_rank(
        &self,
        has_priority: bool,
        has_fair: bool,
    ) -> Result<(), LayerError> {
        let bulkhead = self.bulkhead.as_ref();
        let fair = bulkhead.filter(|bulkhead| bulkhead.is_fair());
        match (fair.map(Handle::name), has_fair) {
            (Some(name), false) => Err(LayerError(format!(
                "bulkhead `{name}` has `fair`, but the layer has none; give it `fair` or `fair_str`"
            ))),
            (None, true) => Err(LayerError(
                "the layer has `fair`, but no bulkhead that has it; \
                 declare one with `fair = …` or `fair()`, or remove the layer's"
                    .into(),
            )),
            _ => match bulkhead.filter(|_| has_priority) {
                Some(bulkhead) => {
                    bulkhead.declare_priority().map_err(|error| LayerError(error.to_string()))
                }
                None => Ok(()),
            },
        }
    }

    /// The gates of a request with this key, if it has one.
    pub(super) fn gates(&self, key: Option<&str>, tenant: Tenant) -> LayerGates {
        let breaker = lease(self.circuit_breaker.as_ref(), key).map(gate);
        let rate_limit = lease(self.rate_limit.as_ref(), key).map(gate);
        let bulkhead =
            lease(self.bulkhead.as_ref(), key).map(|pool| gate(pool).ranked(None, tenant));
        ((breaker, rate_limit), bulkhead)
    }
}

fn lease<P: KeyedPolicy>(handle: Option<&Handle<P>>, key: Option<&str>) -> Option<Lease<P>> {
    handle.map(|handle| key.map_or_else(|| handle.own_lease(), |key| handle.lease(key)))
}

struct Search<'a> {
    names: &'a [(PolicyKind, String)],
    has_key: bool,
    key_is_used: bool,
}

impl Search<'_> {
    fn find<P: Policy>(&mut self) -> Result<Option<Handle<P>>, LayerError> {
        let kind = P::KIND;
        let mut names = self.names.iter().filter(|(other, _)| *other == kind).map(|(_, name)| name);
        let Some(name) = names.next() else { return Ok(None) };
        if let Some(second) = names.next() {
            return Err(LayerError(format!(
                "a layer takes one {kind}, but has `{name}` and `{second}`; use two layers"
            )));
        }
        let instance = registry().find::<P>(name).ok_or_else(|| missing(kind, name))?;
        if instance.is_keyed() && !self.has_key {
            return Err(LayerError(format!(
                "{kind} `{name}` has keys, but the layer has none; give it `key` or `key_str`"
            )));
        }
        if let Some(setting) = instance.snapshot().effective.iter().find(|it| it.is_computed) {
            return Err(LayerError(format!(
                "{kind} `{name}` computes `{}` for each call, which a layer cannot; \
                 put the attribute on the handler, or use another name",
                setting.name
            )));
        }
        self.key_is_used |= instance.is_keyed();
        Ok(Some(Handle::of(instance)))
    }
}

/// A name with a declaration error has no instance either, and must not be called unknown.
fn missing(kind: PolicyKind, name: &str) -> LayerError {
    let subject = format!("{kind} `{name}`:");
    let snapshot = registry().snapshot();
    if let Some(fault) = snapshot.declaration_errors.iter().find(|text| text.starts_with(&subject))
    {
        return LayerError(fault.clone());
    }
    let (required, known) = match kind {
        PolicyKind::RateLimit => (", rate = …", names(&snapshot.rate_limits)),
        PolicyKind::Bulkhead => (", max = …", names(&snapshot.bulkheads)),
        PolicyKind::Timeout => (", after = …", names(&snapshot.timeouts)),
        _ => ("", names(&snapshot.circuit_breakers)),
    };
    LayerError(format!(
        "no {kind} is named `{name}` ({}); declare it with `#[{kind}(name = {name:?}{required})]`, \
         or `register()` it before the layer is built",
        alternatives(name, known)
    ))
}

fn names<P: Policy>(instances: &[InstanceSnapshot<P>]) -> Vec<&'static str> {
    instances.iter().map(|instance| instance.name).collect()
}

/// Those that begin most like `name` come first, since a long list is cut short.
fn alternatives(name: &str, mut known: Vec<&str>) -> String {
    const SHOWN: usize = 10;
    known.sort_by_key(|other| {
        let pairs = name.bytes().zip(other.bytes());
        Reverse(pairs.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count())
    });
    let shown = known[..known.len().min(SHOWN)].join("`, `");
    match known.len() {
        0 => "none is declared".into(),
        1..=SHOWN => format!("declared: `{shown}`"),
        all => format!("declared: `{shown}` and {} more", all - SHOWN),
    }
}
