/// `resilience-marker` submits one, and `resilience-core` looks for it. The list is here, as reading
/// a list in `resilience-marker` would make the linker keep that crate.
pub struct LinkMarker;

inventory::collect!(LinkMarker);
