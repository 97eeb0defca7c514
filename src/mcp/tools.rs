//! The tools. Every word here is paid for in each of the agent's turns, so the whole list stays under 5 KB.

use anyhow::{Result, anyhow};
use rmcp::{
    ErrorData,
    model::{JsonObject, ToolAnnotations},
};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::ops::{
    Caller, Remem, capture::Capture, code::Locate, govern::Govern, read::Read, search::Search, timeline::Timeline,
    workstream::Track,
};

use crate::text::clip;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    /// Codex runs these without asking.
    Adds,
    Destroys,
}

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    pub effect: Effect,
    schema: fn() -> JsonObject,
    run: fn(&Remem, &Caller, JsonObject) -> Result<String>,
}

pub const ALL: &[Tool] = &[
    Tool {
        name: "agent_search",
        description: "Search saved decisions and past sessions.",
        effect: Effect::Reads,
        schema: schema::<Search>,
        run: |remem, caller, arguments| Ok(remem.search(caller, &request(arguments)?)?.to_string()),
    },
    Tool {
        name: "agent_capture",
        description: "Save one settled fact for later sessions. Returns a receipt.",
        effect: Effect::Adds,
        schema: schema::<Capture>,
        run: |remem, caller, arguments| Ok(remem.capture(caller, &request(arguments)?)?.to_string()),
    },
    Tool {
        name: "agent_read",
        description: "Read records in full, with source and history.",
        effect: Effect::Reads,
        schema: schema::<Read>,
        run: |remem, caller, arguments| {
            Ok(remem.read(caller, &request(arguments)?)?.iter().map(ToString::to_string).collect())
        },
    },
    Tool {
        name: "agent_timeline",
        description: "What happened, in order.",
        effect: Effect::Reads,
        schema: schema::<Timeline>,
        run: |remem, caller, arguments| Ok(remem.timeline(caller, &request(arguments)?)?.to_string()),
    },
    Tool {
        name: "agent_workstream",
        description: "Track work that spans sessions. update also starts one.",
        effect: Effect::Adds,
        schema: schema::<Track>,
        run: |remem, caller, arguments| Ok(remem.workstream(caller, &request(arguments)?)?.to_string()),
    },
    Tool {
        name: "agent_govern",
        description: "Change records when the user asks. Previews unless confirm is true; forget is permanent.",
        effect: Effect::Destroys,
        schema: schema::<Govern>,
        run: |remem, caller, arguments| {
            let governed = remem.govern(caller, &request(arguments)?)?;
            Ok(format!("{governed}{}", if governed.done { "" } else { "To go ahead, call again with confirm: true." }))
        },
    },
    Tool {
        name: "code_locate",
        description: "Find code on any branch, with the memories about it.",
        effect: Effect::Reads,
        schema: schema::<Locate>,
        run: |remem, caller, arguments| Ok(remem.locate(caller, &request(arguments)?)?.to_string()),
    },
];

impl Tool {
    pub fn named(name: &str) -> Result<&'static Self, ErrorData> {
        ALL.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let names: Vec<&str> = ALL.iter().map(|tool| tool.name).collect();
            ErrorData::invalid_params(
                format!("unknown tool {}; the tools are {}", clip(name, 60), names.join(", ")),
                None,
            )
        })
    }

    pub fn definition(&self) -> rmcp::model::Tool {
        let hints =
            ToolAnnotations::new().read_only(self.effect == Effect::Reads).destructive(self.effect == Effect::Destroys);
        rmcp::model::Tool::new(self.name, self.description, (self.schema)())
            .with_annotations(hints.idempotent(true).open_world(false))
    }

    pub fn call(&self, remem: &Remem, mut caller: Caller, mut arguments: JsonObject) -> Result<String> {
        caller.project = take_project(&mut arguments)?;
        (self.run)(remem, &caller, arguments)
    }
}

/// Takes out the argument that every operation has, and the nulls that some models give for all they leave unset.
pub fn take_project(arguments: &mut JsonObject) -> Result<Option<String>> {
    arguments.retain(|_, value| !value.is_null());
    arguments
        .remove("project")
        .map(serde_json::from_value)
        .transpose()
        .map_err(|_| anyhow!("project must be a name or a directory"))
}

pub fn request<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        match error.path().to_string().as_str() {
            "." => anyhow!("bad arguments: {}", error.inner()),
            _ => anyhow!("bad argument {error}"),
        }
    })
}

/// A request type's schema, with `project` added and all that a model can do without taken out.
fn schema<T: JsonSchema>() -> JsonObject {
    let generator = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = generator.into_root_schema_for::<T>().as_object().cloned().unwrap_or_default();
    schema.retain(|key, _| ["type", "properties", "required"].contains(&key.as_str()));
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for property in properties.values_mut().filter_map(Value::as_object_mut) {
            property.retain(|key, _| ["type", "description", "enum", "items"].contains(&key.as_str()));
            if let Some(Value::Array(types)) = property.get("type") {
                property.insert("type".into(), types[0].clone());
            }
            property
                .get_mut("enum")
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|values| values.retain(|value| !value.is_null()));
        }
        properties.insert("project".into(), json!({ "type": "string" }));
    }
    schema
}
