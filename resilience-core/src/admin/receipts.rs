//! Lets the page learn what became of an action that it cancelled, or whose answer was lost.
//!
//! The page names each attempt. Withdrawing one settles it for good: either it has been applied, and
//! the page is told so, or it never will be, even if a proxy still holds the request. The one exception
//! is a control that was sent to the fleet and got no answer: that stays in doubt.

use std::collections::VecDeque;

use axum::http::StatusCode;
use serde::Deserialize;

use super::refusal::Refusal;
use crate::admin::status_text::Text;
use crate::util::sync::Mutex;

/// Far more than operators make in the time that a request can be under way.
const KEPT: usize = 256;

/// The query that names an attempt.
#[derive(Deserialize)]
pub(super) struct AttemptQuery {
    pub(super) attempt: Option<u64>,
}

#[derive(Clone)]
pub(super) enum Receipt {
    UnderWay,
    /// With what it did.
    Applied(Text),
    /// With why nobody knows.
    InDoubt(String),
    NotApplied,
}

#[derive(Default)]
pub(super) struct Receipts(Mutex<VecDeque<(u64, Receipt)>>);

impl Receipts {
    /// Runs `act`, unless this attempt was made or withdrawn before. A browser repeats a request by
    /// itself when a connection breaks, and then gets the first one's answer. Dropped halfway, it leaves
    /// the attempt under way for good.
    pub(super) async fn once(
        &self,
        attempt: u64,
        act: impl Future<Output = Result<Text, Refusal>>,
    ) -> Result<Receipt, Refusal> {
        match self.claim(attempt, Receipt::UnderWay) {
            None => {}
            Some(Receipt::NotApplied) => {
                let cause = "this attempt was refused or withdrawn before";
                return Err(Refusal(StatusCode::CONFLICT, cause.into()));
            }
            Some(earlier) => return Ok(earlier),
        }
        // It logs and announces, so it runs outside the lock.
        let done = match act.await {
            Err(refusal) if refusal.is_in_doubt() => Ok(Receipt::InDoubt(refusal.1)),
            done => done.map(Receipt::Applied),
        };
        if let Some((_, fate)) = self.0.lock().iter_mut().find(|(known, _)| *known == attempt) {
            *fate = done.as_ref().map_or(Receipt::NotApplied, Receipt::clone);
        }
        done
    }

    pub(super) fn withdraw(&self, attempt: u64) -> Receipt {
        self.claim(attempt, Receipt::NotApplied).unwrap_or(Receipt::NotApplied)
    }

    /// Gives the attempt this fate, unless it has one, which is then returned.
    fn claim(&self, attempt: u64, fate: Receipt) -> Option<Receipt> {
        let mut fates = self.0.lock();
        if let Some((_, earlier)) = fates.iter().find(|(known, _)| *known == attempt) {
            return Some(earlier.clone());
        }
        if fates.len() == KEPT {
            fates.pop_front();
        }
        fates.push_back((attempt, fate));
        None
    }
}

#[cfg(test)]
mod tests {
    use super::{Receipt, Receipts, Refusal, StatusCode};

    #[tokio::test]
    async fn an_attempt_in_doubt_stays_so_when_it_is_repeated_or_withdrawn() {
        let receipts = Receipts::default();
        let refused = |status| async move { Err(Refusal(status, "no answer".into())) };
        let first = receipts.once(1, refused(StatusCode::GATEWAY_TIMEOUT)).await.ok();
        let repeated = receipts.once(1, async { panic!("it ran twice") }).await.ok();
        for receipt in [first, repeated, Some(receipts.withdraw(1))] {
            assert!(matches!(receipt, Some(Receipt::InDoubt(cause)) if cause == "no answer"));
        }

        assert!(receipts.once(2, refused(StatusCode::SERVICE_UNAVAILABLE)).await.is_err());
        assert!(matches!(receipts.withdraw(2), Receipt::NotApplied));
    }
}
