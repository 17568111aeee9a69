//! `vfs call`: tool calls as JSON lines.

use anyhow::Result;
use clap::Args;
use clap::builder::PossibleValuesParser;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use vfs_core::{Error, Reply, Session, Vfs, dialect};

use crate::context::Context;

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
        let vfs = context.vfs().await?;
        let mut builder =
            vfs.session(context.principal()?).dialect(dialect::by_name(&self.dialect)?);
        if !self.stored_only {
            builder = builder.shared_sandbox(context.sandbox()?.shared());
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
            Line::Whole(line) => answer(session, &line).await,
            Line::TooLong => Reply::from(Error::Limit {
                what: "The input".to_owned(),
                limit: limit as u64,
                unit: "bytes",
                advice: "Send less in one call.",
            }),
        };
        let mut line = serde_json::to_vec(&reply.json)?;
        line.push(b'\n');
        output.write_all(&line).await?;
        output.flush().await?;
    }
    Ok(())
}

async fn answer(session: &Session, line: &[u8]) -> Reply {
    match serde_json::from_slice::<Value>(line) {
        Ok(mut message) => match message.as_object_mut().and_then(|it| it.remove("context")) {
            Some(context) => session.with_context(context).call(message).await,
            None => session.call(message).await,
        },
        Err(error) => Reply::from(Error::Input(format!(
            "That line is not JSON: {error}. Send one object a line, with \"name\" and \"input\"."
        ))),
    }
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
