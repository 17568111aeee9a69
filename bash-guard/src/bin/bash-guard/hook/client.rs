//! What each agent sends to a hook, and the answer that it understands.

use std::env;

use anyhow::{Context, Result, bail};
use bash_guard::VPath;
use serde_json::{Map, Value, json};

use crate::input::string_field;

type Object = Map<String, Value>;

#[derive(Clone, Copy)]
pub(super) enum Client {
    /// Codex speaks Claude Code's protocol.
    ClaudeOrCodex,
    Gemini,
    Cursor,
}

/// A shell command that is about to run.
pub(super) struct Call {
    pub(super) command: String,
    pub(super) cwd: VPath,
}

impl Client {
    pub(super) fn of(request: &Object) -> Result<Self> {
        Ok(match string_field(request, "hook_event_name")? {
            "PreToolUse" => Self::ClaudeOrCodex,
            "BeforeTool" => Self::Gemini,
            "beforeShellExecution" => Self::Cursor,
            other => {
                bail!("the event {other:?} is not PreToolUse, BeforeTool or beforeShellExecution")
            }
        })
    }

    /// `None` for a tool that runs no shell command.
    pub(super) fn call(self, request: &Object) -> Result<Option<Call>> {
        if let Self::Cursor = self {
            let command = string_field(request, "command")?.to_owned();
            return Ok(Some(Call { command, cwd: session_folder(request)? }));
        }
        let to_command = match string_field(request, "tool_name")? {
            "Bash" | "run_shell_command" => str::to_owned,
            "apply_patch" => patch_as_command,
            _ => return Ok(None),
        };
        let input = request.get("tool_input").and_then(Value::as_object);
        let input = input.context("\"tool_input\" is missing or is not an object")?;
        let command = to_command(string_field(input, "command")?);

        let mut cwd = session_folder(request)?;
        // Gemini CLI's name for the command's own folder, its former name, and Codex's.
        for name in ["dir_path", "directory", "workdir"] {
            if let Some(folder) = folder_field(input, name)? {
                cwd = cwd.join(folder)?;
            }
        }
        Ok(Some(Call { command, cwd }))
    }

    /// What to print, given the reason to deny, if any. It is never "allow", which would skip
    /// the user's own prompt.
    pub(super) fn answer(self, denial: Option<&str>) -> Option<Value> {
        Some(match (self, denial) {
            (Self::ClaudeOrCodex, Some(reason)) => json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }}),
            (Self::Gemini, Some(reason)) => json!({"decision": "deny", "reason": reason}),
            (Self::Cursor, Some(reason)) => {
                json!({"permission": "deny", "agent_message": reason, "user_message": reason})
            }
            // Cursor counts output that is not JSON as a failed hook.
            (Self::Cursor, None) => json!({}),
            (Self::ClaudeOrCodex | Self::Gemini, None) => return None,
        })
    }
}

/// Cursor may leave `cwd` empty and name only its workspace. Clients start a hook in the project.
fn session_folder(request: &Object) -> Result<VPath> {
    let workspace = || request.get("workspace_roots")?.get(0)?.as_str();
    Ok(match folder_field(request, "cwd")?.or_else(workspace) {
        Some(folder) => VPath::new(folder)?,
        None => VPath::new(&env::current_dir()?.to_string_lossy())?,
    })
}

fn folder_field<'a>(object: &'a Object, name: &str) -> Result<Option<&'a str>> {
    match object.get(name) {
        None | Some(Value::Null) => Ok(None),
        Some(_) => Ok(Some(string_field(object, name)?).filter(|folder| !folder.is_empty())),
    }
}

/// Only the lines that can name a file are kept: none can end the here-document, and a long
/// patch stays within the limit on a command.
fn patch_as_command(patch: &str) -> String {
    let headers = patch.lines().filter(|line| line.trim_start().starts_with("***"));
    format!("apply_patch <<'PATCH'\n{}\nPATCH", headers.collect::<Vec<_>>().join("\n"))
}
