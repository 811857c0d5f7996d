//! A warning as a build keeps it: its message, and then its code in brackets.

use crate::WarningCode;
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct Warning {
    pub message: String,
    pub code: WarningCode,
}

impl From<Warning> for String {
    fn from(Warning { message, code }: Warning) -> Self {
        format!("{message} [{code}]")
    }
}

impl From<String> for Warning {
    fn from(text: String) -> Self {
        let parts = text.strip_suffix(']').and_then(|text| text.rsplit_once(" ["));
        match parts.and_then(|(message, code)| Some((message, code.parse().ok()?))) {
            Some((message, code)) => Self { message: message.into(), code },
            None => Self { message: text, code: WarningCode::Other },
        }
    }
}
