//! Editing JSON while keeping its comments, order and layout.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use serde_json::Value;

use crate::system::files;

pub fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let root = CstRootNode::parse(text, &options())?;
    change(&root.object_value_or_create().context("it is not a JSON object")?)?;
    Ok(root.to_string())
}

/// `Null` if there is no such file.
pub fn read(path: &Path) -> Result<Value> {
    let root = CstRootNode::parse(&files::read_text(path)?.unwrap_or_default(), &options())
        .with_context(|| format!("{} is not valid JSON", path.display()))?;
    Ok(root.to_serde_value().unwrap_or_default())
}

/// Comments and trailing commas are kept. Anything looser is a mistake that the host would reject too.
fn options() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}

/// Removes a field whose list or object we have just emptied.
pub fn remove_if_empty(object: &CstObject, name: &str) {
    let is_empty = object.array_value(name).is_some_and(|list| list.elements().is_empty())
        || object.object_value(name).is_some_and(|inner| inner.properties().is_empty());
    object.get(name).filter(|_| is_empty).into_iter().for_each(|field| field.remove());
}
