//! Log messages for the client, which gets only those at or above a level that it has named.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::RpcError;
use crate::json::WriteJson;

/// The severities of RFC 5424, least first.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

impl LogLevel {
    pub(crate) fn read(value: Option<&RawValue>) -> Result<Self, RpcError> {
        value.and_then(|value| serde_json::from_str(value.get()).ok()).ok_or_else(|| {
            RpcError::invalid_params(
                "A log level is one of debug, info, notice, warning, error, critical, alert and emergency.",
            )
        })
    }

    pub(crate) fn notification(self, text: &str) -> Vec<u8> {
        let mut out = Vec::new();
        out.raw(r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"#).value(&self);
        out.raw(r#","data":"#).value(text).raw("}}");
        out
    }
}
