//! Tells a queue from slower work where the limit is too small to cut.
//!
//! A limit of a few calls can rest for ever at a latency that is a little too high. Other replicas may
//! keep a queue at the dependency, or the work may have become slower. Only many more calls show which, so
//! the limit is stretched for one round.

use super::algorithm::Measurement;
use super::tuning::{
    SMALL_LIMIT, SMALLER_LOAD, SMALLEST_ROUND, STRETCH_AFTER, STRETCH_AGAIN, STRETCHED_LIMIT,
    UNCHANGED,
};

#[derive(Debug, Default)]
pub(super) struct Stretch {
    /// The seconds of slow rounds at a small limit until the next stretch, once there has been such a round.
    left: Option<f64>,
    /// During a stretch: the limit to return to, and its latency.
    before: Option<(f64, f64)>,
}

/// What becomes of the limit.
pub(super) enum Step {
    Begin(f64),
    /// There is a queue.
    Return(f64),
    /// There is none.
    Stay,
}

impl Stretch {
    pub(super) fn next(&mut self, limit: f64, is_slow: bool, round: &Measurement) -> Option<Step> {
        if let Some((limit, latency)) = self.before.take() {
            let stays =
                limit <= SMALLER_LOAD * round.load && round.latency() <= UNCHANGED * latency;
            self.left = (!stays).then(|| jittered(STRETCH_AGAIN));
            return Some(if stays { Step::Stay } else { Step::Return(limit) });
        }
        if limit >= SMALL_LIMIT || !is_slow || !round.has_held_back {
            return None;
        }
        let left = self.left.get_or_insert_with(|| jittered(STRETCH_AFTER));
        // A round counts for at most a second, so that slow calls are not stretched in every other one.
        *left -= (SMALLEST_ROUND as f64 / round.rate()).min(1.0);
        (*left <= 0.0).then(|| {
            self.before = Some((limit, round.latency()));
            Step::Begin(STRETCHED_LIMIT)
        })
    }
}

/// Up to a third shorter, so that replicas do not all stretch at once.
fn jittered(seconds: f64) -> f64 {
    seconds * (1.0 - fastrand::f64() / 3.0)
}
