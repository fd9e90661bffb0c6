//! The spread of recent latencies, from which any percentile can be read.

use crate::util::clock::Nanos;

/// Each doubling of the time has this many buckets, so a reading is at most an eighth too high.
const STEPS: u64 = 8;
/// From a microsecond to hours.
const BUCKETS: usize = 256;
/// A sample's first weight. With one, halving would wipe out the rare ones, which are the tail.
const WEIGHT: u16 = 32;
/// At so many samples' weight, all are halved.
const MEMORY: u16 = 1500;

#[derive(Clone, Debug)]
pub(crate) struct Histogram {
    weights: [u16; BUCKETS],
    total: u16,
}

impl Histogram {
    pub(crate) fn new() -> Self {
        Self { weights: [0; BUCKETS], total: 0 }
    }

    pub(crate) fn add(&mut self, took: Nanos) {
        if self.total >= MEMORY * WEIGHT {
            self.weights = self.weights.map(|weight| weight / 2);
            self.total = self.weights.iter().sum();
        }
        self.weights[bucket(took / 1000)] += WEIGHT;
        self.total += WEIGHT;
    }

    /// The time within which this percentage ended. `None` before the first sample.
    pub(crate) fn percentile(&self, percent: u32) -> Option<Nanos> {
        Self::percentile_of(std::slice::from_ref(self), percent)
    }

    /// The same for the samples of several together.
    pub(crate) fn percentile_of(all: &[Self], percent: u32) -> Option<Nanos> {
        let total: u32 = all.iter().map(|it| u32::from(it.total)).sum();
        let (wanted, mut seen) = ((total * percent).div_ceil(100).max(1), 0);
        let index = (0..BUCKETS).position(|index| {
            seen += all.iter().map(|it| u32::from(it.weights[index])).sum::<u32>();
            seen >= wanted
        })?;
        Some(start(index as u64 + 1) * 1000)
    }
}

fn bucket(micros: u64) -> usize {
    let shift = micros.max(STEPS).ilog2() - STEPS.ilog2();
    let index = u64::from(shift) * STEPS + (micros >> shift);
    usize::try_from(index).map_or(BUCKETS - 1, |index| index.min(BUCKETS - 1))
}

/// The fewest microseconds in a bucket.
fn start(index: u64) -> u64 {
    let shift = (index / STEPS).saturating_sub(1);
    (index - shift * STEPS) << shift
}

#[cfg(test)]
mod tests {
    use super::Histogram;

    #[test]
    fn a_reading_is_never_low_and_at_most_an_eighth_high() {
        for micros in (0..40).map(|power| 1.7_f64.powi(power)) {
            let took = std::time::Duration::from_secs_f64(micros / 1e6).as_nanos();
            let (took, mut histogram) = (u64::try_from(took).unwrap(), Histogram::new());
            histogram.add(took);
            let read = histogram.percentile(50).unwrap();
            assert!(took < read && read <= took + took / 8 + 1000, "{took} reads as {read}");
        }
    }

    #[test]
    fn it_keeps_a_rare_tail_and_forgets_the_past() {
        let mut histogram = Histogram::new();
        assert_eq!(histogram.percentile(50), None);
        (0..5000).for_each(|_| histogram.add(u64::MAX));
        (0..20_000).for_each(|n| histogram.add(if n % 50 == 0 { 900_000 } else { 7000 }));
        assert_eq!([50, 95, 99].map(|p| histogram.percentile(p).unwrap()), [8000, 8000, 960_000]);
    }
}
