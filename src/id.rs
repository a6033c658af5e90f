//! The name of a decision.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A row of the ledger, such as `A7`. A request that waits has the id of the decision that queued it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "serde_json::Value")]
pub struct Id(pub(crate) i64);

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("A{}", self.0))
    }
}

/// Takes `A7`, `#A7`, `a7` and `7`.
impl FromStr for Id {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim().trim_start_matches('#').trim_start_matches(['A', 'a']).parse();
        number.ok().filter(|number| *number > 0).map(Self).ok_or("an id looks like A7")
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<serde_json::Value> for Id {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}
