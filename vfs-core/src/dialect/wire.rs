//! The envelopes in which a named tool's input arrives and its answer leaves, in any dialect.

use serde_json::{Value, json};

use super::input::take;
use super::{Answer, Image};
use crate::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// Anthropic's block, of which only `name` is needed.
    ToolUse,
    /// OpenAI's item, with the input as JSON text.
    FunctionCall,
    /// OpenAI's item for a freeform tool, whose text becomes the parameter `input`.
    CustomToolCall,
}

impl Form {
    pub(super) fn of(message: &Value) -> Self {
        match message["type"].as_str() {
            Some("function_call") => Self::FunctionCall,
            Some("custom_tool_call") => Self::CustomToolCall,
            _ => Self::ToolUse,
        }
    }

    pub(super) fn input(self, mut message: Value) -> Result<Value, Error> {
        let input = match self {
            Self::ToolUse => take(&mut message, "input"),
            Self::CustomToolCall => Value::from_iter([("input", take(&mut message, "input"))]),
            Self::FunctionCall => match take(&mut message, "arguments") {
                Value::String(text) => serde_json::from_str(&text).map_err(|error| {
                    Error::Input(format!("The arguments are not JSON: {error}. Call again."))
                })?,
                parsed => parsed,
            },
        };
        Ok(if input.is_null() { json!({}) } else { input })
    }

    pub(super) fn output(self, id: &Value, answer: &Answer) -> Value {
        let kind = match self {
            Self::FunctionCall => "function_call_output",
            Self::CustomToolCall => "custom_tool_call_output",
            Self::ToolUse => {
                return Value::from_iter([
                    ("type", "tool_result".into()),
                    ("tool_use_id", id.clone()),
                    ("content", content(answer, "text", anthropic_image)),
                    ("is_error", answer.error.is_some().into()),
                ]);
            }
        };
        let output = content(answer, "input_text", openai_image);
        Value::from_iter([("type", kind.into()), ("call_id", id.clone()), ("output", output)])
    }
}

fn content(answer: &Answer, text_type: &str, block: fn(&Image) -> Value) -> Value {
    let Some(image) = &answer.image else { return answer.text.as_str().into() };
    let text = (!answer.text.is_empty()).then(|| json!({ "type": text_type, "text": answer.text }));
    std::iter::once(block(image)).chain(text).collect()
}

fn anthropic_image(Image { media_type, base64 }: &Image) -> Value {
    let source = json!({ "type": "base64", "media_type": media_type, "data": base64 });
    Value::from_iter([("type", "image".into()), ("source", source)])
}

fn openai_image(Image { media_type, base64 }: &Image) -> Value {
    let url = format!("data:{media_type};base64,{base64}");
    json!({ "type": "input_image", "image_url": url, "detail": "auto" })
}
