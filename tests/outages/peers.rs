//! What other limiters reach in the [compared overloads](super::overloads::COMPARED).
//!
//! These figures were measured outside this project, in virtual time and on one seed of the same plays.
//! failsafe-go 0.9.7 ran with its defaults, and the Go port of Netflix's Gradient2 with the settings of
//! Tripwire. Neither was told the priorities.

#[derive(Clone, Copy)]
pub struct Peers {
    /// The most calls a second that any limiter served, early versions of ours included.
    pub best_goodput: f64,
    /// The [score](super::score::Score::tripwire) of failsafe-go.
    pub failsafe_go: f64,
    #[allow(dead_code, reason = "only the benchmark prints it")]
    pub gradient2: f64,
}

const FIGURES: [(&str, f64, f64, f64); 14] = [
    ("tripwire, staged", 86.0, 319.0, 364.0),
    ("tripwire, comparison", 90.0, 190.0, 217.0),
    ("tripwire, Netflix", 112.0, 71.0, 88.0),
    ("tripwire, runaway", 92.0, 1043.0, 754.0),
    ("tripwire, prioritized", 121.0, 150.0, 156.0),
    ("tripwire, usage", 121.0, 149.0, 148.0),
    ("surge", 1328.0, 66.0, 83.0),
    ("surge, 20 replicas", 1343.0, 29.0, 29.0),
    ("loses workers", 265.0, 41.0, 59.0),
    ("work slows", 165.0, 20.0, 15.0),
    ("a flood of reports", 340.0, 32.0, 35.0),
    ("a noisy tenant", 1328.0, 47.0, 60.0),
    ("a tenant with expensive calls", 258.0, 24.0, 25.0),
    ("a surge of chats", 10.4, 5.0, 7.0),
];

pub fn in_play(name: &str) -> Peers {
    let figures = FIGURES.into_iter().find(|figures| figures.0 == name);
    let (_, best_goodput, failsafe_go, gradient2) = figures.expect("the play has been compared");
    Peers { best_goodput, failsafe_go, gradient2 }
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    let count = f64::from(u32::try_from(ratios.len()).unwrap());
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / count).exp()
}
