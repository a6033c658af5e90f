//! Tool schemas, generated from types and flattened to the subset that every provider accepts.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::ToolSpec;

impl ToolSpec {
    /// Describes a tool whose arguments are a struct of strings, numbers, booleans and plain enums.
    pub(crate) fn of<Arguments: JsonSchema>(name: &str, description: &str) -> Self {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<Arguments>();
        let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let parameters = json!({
            "type": "object",
            "properties": properties.map(|(name, property)| (name.clone(), flat(property))).collect::<Value>(),
            "required": schema.get("required"),
            "additionalProperties": false,
        });
        Self { name: name.into(), description: description.into(), parameters }
    }
}

/// Ollama drops `oneOf` and `const`, and DeepSeek does not list `null` or formats.
fn flat(property: &Value) -> Value {
    let present = property.pointer("/anyOf/0").unwrap_or(property);
    let mut flat = Map::new();
    if let Some(Value::Array(variants)) = present.get("oneOf") {
        flat.insert("type".into(), "string".into());
        flat.insert("enum".into(), variants.iter().filter_map(|variant| variant.get("const")).cloned().collect());
    } else {
        flat.extend(present.pointer("/type/0").or(present.get("type")).map(|kind| ("type".into(), kind.clone())));
        flat.extend(present.get("enum").map(|choices| ("enum".into(), choices.clone())));
    }
    flat.extend(property.get("description").map(|text| ("description".into(), text.clone())));
    flat.into()
}
