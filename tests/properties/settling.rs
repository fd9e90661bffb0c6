//! Computed rates, refunds and debts, against a list of every charge.

use resilience_core::{Unavailable, UnavailableKind, rate_limit, registry};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::cases::{configure, for_each_case, pass, settle};

const PER: u64 = 1000;

/// The body says that it has started, and is then told what it has used, or `None` to fail.
#[rate_limit(name = "plans", key = tenant, rate = rate, cost = cost, settle = |used| *used)]
async fn complete(
    (tenant, rate, cost): (usize, i64, u64),
    started: oneshot::Sender<()>,
    used: oneshot::Receiver<Option<i64>>,
) -> Result<i64, Option<Unavailable>> {
    started.send(()).unwrap();
    used.await.unwrap().ok_or(None)
}

struct Caller {
    tenant: usize,
    cost: u64,
    started: oneshot::Receiver<()>,
    used: oneshot::Sender<Option<i64>>,
    task: JoinHandle<Result<i64, Option<Unavailable>>>,
}

#[derive(Default)]
struct Tenant {
    rate: u64,
    /// Each time with its tokens, as they stand after all settling so far.
    charges: Vec<(u64, u64)>,
}

impl Tenant {
    fn spent(&self, now: u64, per: u64) -> u64 {
        let within = self.charges.iter().filter(|(time, _)| now - time < per);
        within.fold(0, |sum, &(_, tokens)| sum.saturating_add(tokens))
    }
}

#[test]
fn no_call_starts_while_the_settled_cost_leaves_no_room_and_no_token_is_lost() {
    for_each_case(async |case| {
        // The larger scale has slices and a credit.
        let (scale, wait) = (case.pick(&[1, 1000]), case.pick(&[0, 0, 2500]));
        configure(&format!("rate_limit.plans.wait = '{wait}ms'"));
        let mut tenants = [Tenant::default(), Tenant::default()];
        let (mut waiting, mut running) = (Vec::<Caller>::new(), Vec::<(Caller, usize)>::new());
        for _ in 0..150 {
            let step = case.rng.u32(..100);
            if step < 45 {
                let (tenant, cost) =
                    (case.rng.usize(..2), (case.rng.i64(1..=6) * scale).unsigned_abs());
                let rate = case.pick(&[10, 10, 10, 10, 10, 10, 4, 20, 0, -3]) * scale;
                let rate = if case.chance(2) { i64::MAX } else { rate };
                case.note(&("call", tenant, rate, cost));
                tenants[tenant].rate = rate.clamp(0, 1_000_000_000).unsigned_abs();
                let ((start, started), (used, end)) = (oneshot::channel(), oneshot::channel());
                let task = tokio::spawn(complete((tenant, rate, cost), start, end));
                waiting.push(Caller { tenant, cost, started, used, task });
            } else if step < 80 && !running.is_empty() {
                let (caller, charge) = running.remove(case.rng.usize(..running.len()));
                let used = case.pick(&[0, 1, 2, 5, 9, 30, -1, i64::MAX]).saturating_mul(scale);
                let used = Some(used).filter(|_| case.chance(85));
                case.note(&("end", caller.tenant, caller.cost, used));
                caller.used.send(used).unwrap();
                let used = used.map_or(0, |used| used.try_into().unwrap_or(caller.cost));
                let charges = &mut tenants[caller.tenant].charges;
                charges[charge].1 = used.min(caller.cost);
                charges.push((case.now(), used.saturating_sub(caller.cost)));
            } else {
                // All tokens come back on this grid, so each start is seen at its own moment.
                pass(250).await;
            }
            settle().await;
            settle().await;

            let now = case.now();
            for mut caller in std::mem::take(&mut waiting) {
                let tenant = &mut tenants[caller.tenant];
                if caller.started.try_recv().is_ok() {
                    tenant.charges.push((now, caller.cost));
                    assert!(tenant.spent(now, PER) <= tenant.rate);
                    running.push((caller, tenant.charges.len() - 1));
                } else if caller.task.is_finished() {
                    let refusal = caller.task.await.unwrap().unwrap_err().unwrap();
                    let is_invalid = (1..caller.cost).contains(&tenant.rate);
                    assert_eq!(refusal.kind() == UnavailableKind::InvalidCost, is_invalid);
                } else {
                    waiting.push(caller);
                }
            }
            let limit = registry().rate_limit("plans").unwrap();
            for (key, tenant) in tenants.iter().enumerate().filter(|_| waiting.is_empty()) {
                let free = tenant.rate.saturating_sub(tenant.spent(now, PER));
                assert_eq!(limit.key_state(key).unwrap_or(0), free, "tenant {key}");
            }
        }
    });
}
