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
    if value.len() > LARGEST {
        return Err(FleetError::corrupt(key, format_args!("a value of {} bytes", value.len())));
    }
    serde_json::from_slice(value).map_err(|_| FleetError::corrupt(key, "a value that is no record"))
}
