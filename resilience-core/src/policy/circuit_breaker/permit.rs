//! A call's proof of admission.

/// Says under which state a call was admitted, so that a late result can be told from a current
/// one, and what else the call must attend to. It is one word, so that the gate can hand it out with
/// one atomic load, and one test finds the usual call, which has nothing to attend to.
///
/// The machine draws every generation and every probe's id from one rising serial, which fills the
/// upper bits. The lower ones are *marks*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Permit(pub(super) u64);

/// The probe of the same breaker from inside which a call is made.
#[derive(Clone, Copy)]
pub(crate) enum Caller {
    None,
    /// The call shares the probe's slot, and only the probe's own outcome counts.
    Probing(Permit),
    /// The call has the slot on loan, and its outcome counts in the probe's place.
    Lending(Permit),
}

const VOID: u64 = 1;
const PROBE: u64 = 2;
const CRITICAL: u64 = 4;
const SLOW_CALL: u64 = 8;
const WATCHED: u64 = 16;
const WAS_SLOW: u64 = 32;
const MARK_BITS: u32 = 6;

impl Permit {
    /// No admission.
    pub(crate) const NONE: Self = Self(VOID);
    /// Admitted by a disabled breaker: not even counted.
    pub(super) const UNCOUNTED: Self = Self::of_generation(1);
    /// Admitted from inside a probe. No generation matches it, so it is only counted.
    pub(super) const NESTED: Self = Self::of_generation(2);
    /// The first serial that leaves the constants above unambiguous.
    pub(super) const FIRST_SERIAL: u64 = 3;

    pub(super) const fn of_generation(generation: u64) -> Self {
        Self(generation << MARK_BITS)
    }

    pub(super) fn of_probe(id: u64) -> Self {
        Self(id << MARK_BITS | PROBE)
    }

    /// With the marks that all permits of a breaker have, void ones too.
    pub(super) fn marked(self, is_critical: bool, has_slow_call: bool) -> Self {
        Self(
            self.0
                | if is_critical { CRITICAL } else { 0 }
                | if has_slow_call { SLOW_CALL } else { 0 },
        )
    }

    #[inline]
    pub(crate) fn admits(self) -> bool {
        self.0 & VOID == 0
    }

    #[inline]
    pub(crate) fn is_marked(self) -> bool {
        self.0 & ((1 << MARK_BITS) - 1) != 0
    }

    /// Whether it holds a slot, as a probe or during slow start.
    #[inline]
    pub(crate) fn is_probe(self) -> bool {
        self.0 & PROBE != 0
    }

    #[inline]
    pub(crate) fn is_critical(self) -> bool {
        self.0 & CRITICAL != 0
    }

    /// Whether the breaker wants to know when the body started.
    #[inline]
    pub(crate) fn has_slow_call(self) -> bool {
        self.0 & SLOW_CALL != 0
    }

    /// Marks a call that the machine is watching, and must hear the end of.
    pub(crate) fn watched(self) -> Self {
        Self(self.0 | WATCHED)
    }

    /// Marks a stream whose opening took longer than `slow_call`.
    pub(super) fn slow_if(self, was_slow: bool) -> Self {
        Self(self.0 | if was_slow { WAS_SLOW } else { 0 })
    }

    pub(super) fn was_slow(self) -> bool {
        self.0 & WAS_SLOW != 0
    }

    pub(super) fn without_slot(self) -> Self {
        Self(self.0 & !PROBE)
    }

    pub(super) fn is_watched(self) -> bool {
        self.0 & WATCHED != 0
    }

    /// Whether the breaker wants to hear of the call at all.
    #[inline]
    pub(super) fn is_counted(self) -> bool {
        self.serial() > Self::UNCOUNTED.serial()
    }

    #[inline]
    pub(super) fn serial(self) -> u64 {
        self.0 >> MARK_BITS
    }
}
