//! A real bulkhead against a count and a list.

use std::cmp::Reverse;

use resilience_core::{Priority, UnavailableKind, bulkhead, registry};

use crate::caller::{Body, Caller, Ending, Error};
use crate::cases::{Case, configure, for_each_case, pass, settle};

const PRIORITIES: [Priority; 3] = [Priority::Low, Priority::Normal, Priority::High];

#[bulkhead(name = "modelled", max = 1)]
async fn plain(body: Body) -> Result<(), Error> {
    body.run().await
}

#[bulkhead(name = "ranked", max = 1, priority = priority, fair = tenant)]
async fn ranked(priority: Priority, tenant: u8, body: Body) -> Result<(), Error> {
    body.run().await
}

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    Plain,
    Ranked,
    /// It promises no order among equals and no exact wait, so the model follows the bulkhead in those.
    RankedWithAutoWait,
}

impl Variant {
    fn name(self) -> &'static str {
        if self == Self::Plain { "modelled" } else { "ranked" }
    }
}

#[derive(Clone, Copy, Debug)]
struct Settings {
    max: usize,
    queue: usize,
    /// `None` is "auto".
    wait: Option<u64>,
}

impl Settings {
    fn random(case: &mut Case, variant: Variant) -> Self {
        let max = case.rng.usize(1..=4);
        if variant == Variant::RankedWithAutoWait {
            return Self { max, queue: 100, wait: None };
        }
        Self { max, queue: case.rng.usize(1..=6), wait: Some(case.pick(&[0, 100, 100, 300, 300])) }
    }

    fn apply(self, variant: Variant) {
        let Self { max, queue, wait } = self;
        let queue = if wait == Some(0) { String::new() } else { format!("queue = {queue}") };
        let wait = wait.map_or("auto".into(), |wait| format!("{wait}ms"));
        configure(&format!("[bulkhead.{}]\nmax = {max}\nwait = '{wait}'\n{queue}", variant.name()));
    }
}

#[derive(Debug)]
enum Step {
    Start(Priority, Option<u8>),
    End(usize, Ending),
    Leave(usize),
    /// A call ends, and the next waiter is dropped before it can use the permit.
    EndAsWaiterLeaves,
    Pass(u64),
    Configure(Settings),
}

struct Call {
    caller: Caller,
    priority: Priority,
    /// `None` without `fair`.
    tenant: Option<u8>,
    /// The moment at which it gives up waiting.
    deadline: u64,
    /// When its tenant began to wait with this priority, or has since started or ended a call.
    turn: u64,
}

struct Model {
    variant: Variant,
    settings: Settings,
    running: Vec<Call>,
    /// In order of arrival.
    waiting: Vec<Call>,
    refused: Vec<Call>,
    admitted: u64,
    turns: u64,
}

impl Model {
    fn random_step(&self, case: &mut Case) -> Step {
        let (running, waiting) = (self.running.len(), self.waiting.len());
        match case.rng.u32(..100) {
            0..25 if running > 0 => Step::End(case.rng.usize(..running), case.pick(&Ending::ALL)),
            25..32 if waiting > 0 => Step::Leave(case.rng.usize(..waiting)),
            32..37 if waiting > 0 => Step::EndAsWaiterLeaves,
            37..50 => Step::Pass(case.pick(&[1, 50, 99, 100])),
            50..55 => Step::Configure(Settings::random(case, self.variant)),
            _ if self.variant == Variant::Plain => Step::Start(Priority::Normal, None),
            _ => Step::Start(case.pick(&PRIORITIES), Some(case.rng.u8(..3))),
        }
    }

    async fn take(&mut self, case: &Case, step: Step) {
        let Settings { max, queue, wait } = self.settings;
        match step {
            Step::Start(priority, tenant) => {
                let caller = match tenant {
                    Some(tenant) => Caller::spawn(|body| ranked(priority, tenant, body)),
                    None => Caller::spawn(plain),
                };
                let is_full = self.running.len() >= max;
                let deadline = wait.filter(|_| is_full).map_or(u64::MAX, |wait| case.now() + wait);
                self.turns += 1;
                let equal =
                    self.waiting.iter().find(|it| (it.priority, it.tenant) == (priority, tenant));
                let turn = equal.map_or(self.turns, |it| it.turn);
                let call = Call { caller, priority, tenant, deadline, turn };
                if is_full && wait == Some(0) {
                    self.refused.push(call);
                } else {
                    self.waiting.push(call);
                    if is_full && self.waiting.len() > queue {
                        self.refused.push(self.waiting.remove(self.least_deserving()));
                    }
                }
            }
            Step::End(position, ending) => self.end(position, ending),
            Step::Leave(position) => self.waiting.remove(position).caller.end(Ending::Cancelled),
            Step::EndAsWaiterLeaves => {
                self.end(0, Ending::Success);
                let call = self.waiting.remove(self.most_deserving());
                if self.running.len() < max {
                    self.send_to_back(call.tenant);
                }
                call.caller.end(Ending::Cancelled);
            }
            Step::Pass(time) => pass(time).await,
            Step::Configure(settings) => {
                settings.apply(self.variant);
                self.settings = settings;
            }
        }
        settle().await;
        let is_auto = self.variant == Variant::RankedWithAutoWait;
        let has_given_up = |call: &mut Call| {
            call.deadline <= case.now() || is_auto && call.caller.refused().is_some()
        };
        self.refused.extend(self.waiting.extract_if(.., has_given_up));
        while self.running.len() < self.settings.max && !self.waiting.is_empty() {
            let call = self.waiting.remove(self.most_deserving());
            self.send_to_back(call.tenant);
            self.running.push(call);
            self.admitted += 1;
        }
    }

    fn end(&mut self, position: usize, ending: Ending) {
        let call = self.running.remove(position);
        self.send_to_back(call.tenant);
        call.caller.end(ending);
    }

    fn send_to_back(&mut self, tenant: Option<u8>) {
        self.turns += 1;
        for call in self.waiting.iter_mut().filter(|it| it.tenant == tenant) {
            call.turn = self.turns;
        }
    }

    /// The calls that the tenant of this one has running.
    fn running_beside(&self, call: &Call) -> usize {
        self.running.iter().filter(|it| it.tenant.is_some() && it.tenant == call.tenant).count()
    }

    /// The highest priority, then the tenant with the fewest calls running, then the one whose turn it is,
    /// then the first to come.
    fn most_deserving(&self) -> usize {
        let rank = |&position: &usize| {
            let call = &self.waiting[position];
            let is_passed_over =
                self.variant == Variant::RankedWithAutoWait && call.caller.started().is_none();
            (Reverse(call.priority), self.running_beside(call), is_passed_over, call.turn, position)
        };
        (0..self.waiting.len()).min_by_key(rank).unwrap()
    }

    /// The lowest priority, then the tenant with the most calls that run or wait, then the last to come.
    fn least_deserving(&self) -> usize {
        let rank = |&position: &usize| {
            let call = &self.waiting[position];
            let is_equal = |it: &&Call| (it.priority, it.tenant) == (call.priority, call.tenant);
            let calls = self.running_beside(call) + self.waiting.iter().filter(is_equal).count();
            (Reverse(call.priority), calls, position)
        };
        (0..self.waiting.len()).max_by_key(rank).unwrap()
    }

    fn compare(&self) {
        let fate = |Call { caller, .. }: &Call| {
            (caller.started().is_some(), caller.refused().map(|(_, refusal)| refusal.kind()))
        };
        for call in &self.running {
            assert_eq!(fate(call), (true, None), "a call that should run");
        }
        for call in &self.waiting {
            assert_eq!(fate(call), (false, None), "a call that should wait");
        }
        for call in &self.refused {
            assert_eq!(fate(call), (false, Some(UnavailableKind::BulkheadFull)));
        }

        let real = registry().bulkhead(self.variant.name()).unwrap().snapshot();
        let free = self.settings.max.saturating_sub(self.running.len());
        assert_eq!(
            [real.in_flight, real.available, real.queued, real.rejected],
            [self.running.len(), free, self.waiting.len(), self.refused.len()].map(|n| n as u64),
        );
        assert_eq!(real.admitted, self.admitted);
        for priority in PRIORITIES {
            let refused = self.refused.iter().filter(|call| call.priority == priority);
            assert_eq!(real.rejected_with(priority), refused.count() as u64);
        }
    }
}

fn check(variant: Variant) {
    for_each_case(async |case| {
        let settings = Settings::random(case, variant);
        case.note(&settings);
        settings.apply(variant);
        let mut model = Model {
            variant,
            settings,
            running: vec![],
            waiting: vec![],
            refused: vec![],
            admitted: 0,
            turns: 0,
        };
        for _ in 0..100 {
            let step = model.random_step(case);
            case.note(&step);
            model.take(case, step).await;
            model.compare();
        }
    });
}

#[test]
fn a_bulkhead_serves_its_queue_in_order_and_within_its_limits() {
    check(Variant::Plain);
}

#[test]
fn a_permit_goes_to_the_highest_priority_and_then_to_the_tenant_with_the_fewest_calls() {
    check(Variant::Ranked);
}

#[test]
fn an_automatic_wait_keeps_to_priorities_and_tenants_too() {
    check(Variant::RankedWithAutoWait);
}
