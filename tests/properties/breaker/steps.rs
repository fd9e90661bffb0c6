//! What can happen to a breaker. Times are multiples of 250 ms, or one off, to land on boundaries.

use resilience_core::Mode;

use super::model::{Settings, Window};
use crate::caller::Ending;
use crate::cases::Case;

const HELD: [Mode; 3] = [Mode::ForcedOpen, Mode::Disabled, Mode::MetricsOnly];

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// A call that ends at once.
    Call(Ending),
    /// A call that makes another under the same breaker, and then runs on.
    Nest(Ending),
    Start,
    /// Ends the running call at this position.
    End(usize, Ending),
    Pass(u64),
    ByHand(Option<Mode>),
    Configure(Settings),
}

impl Step {
    /// `trouble` is the percentage of calls that do not succeed.
    pub fn random(case: &mut Case, settings: Settings, running: usize, trouble: u32) -> Self {
        let ending =
            if case.chance(trouble) { case.pick(&Ending::ALL[1..]) } else { Ending::Success };
        match case.rng.u32(..100) {
            0..15 => Self::Start,
            15..33 if running > 0 => Self::End(case.rng.usize(..running), ending),
            33..50 => Self::Pass(case.pick(&[1, 249, 250, 250, 250, 500, 1000, 2000])),
            50..53 => Self::Nest(case.pick(&Ending::ALL[..3])),
            53 => Self::ByHand(Some(case.pick(&HELD))),
            54..56 => Self::ByHand(None),
            56..60 => Self::Configure(settings.varied(case)),
            _ => Self::Call(ending),
        }
    }
}

impl Settings {
    /// No cooldown, lease or time window is longer.
    pub const LONGEST_WAIT: u64 = 4000;
    /// No count window, `min_calls` or trial is larger.
    pub const MOST_CALLS: usize = 10;

    pub fn random(case: &mut Case) -> Self {
        let (window, most_calls) = match case.rng.usize(1..=Self::MOST_CALLS) {
            calls if case.chance(60) => (Window::Calls(calls), calls),
            calls => (Window::Seconds(case.rng.u64(1..=4)), calls),
        };
        let cooldown = case.pick(&[250, 500, 1000]);
        Self {
            failure_rate: case.pick(&[1, 25, 33, 34, 50, 50, 67, 100]),
            window,
            min_calls: case.rng.usize(1..=most_calls),
            slow_call: case.pick(&[None, Some(250), Some(1000)]),
            slow_call_rate: case.pick(&[1, 25, 50, 100]),
            consecutive_failures: case.pick(&[None, None, Some(1), Some(2), Some(3)]),
            cooldown,
            max_cooldown: cooldown * case.pick(&[1, 3, 4]),
            probes: case.rng.usize(1..=4),
            probe_lease: case.pick(&[250, 1000, 3000]),
            mode: Mode::Auto,
        }
    }

    /// Mostly keeps the window, whose calls then meet the new rates.
    fn varied(self, case: &mut Case) -> Self {
        let mut varied = Self::random(case);
        if case.chance(60) {
            varied.window = self.window;
            if let Window::Calls(calls) = self.window {
                varied.min_calls = varied.min_calls.min(calls);
            }
        }
        if case.chance(10) {
            varied.mode = case.pick(&HELD);
        }
        varied
    }

    pub fn to_toml(self) -> String {
        let time = |millis: u64| format!("'{millis}ms'");
        let off = || "'off'".to_owned();
        let window = match self.window {
            Window::Calls(calls) => calls.to_string(),
            Window::Seconds(seconds) => time(seconds * 1000),
        };
        let slow_call = self.slow_call.map_or_else(String::new, |limit| {
            format!("slow_call = {}\nslow_call_rate = {}", time(limit), self.slow_call_rate)
        });
        format!(
            "[circuit_breaker.modelled]
            failure_rate = {}
            window = {window}
            min_calls = {}
            {slow_call}
            consecutive_failures = {}
            cooldown = {}
            max_cooldown = {}
            probes = {}
            probe_lease = {}
            hang = 'off'
            mode = '{}'",
            self.failure_rate,
            self.min_calls,
            self.consecutive_failures.map_or_else(off, |run| run.to_string()),
            time(self.cooldown),
            time(self.max_cooldown),
            self.probes,
            time(self.probe_lease),
            self.mode.as_str(),
        )
    }
}
