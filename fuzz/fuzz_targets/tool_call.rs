//! Sequences of tool calls, well and badly formed, in every dialect. No command is ever run.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Map, Value, json};
use tokio::runtime::{Builder, Runtime};
use vfs_core::operator::{LogFilter, Paging};
use vfs_core::sandbox::SandboxError;
use vfs_core::{Limits, Principal, Session, ToolDefinition, Vfs, async_trait, dialect};
use vfs_sandbox::{RemoteSandbox, Transport};
use vfs_sqlite::SqliteStore;

const RESULT_LIMIT: usize = 700;
const PATHS: [&str; 9] = [
    "/memories/a",
    "/memories/d/b",
    "/memories/d",
    "/memories",
    "/memories/MEMORY.md",
    "/skills/s/SKILL.md",
    "/memories/shared/../a",
    "/",
    "a",
];
const PIECES: [&str; 14] = [
    "one\n",
    "two é€\r\n",
    "\n",
    "*",
    "---\ndescription: ",
    "<!--",
    "cd /memories && ",
    "apply_patch <<'EOF'\n",
    "*** Begin Patch\n*** Add File: /memories/a\n+",
    "*** Begin Patch\n*** Update File: /memories/a\n@@\n-",
    "+",
    "*** End Patch\n",
    "EOF",
    "git -C d grep x | ",
];

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

/// Lets the shell tools be offered.
struct Unreachable;

#[async_trait]
impl Transport for Unreachable {
    async fn run(&self, _: &str) -> Result<String, SandboxError> {
        Err(SandboxError::Unavailable("there is none".to_owned()))
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = RUNTIME.block_on(play(&mut Unstructured::new(bytes)));
});

async fn play(data: &mut Unstructured<'_>) -> Result<()> {
    let mut limits = Limits::default();
    (limits.result, limits.input) = (RESULT_LIMIT, 20_000);
    let builder = Vfs::builder(SqliteStore::memory().await.unwrap()).limits(limits);
    let vfs = builder.default_rules(data.ratio(1, 8)?).build().unwrap();
    let builder = vfs.session(Principal::user("acme", "alice"));
    let builder = builder.dialect(dialect::by_name(data.choose(&dialect::NAMES)?).unwrap());
    let session = builder.sandbox(RemoteSandbox::new(Unreachable)).open().await.unwrap();
    let (tools, mut versions) = (session.tools(), 0);
    while !data.is_empty() {
        let message = message(data, &tools)?;
        let has_several = message.to_string().contains("commands");
        let reply = session.call(message).await;
        assert!(reply.text().chars().count() <= RESULT_LIMIT, "{reply:?}");
        assert!(!reply.text().is_empty() || reply.image().is_some(), "{reply:?}");
        let before = std::mem::replace(&mut versions, count_versions(&session).await);
        assert!(!reply.is_error() || has_several || versions == before, "{reply:?}");
    }
    let prompt = session.skills_prompt().await.unwrap() + &session.memory_prompt().await.unwrap();
    assert!(prompt.lines().all(|line| line.starts_with('<') || !line.contains('<')), "{prompt}");
    Ok(())
}

async fn count_versions(session: &Session) -> usize {
    let log = session.operator().log("/", &LogFilter::default(), &Paging::all()).await;
    log.unwrap().items.len()
}

fn message(data: &mut Unstructured<'_>, tools: &[ToolDefinition]) -> Result<Value> {
    let tool = data.choose(tools)?;
    let (name, input) = (&tool.name, value(data, "", &tool.input_schema)?);
    let id = data.arbitrary::<Option<u8>>()?.map(|id| id.to_string());
    Ok(match data.int_in_range(0..=11)? {
        0 => {
            json!({ "type": "function_call", "call_id": id, "name": name, "arguments": input.to_string() })
        }
        1 => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": text(data)? })
        }
        2 => json!({ "type": "shell_call", "call_id": id, "action": input }),
        3 => {
            let kind = data.choose(&["create_file", "update_file", "delete_file"])?;
            let operation =
                json!({ "type": kind, "path": data.choose(&PATHS)?, "diff": text(data)? });
            json!({ "type": "apply_patch_call", "call_id": id, "operation": operation })
        }
        4 => anything(data)?,
        _ => json!({ "id": id, "name": name, "input": input }),
    })
}

/// Mostly what the schema asks for.
fn value(data: &mut Unstructured<'_>, name: &str, schema: &Value) -> Result<Value> {
    if data.int_in_range(0..=31)? == 31 {
        return anything(data);
    }
    if let Some(names) = schema["enum"].as_array() {
        return data.choose(names).cloned();
    }
    let is_path = name.contains("path") || name == "source" || name == "destination";
    Ok(match schema["type"].as_str().unwrap_or_default() {
        "object" => {
            let mut fields = Map::new();
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                let required = schema["required"].as_array();
                if required.is_some_and(|all| all.contains(&json!(name))) || data.arbitrary()? {
                    fields.insert(name.clone(), value(data, name, field)?);
                }
            }
            fields.into()
        }
        "array" => {
            json!([value(data, name, &schema["items"])?, value(data, name, &schema["items"])?])
        }
        "integer" => json!(data.choose(&[1, 2, 0, 3, 30, 700, -1, i64::MAX, i64::MIN])?),
        "boolean" => json!(data.arbitrary::<bool>()?),
        _ if is_path => json!(data.choose(&PATHS)?),
        _ => json!(text(data)?),
    })
}

fn anything(data: &mut Unstructured<'_>) -> Result<Value> {
    let text: &str = data.arbitrary()?;
    Ok(text.parse().unwrap_or_else(|_| if text == "!" { u64::MAX.into() } else { text.into() }))
}

fn text(data: &mut Unstructured<'_>) -> Result<String> {
    let mut text = String::new();
    for _ in 0..data.int_in_range(0..=8)? {
        match data.int_in_range(0..=7)? {
            6 => text += data.arbitrary()?,
            7 => text += &data.choose(&["€", "x\n"])?.repeat(data.int_in_range(0..=1000)?),
            _ => text += data.choose(&PIECES)?,
        }
    }
    Ok(text)
}
