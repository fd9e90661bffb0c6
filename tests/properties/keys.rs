//! Which keys are kept, under each of the three policies that have them.

use std::collections::{BTreeMap, BTreeSet};

use resilience_core::{
    BulkheadSettings, CircuitBreakerSettings, Handle, KeyedPolicy, RateLimitSettings, State,
    bulkhead, circuit_breaker, rate_limit, registry,
};

use crate::caller::{Body, Caller, Ending, Error};
use crate::cases::{Case, for_each_case, pass, settle};

const MAX_KEYS: u32 = 3;

#[circuit_breaker(name = "keyed", key = key, max_keys = MAX_KEYS, window = 1, cooldown = "1s", hang = "off")]
async fn behind_breaker(key: u8, body: Body) -> Result<(), Error> {
    body.run().await
}

#[bulkhead(name = "keyed", key = key, max_keys = MAX_KEYS, max = 2)]
async fn behind_bulkhead(key: u8, body: Body) -> Result<(), Error> {
    body.run().await
}

#[rate_limit(name = "keyed", key = key, max_keys = MAX_KEYS, rate = 2, per = "1s")]
async fn behind_rate_limit(key: u8, body: Body) -> Result<(), Error> {
    body.run().await
}

#[derive(Debug)]
enum Step {
    Start(u8),
    End(usize, Ending),
    Pass(u64),
}

/// The steps at which a key's calls last started and ended. Either may count as its last use.
#[derive(Clone, Copy)]
struct Used {
    started: usize,
    ended: usize,
}

struct Model<P: KeyedPolicy> {
    real: Handle<P>,
    call: fn(u8) -> Caller,
    /// Whether a key in this state has a cooldown running or rate spent.
    must_remember: fn(&P::KeyState) -> bool,
    /// Whether a key in this state goes only after the healthy ones.
    is_ailing: fn(&P::KeyState) -> bool,
    /// Whether a key stays in the overflow while it has a call running there.
    shares_overflow: bool,
    /// Whether a new key overflows when none is idle. If not, it is kept beyond `max_keys`.
    can_overflow: bool,
    /// The keys whose latest call failed in the overflow. They cannot open there, but are ailing.
    failed_as_guests: BTreeSet<u8>,
    checks_order: bool,
    tracked: BTreeMap<u8, Used>,
    running: Vec<(Caller, u8)>,
    /// When each body started, and with which key.
    starts: Vec<(u64, u8)>,
    evicted: u64,
    overflowed: u64,
}

impl Model<CircuitBreakerSettings> {
    fn of_breaker() -> Self {
        let call = |key| Caller::spawn(|body| behind_breaker(key, body));
        let real = registry().circuit_breaker("keyed").unwrap();
        Self {
            is_ailing: |&state| state == State::HalfOpen,
            shares_overflow: false,
            ..Self::new(real, call, |&state| state == State::Open)
        }
    }
}

impl Model<BulkheadSettings> {
    fn of_bulkhead() -> Self {
        let call = |key| Caller::spawn(|body| behind_bulkhead(key, body));
        let real = registry().bulkhead("keyed").unwrap();
        Self { can_overflow: false, ..Self::new(real, call, |_| false) }
    }
}

impl Model<RateLimitSettings> {
    fn of_rate_limit() -> Self {
        let call = |key| Caller::spawn(|body| behind_rate_limit(key, body));
        Self::new(registry().rate_limit("keyed").unwrap(), call, |&available| available < 2)
    }
}

impl<P: KeyedPolicy> Model<P> {
    fn new(
        real: Handle<P>,
        call: fn(u8) -> Caller,
        must_remember: fn(&P::KeyState) -> bool,
    ) -> Self {
        let (tracked, running) = Default::default();
        Self {
            real,
            call,
            must_remember,
            is_ailing: |_| false,
            shares_overflow: true,
            can_overflow: true,
            failed_as_guests: BTreeSet::new(),
            checks_order: false,
            tracked,
            running,
            starts: Vec::new(),
            evicted: 0,
            overflowed: 0,
        }
    }

    /// Also checks which of the idle keys is evicted.
    fn in_order(self) -> Self {
        Self { checks_order: true, ..self }
    }

    async fn check(self, case: &mut Case) {
        self.check_also(case, |_| {}).await;
    }

    async fn check_also(mut self, case: &mut Case, invariant: fn(&Self)) {
        for index in 0..100 {
            let running = self.running.len();
            let step = match case.rng.u32(..100) {
                0..45 if running > 0 => {
                    Step::End(case.rng.usize(..running), case.pick(&Ending::ALL))
                }
                45..60 => Step::Pass(case.pick(&[1, 250, 499, 500, 1000])),
                _ => Step::Start(case.rng.u8(..6)),
            };
            case.note(&step);
            match step {
                Step::Start(key) => self.start(key, index, case.now()).await,
                Step::End(position, ending) => {
                    let (caller, key) = self.running.remove(position);
                    caller.end(ending);
                    settle().await;
                    self.note_ending(key, ending, index);
                }
                Step::Pass(time) => pass(time).await,
            }
            self.compare();
            invariant(&self);
        }
    }

    fn note_ending(&mut self, key: u8, ending: Ending, index: usize) {
        let is_guest = self.tracked.get_mut(&key).map(|used| used.ended = index).is_none();
        if ending == Ending::Success || is_guest && !self.is_running(key) {
            self.failed_as_guests.remove(&key);
        } else if is_guest
            && !self.shares_overflow
            && matches!(ending, Ending::Failure | Ending::Panic)
        {
            self.failed_as_guests.insert(key);
        }
    }

    async fn start(&mut self, key: u8, index: usize, now: u64) {
        let mut idle: Vec<_> =
            self.tracked.keys().copied().filter(|&key| self.is_idle(key)).collect();
        let is_healthy = |key: &u8| {
            !self.failed_as_guests.contains(key)
                && !(self.is_ailing)(&self.real.key_state(key).unwrap())
        };
        if idle.iter().any(is_healthy) {
            idle.retain(is_healthy);
        }
        let is_guest = !self.tracked.contains_key(&key) && self.is_running(key);
        let caller = (self.call)(key);
        settle().await;

        let excess = if self.tracked.contains_key(&key) {
            0
        } else {
            (self.tracked.len() + 1).saturating_sub(MAX_KEYS as usize)
        };
        let has_no_room = excess > idle.len() || (is_guest && self.shares_overflow);
        if has_no_room && self.can_overflow {
            self.overflowed += 1;
        } else {
            self.evict(excess.min(idle.len()), &idle);
            self.tracked.insert(key, Used { started: index, ended: index });
        }
        if caller.started().is_some() {
            self.starts.push((now, key));
            self.running.push((caller, key));
        }
    }

    fn is_running(&self, key: u8) -> bool {
        self.running.iter().any(|(_, other)| *other == key)
    }

    fn is_idle(&self, key: u8) -> bool {
        !self.is_running(key) && !(self.must_remember)(&self.real.key_state(key).unwrap())
    }

    fn evict(&mut self, count: usize, idle: &[u8]) {
        let (victims, kept): (Vec<u8>, Vec<u8>) =
            idle.iter().partition(|&&key| self.real.key_state(key).is_none());
        assert_eq!(victims.len(), count, "idle keys that were evicted");
        for victim in &victims {
            if self.checks_order {
                let older =
                    kept.iter().find(|key| self.tracked[key].ended < self.tracked[victim].started);
                assert_eq!(older, None, "a key that was older than {victim}");
            }
            self.tracked.remove(victim);
            self.failed_as_guests.remove(victim);
            self.evicted += 1;
        }
    }

    fn compare(&self) {
        let mut keys: Vec<u8> =
            self.real.keys().iter().map(|(key, _)| key.parse().unwrap()).collect();
        keys.sort_unstable();
        assert_eq!(keys, self.tracked.keys().copied().collect::<Vec<_>>());
        let stats = self.real.snapshot().keys.unwrap();
        assert_eq!((stats.evicted, stats.overflowed), (self.evicted, self.overflowed));
    }
}

#[test]
fn a_breaker_keeps_a_key_that_is_running_or_open() {
    for_each_case(async |case| Model::of_breaker().check(case).await);
}

#[test]
fn a_rate_limit_keeps_a_key_that_is_running_or_has_spent_rate() {
    for_each_case(async |case| Model::of_rate_limit().check(case).await);
}

#[test]
fn a_bulkhead_evicts_the_least_recently_used_of_its_idle_keys() {
    for_each_case(async |case| Model::of_bulkhead().in_order().check(case).await);
}

#[test]
fn a_breaker_evicts_the_least_recently_used_of_its_idle_keys_and_healthy_ones_first() {
    for_each_case(async |case| Model::of_breaker().in_order().check(case).await);
}

#[test]
fn a_rate_limit_evicts_the_least_recently_used_of_its_idle_keys() {
    for_each_case(async |case| Model::of_rate_limit().in_order().check(case).await);
}

#[test]
fn no_key_exceeds_its_permits_within_or_beyond_max_keys() {
    let invariant = |model: &Model<_>| {
        for key in 0..6 {
            assert!(model.running.iter().filter(|(_, other)| *other == key).count() <= 2);
        }
    };
    for_each_case(async |case| Model::of_bulkhead().check_also(case, invariant).await);
}

#[test]
fn no_key_exceeds_its_rate_in_or_out_of_the_overflow() {
    let invariant = |model: &Model<_>| {
        let Some(&(now, key)) = model.starts.last() else { return };
        let recent =
            model.starts.iter().filter(|&&(time, other)| other == key && now - time < 1000);
        assert!(recent.count() <= 2);
    };
    for_each_case(async |case| Model::of_rate_limit().check_also(case, invariant).await);
}
