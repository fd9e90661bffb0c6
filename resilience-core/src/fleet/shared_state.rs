//! The shared state: the one Redis hash that every replica reads in each round.
//!
//! In a healthy fleet it has two small fields, the epoch and the stamp of the controls. A breaker in
//! trouble adds its notices. The stored key is named `board`.

use std::collections::BTreeMap;
use std::time::Duration;

use super::error::FleetError;
use super::keys::Subject;
use super::notice::{Notice, Notices};
use super::record;
use super::server::{Batch, Fields};
use super::time::Time;

/// The field that is set once, and so tells when the server has lost its data.
pub(super) const EPOCH: &str = "epoch";
/// The field that changes with the controls.
pub(super) const CONTROLS_STAMP: &str = "controls";

#[derive(Default)]
pub(super) struct SharedState {
    pub(super) epoch: Option<String>,
    pub(super) controls_stamp: String,
    pub(super) notices: BTreeMap<Subject, Notices>,
    /// The fields of notices that ended more than the `grace` ago.
    pub(super) outdated: Vec<String>,
}

impl SharedState {
    pub(super) fn read(
        key: &str,
        fields: Fields,
        now: Time,
        grace: Duration,
    ) -> Result<Self, FleetError> {
        let mut shared_state = Self::default();
        for (field, value) in fields {
            match (&*field, field.split_once(':')) {
                (EPOCH, _) => shared_state.epoch = Some(token(key, &value)?),
                (CONTROLS_STAMP, _) => shared_state.controls_stamp = token(key, &value)?,
                (_, Some((_, subject))) => {
                    let notice: Notice = record::read(key, &value)?;
                    if now < notice.until() {
                        shared_state
                            .notices
                            .entry(Subject(subject.into()))
                            .or_default()
                            .add(notice);
                    } else if now >= notice.until() + grace {
                        shared_state.outdated.push(field);
                    }
                }
                _ => return Err(FleetError::corrupt(key, "an unknown field")),
            }
        }
        Ok(shared_state)
    }
}

/// Each kind of notice has its own field, so that posting one never takes down another.
pub(super) fn post(batch: &mut Batch, key: &str, subject: &Subject, notice: &Notice) {
    batch.add("HSET", key, (format!("{}:{}", notice.kind(), subject.0), record::write(notice)));
}

pub(super) fn token(key: &str, value: &[u8]) -> Result<String, FleetError> {
    record::read::<u64>(key, value).map(|token| token.to_string())
}
