//! `vfs call`: tool calls as JSON lines.

use anyhow::Result;
use clap::Args;
use clap::builder::PossibleValuesParser;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use vfs_core::{Error, Reply, Session, Vfs, dialect};

use crate::context::Context;

/// A parsed value takes some 40 times the memory of the shortest text for one.
const MAX_VALUES: usize = 100_000;

#[derive(Args)]
pub(crate) struct SessionOptions {
    /// Whose tool shapes the model uses
    #[arg(long, default_value = dialect::NAMES[0], value_parser = PossibleValuesParser::new(dialect::NAMES))]
    pub(crate) dialect: String,
    /// Only the mounts, with no sandbox and no shell
    #[arg(long)]
    stored_only: bool,
}

impl SessionOptions {
    pub(crate) async fn open(&self, context: &Context) -> Result<(Vfs, Session)> {
        // A workspace is refused before a store is created in it.
        let sandbox = (!self.stored_only).then(|| context.sandbox()).transpose()?;
        let vfs = context.vfs().await?;
        let mut builder =
            vfs.session(context.principal()?).dialect(dialect::by_name(&self.dialect)?);
        if let Some(sandbox) = sandbox {
            builder = builder.shared_sandbox(sandbox.shared());
        }
        Ok((vfs, builder.open().await?))
    }
}

pub(crate) async fn run(options: &SessionOptions, context: &Context) -> Result<()> {
    let (vfs, session) = options.open(context).await?;
    context.serve(&session, answer_lines(&session, vfs.limits().input)).await
}

/// The longest line that can hold an `input` within the limit: JSON's escapes can double a text.
pub(crate) fn longest_line(input: usize) -> usize {
    2 * input + (64 << 10)
}

async fn answer_lines(session: &Session, limit: usize) -> Result<()> {
    let (input, mut output) = rmcp::transport::io::stdio_pipes();
    let mut input = BufReader::with_capacity(64 << 10, input);
    while let Some(line) = next_line(&mut input, longest_line(limit) as u64).await? {
        let reply = match line {
            Line::Whole(line) => match parse(line) {
                Ok(message) => answer(session, message).await,
                Err(error) => error.into(),
            },
            Line::TooLong => too_much(limit, "bytes").into(),
        };
        let mut line = serde_json::to_vec(&reply.json)?;
        line.push(b'\n');
        output.write_all(&line).await?;
        output.flush().await?;
    }
    Ok(())
}

async fn answer(session: &Session, mut message: Value) -> Reply {
    match message.as_object_mut().and_then(|fields| fields.remove("context")) {
        Some(context) => session.with_context(context).call(message).await,
        None => session.call(message).await,
    }
}

fn parse(line: Vec<u8>) -> Result<Value, Error> {
    let malformed = |what: &str, error: &dyn std::fmt::Display| {
        Error::Input(format!(
            "That line is not {what}: {error}. Send one object a line, with \"name\" and \"input\"."
        ))
    };
    let line = String::from_utf8(line).map_err(|error| malformed("UTF-8", &error))?;
    if line.len() > MAX_VALUES && count_values(&line) > MAX_VALUES {
        return Err(too_much(MAX_VALUES, "JSON values"));
    }
    serde_json::from_str(&line).map_err(|error| malformed("JSON", &error))
}

/// About how many values a JSON text holds.
fn count_values(json: &str) -> usize {
    let (mut count, mut is_quoted, mut bytes) = (0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_quoted = !is_quoted,
            b',' | b'[' | b'{' if !is_quoted => count += 1,
            _ => {}
        }
    }
    count
}

fn too_much(limit: usize, unit: &'static str) -> Error {
    let (what, advice) = ("The input".to_owned(), "Send less in one call.");
    Error::Limit { what, limit: limit as u64, unit, advice }
}

enum Line {
    Whole(Vec<u8>),
    TooLong,
}

/// The next line that is not blank, holding no more than `longest` bytes of it in memory.
async fn next_line(input: &mut (impl AsyncBufRead + Unpin), longest: u64) -> Result<Option<Line>> {
    let mut too_long = false;
    loop {
        let mut line = Vec::new();
        let length = input.take(longest).read_until(b'\n', &mut line).await?;
        if length as u64 == longest && !line.ends_with(b"\n") {
            too_long = true;
        } else if too_long {
            return Ok(Some(Line::TooLong));
        } else if length == 0 {
            return Ok(None);
        } else {
            if line.starts_with("\u{feff}".as_bytes()) {
                line.drain(..3);
            }
            if !line.trim_ascii().is_empty() {
                return Ok(Some(Line::Whole(line)));
            }
        }
    }
}
