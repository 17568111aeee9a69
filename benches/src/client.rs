//! The three ways in: the Rust API's JSON entry point, `vfs call` and MCP. Each call has an id.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use vfs_core::Session;

use crate::workload::Call;
use crate::world::{World, unique};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Interface {
    Rust,
    Call,
    Mcp,
}

impl Interface {
    pub(crate) const ALL: [Self; 3] = [Self::Rust, Self::Call, Self::Mcp];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Rust => "Rust",
            Self::Call => "call",
            Self::Mcp => "MCP",
        }
    }
}

/// The text of the answer, which must not be an error.
pub(crate) async fn ask(session: &Session, call: Call) -> Result<String> {
    succeeded(answer(session, call).await)
}

/// The text of an answer, and whether it is an error.
type Answer = (String, bool);

pub(crate) fn succeeded((text, is_error): Answer) -> Result<String> {
    ensure!(!is_error, "{text}");
    Ok(text)
}

fn message((name, input): Call) -> Value {
    Value::from_iter([("id", unique().into()), ("name", name.into()), ("input", input)])
}

async fn answer(session: &Session, call: Call) -> Answer {
    let reply = session.call(message(call)).await;
    (reply.text().to_owned(), reply.is_error())
}

pub(crate) enum Client {
    Rust(Session),
    Call(Process),
    Mcp(Process),
}

impl Client {
    pub(crate) async fn open(world: &World, interface: Interface) -> Result<Self> {
        Ok(match interface {
            Interface::Rust => Self::Rust(world.session(&world.replica().await?).await?),
            Interface::Call => Self::Call(Process::start(world, "call")?),
            Interface::Mcp => {
                let mut server = Process::start(world, "mcp")?;
                let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {},
                    "clientInfo": {"name": "vfs-bench", "version": "0"}});
                server.request("initialize", hello)?;
                server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
                Self::Mcp(server)
            }
        })
    }

    pub(crate) async fn answer(&mut self, call: Call) -> Result<Answer> {
        match self {
            Self::Rust(session) => Ok(answer(session, call).await),
            Self::Call(process) => process.call(call),
            Self::Mcp(server) => {
                let parameters = [("name", call.0.into()), ("arguments", call.1)];
                let result = server.request("tools/call", Value::from_iter(parameters))?;
                let text = result["content"][0]["text"].as_str().context("no text")?;
                Ok((text.to_owned(), result["isError"] == true))
            }
        }
    }
}

/// A `vfs` process that takes and gives lines of JSON.
pub(crate) struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub(crate) fn start(world: &World, command: &str) -> Result<Self> {
        let mut vfs = world.vfs()?;
        let mut child = vfs.arg(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self { output: BufReader::new(child.stdout.take().context("no output")?), child })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn call(&mut self, call: Call) -> Result<Answer> {
        let result = self.exchange(&message(call))?;
        Ok((result["content"].as_str().context("no text")?.to_owned(), result["is_error"] == true))
    }

    fn request(&mut self, method: &str, parameters: Value) -> Result<Value> {
        let mut request = json!({"jsonrpc": "2.0", "id": unique(), "method": method});
        request["params"] = parameters;
        Ok(self.exchange(&request)?["result"].take())
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        Ok(self.child.stdin.as_mut().context("no input")?.write_all(&line)?)
    }

    fn exchange(&mut self, message: &Value) -> Result<Value> {
        self.send(message)?;
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
