//! Values on the server, which are JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::FleetError;

/// Far more than any replica writes.
const LARGEST: usize = 64 * 1024;

pub(super) fn write(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("records are plain data")
}

/// `key` is where it was found. The error never quotes the value, which could be anyone's.
pub(super) fn read<T: DeserializeOwned>(key: &str, value: &[u8]) -> Result<T, FleetError> {
    let record = (value.len() <= LARGEST).then(|| serde_json::from_slice(value).ok());
    record.flatten().ok_or_else(|| FleetError::corrupt(key))
}
