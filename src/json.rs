//! Reading JSON that another program wrote, whose shape differs between versions.

use serde_json::Value;

/// Lenient reads by JSON pointer: what is missing or of another type is empty.
pub(crate) trait Lenient {
    fn at(&self, pointer: &str) -> &Value;

    fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }

    /// The text, unless it is missing or empty.
    #[cfg(feature = "cli")]
    fn filled(&self, pointer: &str) -> Option<String> {
        Some(self.text(pointer).to_owned()).filter(|text| !text.is_empty())
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.at(pointer).as_array().map_or(&[], Vec::as_slice)
    }

    fn count(&self, pointer: &str) -> u32 {
        self.at(pointer).as_u64().map_or(0, |count| count.try_into().unwrap_or(u32::MAX))
    }

    /// Tool arguments come as a string of JSON from some servers, and as an object from others.
    fn arguments(&self, pointer: &str) -> String {
        self.at(pointer).as_str().map_or_else(|| self.at(pointer).to_string(), Into::into)
    }
}

impl Lenient for Value {
    fn at(&self, pointer: &str) -> &Value {
        self.pointer(pointer).unwrap_or(&Value::Null)
    }
}
