//! The troubles that a dependency has.

use super::weather::Kind::{self, Awkward, Harmless, Outage, Overload};
use super::weather::{Trouble, Weather};

/// 500 calls a second to a dependency that could serve about 1,300.
const BUSY: Weather = Weather {
    rate: 500.0,
    burst: 1,
    workers: 30.0,
    work: 0.02,
    spread: 0.5,
    failing: 0.0,
    hanging: false,
};
const QUIET: Weather = Weather { rate: 2.0, ..BUSY };
const SLOW: Weather = Weather { rate: 20.0, workers: 1000.0, work: 8.0, ..BUSY };
const FAN_OUT: Weather = Weather { rate: 100.0, burst: 200, ..BUSY };

type During = fn(Weather, f64) -> Weather;

const NOTHING: During = |calm, _| calm;
const DOWN: During = |calm, _| Weather { failing: 1.0, ..calm };
const HANGS: During = |calm, _| Weather { hanging: true, ..calm };
const SURGE: During = |calm, _| Weather { rate: calm.rate * 6.0, ..calm };

const fn trouble(
    name: &'static str,
    kind: Kind,
    calm: Weather,
    lasts: f64,
    during: During,
) -> Trouble {
    Trouble {
        name,
        kind,
        calm,
        during,
        lasts,
        patience: 2.0,
        cold: 1.0,
        cache: 1000.0,
        replicas: 1,
    }
}

/// Those of the mean.
#[rustfmt::skip]
pub const COMMON: [Trouble; 16] = [
    trouble("20% fail", Harmless, BUSY, 60.0, |calm, _| Weather { failing: 0.2, ..calm }),
    trouble("35% fail", Harmless, BUSY, 60.0, |calm, _| Weather { failing: 0.35, ..calm }),
    trouble("25% fail, quiet", Harmless, QUIET, 900.0, |calm, _| Weather { failing: 0.25, ..calm }),
    Trouble { patience: 60.0, ..trouble("slow by nature", Harmless, SLOW, 120.0, NOTHING) },
    trouble("fan-out", Harmless, FAN_OUT, 60.0, NOTHING),
    trouble("moved further away", Harmless, BUSY, 90.0, |calm, _| {
        Weather { work: calm.work * 6.0, workers: calm.workers * 6.0, ..calm }
    }),
    trouble("blip of 300 ms", Harmless, BUSY, 0.3, DOWN),

    trouble("down 10 s", Outage, BUSY, 10.0, DOWN),
    trouble("down 70 s", Outage, BUSY, 70.0, DOWN),
    trouble("down 70 s, quiet", Outage, QUIET, 70.0, DOWN),
    trouble("hangs", Outage, BUSY, 70.0, HANGS),
    Trouble { patience: 120.0, ..trouble("hangs, callers wait", Outage, BUSY, 70.0, HANGS) },
    Trouble { cold: 8.0, ..trouble("restarts cold", Outage, BUSY, 20.0, DOWN) },

    trouble("surge", Overload, BUSY, 30.0, SURGE),
    trouble("loses workers", Overload, BUSY, 30.0, |calm, _| Weather { workers: calm.workers / 5.0, ..calm }),
    trouble("work slows", Overload, BUSY, 30.0, |calm, _| Weather { work: calm.work * 8.0, ..calm }),
];

#[rustfmt::skip]
pub const AWKWARD: [Trouble; 10] = [
    trouble("flaps: 2 s down, 3 s up", Awkward, BUSY, 90.0, |calm, age| {
        if age % 5.0 < 2.0 { DOWN(calm, age) } else { calm }
    }),
    trouble("freezes 3 s in every 10", Awkward, BUSY, 60.0, |calm, age| {
        if age % 10.0 < 3.0 { HANGS(calm, age) } else { calm }
    }),
    trouble("heavy tail", Awkward, Weather { workers: 200.0, spread: 2.0, ..BUSY }, 60.0, NOTHING),
    Trouble {
        patience: 60.0,
        ..trouble("heavy tail, quiet", Awkward, Weather { work: 0.2, spread: 2.5, ..QUIET }, 900.0, NOTHING)
    },
    trouble("load rises slowly", Awkward, BUSY, 120.0, |calm, age| {
        Weather { rate: calm.rate * (1.0 + age / 40.0), ..calm }
    }),
    Trouble { replicas: 20, ..trouble("20 replicas, down 70 s", Awkward, BUSY, 70.0, DOWN) },
    Trouble { replicas: 20, ..trouble("20 replicas, surge", Awkward, BUSY, 30.0, SURGE) },
    Trouble {
        patience: 60.0,
        ..trouble("calls of 2 s, down 30 s", Awkward, Weather { rate: 100.0, work: 2.0, ..SLOW }, 30.0, DOWN)
    },
    trouble("fan-out, down 10 s", Awkward, FAN_OUT, 10.0, DOWN),
    Trouble { cold: 8.0, ..trouble("down 70 s, restarts cold", Awkward, BUSY, 70.0, DOWN) },
];
