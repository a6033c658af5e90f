//! Rows as values of any type that serde can read.

use rusqlite::types::{Type, ValueRef};
use rusqlite::{Error, Params, Result, Row};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Tables;

impl Tables<'_> {
    /// Runs a statement, and returns how many rows it changed.
    pub fn change(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.0.prepare_cached(sql)?.execute(parameters)
    }

    /// Each row of a query. Several columns are the fields of one value, and a column that is named
    /// `FIELD_json` holds that field as JSON.
    pub fn all<T: DeserializeOwned>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        self.0.prepare_cached(sql)?.query_map(parameters, value)?.collect()
    }

    pub fn first<T: DeserializeOwned>(&self, sql: &str, parameters: impl Params) -> Result<Option<T>> {
        self.0.prepare_cached(sql)?.query_map(parameters, value)?.next().transpose()
    }
}

fn value<T: DeserializeOwned>(row: &Row) -> Result<T> {
    let unreadable = |error: serde_json::Error| Error::FromSqlConversionFailure(0, Type::Text, error.into());
    let mut fields = serde_json::Map::new();
    for (index, column) in row.as_ref().column_names().enumerate() {
        let name = column.trim_end_matches("_json");
        let field = match row.get_ref(index)? {
            ValueRef::Text(json) if name != column => serde_json::from_slice(json).map_err(unreadable)?,
            ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
            ValueRef::Integer(number) => number.into(),
            _ => Value::Null,
        };
        fields.insert(name.into(), field);
    }
    let value = if fields.len() == 1 { fields.into_values().next().unwrap_or_default() } else { fields.into() };
    serde_json::from_value(value).map_err(unreadable)
}
