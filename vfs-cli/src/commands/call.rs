//! `vfs call`: tool calls as JSON lines.

use anyhow::Result;
use clap::Args;
use clap::builder::PossibleValuesParser;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use vfs_core::{Error, Reply, Session, dialect};

use crate::context::Context;

#[derive(Args)]
pub(crate) struct Call {
    #[command(flatten)]
    dialect: DialectOption,
}

#[derive(Args)]
pub(crate) struct DialectOption {
    /// Whose tool shapes the model uses
    #[arg(long, default_value = dialect::NAMES[0], value_parser = PossibleValuesParser::new(dialect::NAMES))]
    pub(crate) dialect: String,
}

impl Call {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let vfs = context.vfs().await?;
        let builder =
            vfs.session(context.principal()?).dialect(dialect::by_name(&self.dialect.dialect)?);
        let session = builder.shared_sandbox(context.sandbox()?.shared()).open().await?;
        context.serve(&session, answer_lines(&session, vfs.limits().input)).await
    }
}

async fn answer_lines(session: &Session, limit: usize) -> Result<()> {
    let (input, mut output) = rmcp::transport::io::stdio_pipes();
    let mut input = BufReader::with_capacity(64 << 10, input);
    // JSON's escapes can double the size of an ordinary text.
    let longest = 2 * limit as u64 + (64 << 10);
    while let Some(line) = next_line(&mut input, longest).await? {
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
