//! What a model is told about a tool.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::VPath;

/// A tool's name, description and input, ready for either vendor's API or for MCP.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct ToolDefinition {
    /// What the model calls it.
    pub name: String,
    /// What the model is told about it.
    pub description: String,
    /// The JSON Schema of its input.
    pub input_schema: Value,
    /// It changes nothing.
    pub read_only: bool,
    /// It may reach further than the session's files.
    pub open_world: bool,
    pub(super) needs_shell: bool,
    pub(super) needs_mount: Option<VPath>,
    anthropic_type: Option<&'static str>,
    openai_type: Option<&'static str>,
}

impl ToolDefinition {
    /// A tool that may change files.
    pub fn new(name: &str, description: &str, input_schema: Value) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            input_schema,
            read_only: false,
            open_world: false,
            needs_shell: false,
            needs_mount: None,
            anthropic_type: None,
            openai_type: None,
        }
    }

    /// The tool whose input is a `T`, described by the doc comments of `T` and of its fields.
    pub fn of<T: JsonSchema>(name: &str) -> Self {
        let (description, schema) = describe::<T>();
        Self::new(name, &description, schema)
    }

    /// A tool whose `command` parameter picks one of several inputs.
    pub(super) fn of_commands(name: &str, about: &str, commands: &[Self]) -> Self {
        let names: Vec<_> = commands.iter().map(|command| &command.name).collect();
        let mut properties = Map::new();
        properties.insert("command".into(), json!({ "type": "string", "enum": names }));
        let mut description = about.to_owned();
        for Self { name, description: does, input_schema, .. } in commands {
            description += &format!("\n- {name} ({}): {does}", parameters(input_schema));
            properties.extend(input_schema["properties"].as_object().cloned().unwrap_or_default());
        }
        let schema = json!({
            "type": "object",
            "properties": properties,
            "required": ["command"],
            "additionalProperties": false,
        });
        Self::new(name, &description, schema)
    }

    /// It changes nothing.
    pub fn reads_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// It is offered only where commands can run.
    pub fn needs_shell(self) -> Self {
        Self { needs_shell: true, open_world: true, ..self }
    }

    /// It is offered only where some file below `directory` can be stored.
    pub fn needs_mount(self, directory: VPath) -> Self {
        Self { needs_mount: Some(directory), ..self }
    }

    /// Anthropic's API knows it by this type, and takes no schema for it.
    pub fn built_into_anthropic(self, kind: &'static str) -> Self {
        Self { anthropic_type: Some(kind), ..self }
    }

    /// OpenAI's API knows it by this type, and takes no schema for it.
    pub fn built_into_openai(self, kind: &'static str) -> Self {
        Self { openai_type: Some(kind), ..self }
    }

    /// An item for the `tools` of Anthropic's Messages API.
    pub fn anthropic(&self) -> Value {
        let Self { name, description, input_schema, .. } = self;
        match self.anthropic_type {
            Some(kind) => json!({ "type": kind, "name": name }),
            None => {
                json!({ "name": name, "description": description, "input_schema": input_schema })
            }
        }
    }

    /// An item for the `tools` of OpenAI's Responses API.
    pub fn openai(&self) -> Value {
        match self.openai_type {
            Some(kind) => json!({ "type": kind }),
            None => json!({
                "type": "function",
                "name": self.name,
                "description": self.description,
                "parameters": self.input_schema,
                "strict": false,
            }),
        }
    }
}

/// The description of `T`, and its schema in the plain keywords that every client takes.
pub(super) fn describe<T: JsonSchema>() -> (String, Value) {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    let description = schema.remove("description");
    let description = description.as_ref().and_then(Value::as_str).unwrap_or_default();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().filter_map(Value::as_object_mut).for_each(simplify);
    }
    (description.replace('\n', " "), schema.to_value())
}

/// An optional parameter is left out, not null; a choice among names is an `enum`.
fn simplify(property: &mut Map<String, Value>) {
    property.retain(|keyword, _| keyword != "format" && keyword != "writeOnly");
    if let Some([Value::Object(some), none]) = array(property, "anyOf")
        && none["type"] == "null"
    {
        for (key, value) in some.clone() {
            property.entry(key).or_insert(value);
        }
        property.shift_remove("anyOf");
    }
    if let Some([some, none]) = array(property, "type")
        && none == "null"
    {
        property.insert("type".into(), some.clone());
    }
    let name = |choice: &Value| choice.get("const").filter(|name| name.is_string()).cloned();
    if let Some(names) = array(property, "oneOf").and_then(|all| all.iter().map(name).collect()) {
        property.shift_remove("oneOf");
        property.insert("type".into(), "string".into());
        property.insert("enum".into(), Value::Array(names));
    }
}

fn array<'a>(property: &'a Map<String, Value>, key: &str) -> Option<&'a [Value]> {
    property.get(key)?.as_array().map(Vec::as_slice)
}

/// The names in a schema, for a message.
pub(super) fn parameters(schema: &Value) -> String {
    let required = schema["required"].as_array().map(Vec::as_slice).unwrap_or_default();
    let names = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    let (required, optional): (Vec<_>, Vec<_>) =
        names.map(String::as_str).partition(|name| required.iter().any(|known| known == name));
    match (required.join(", "), optional.join(", ")) {
        (required, optional) if optional.is_empty() => required,
        (required, optional) if required.is_empty() => format!("optionally {optional}"),
        (required, optional) => format!("{required}, and optionally {optional}"),
    }
}
