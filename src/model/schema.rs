//! Tool schemas, generated from types and cut down to the subset that every provider accepts.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::ToolSpec;

impl ToolSpec {
    /// Describes a tool whose arguments are a struct of plain values, enums, lists and such structs.
    pub(crate) fn of<Arguments: JsonSchema>(name: &str, description: &str) -> Self {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<Arguments>();
        Self { name: name.into(), description: description.into(), parameters: shape(schema.as_value()).into() }
    }
}

/// Ollama drops `oneOf` and `const`, and DeepSeek does not list `null` or formats.
fn shape(schema: &Value) -> Map<String, Value> {
    let present = schema.pointer("/anyOf/0").unwrap_or(schema);
    let mut plain = Map::new();
    if let Some(Value::Array(variants)) = present.get("oneOf") {
        plain.insert("type".into(), "string".into());
        plain.insert("enum".into(), variants.iter().filter_map(|variant| variant.get("const")).cloned().collect());
    } else {
        plain.extend(present.pointer("/type/0").or(present.get("type")).map(|kind| ("type".into(), kind.clone())));
        let choices = present.get("enum").and_then(Value::as_array);
        plain.extend(choices.map(|all| ("enum".into(), all.iter().filter(|one| !one.is_null()).cloned().collect())));
    }
    plain.extend(present.get("items").map(|items| ("items".into(), shape(items).into())));
    if let Some(Value::Object(properties)) = present.get("properties") {
        let described = properties.iter().map(|(name, property)| (name.clone(), described(property)));
        plain.insert("properties".into(), described.collect());
        plain.insert("required".into(), present.get("required").cloned().unwrap_or(json!([])));
        plain.insert("additionalProperties".into(), false.into());
    }
    plain
}

fn described(property: &Value) -> Value {
    let mut plain = shape(property);
    plain.extend(property.get("description").map(|text| ("description".into(), text.clone())));
    plain.into()
}
