//! `#[failover]`.

mod computed;
mod hedged;
mod moving_on;
mod shapes;
mod spread;
mod with_others;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use resilience_core::{FailoverStats, Handling, Rules, registry};

use crate::support::{Error, Reply, Result, answer, ms};

/// A target that always gives the same reply. A success is its own number.
struct Host {
    id: u32,
    reply: Reply,
    calls: AtomicU32,
}

impl Host {
    async fn call(&self) -> Result {
        self.calls.fetch_add(1, Relaxed);
        answer(self.reply.clone()).await.map(|_| self.id)
    }
}

fn hosts<const N: usize>(replies: [Reply; N]) -> [Host; N] {
    let mut ids = 0..;
    replies.map(|reply| Host { id: ids.next().unwrap(), reply, calls: AtomicU32::new(0) })
}

/// How many calls have reached each.
fn calls<const N: usize>(hosts: &[Host; N]) -> [u32; N] {
    hosts.each_ref().map(|host| host.calls.load(Relaxed))
}

const REVOKED: Reply = Reply::of(Err(Error::Busy(401)));
const LOST: Reply = Reply::of(Err(Error::Busy(500)));

struct HostRules;

impl Rules<Error> for HostRules {
    fn ignore(&self, error: &Error) -> bool {
        matches!(error, Error::NotFound | Error::Busy(401))
    }

    fn concerns_target(&self, error: &Error) -> bool {
        *error == Error::Busy(401)
    }

    fn on_error(&self, error: &Error) -> Handling {
        match error {
            Error::Busy(500) => Handling::new().in_doubt(),
            Error::Busy(501) => Handling::new().not_retried(),
            Error::Busy(429) => Handling::new().retry_after(ms(5000)),
            _ => Handling::new(),
        }
    }
}

fn stats(name: &str) -> FailoverStats {
    registry().snapshot().failovers.into_iter().find(|it| it.name == name).unwrap().stats
}
