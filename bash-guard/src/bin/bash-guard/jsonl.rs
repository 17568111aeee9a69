//! `check --jsonl`: one answer for each line of standard input.

use std::io::{self, BufRead, Read, Write};

use anyhow::Result;
use bash_guard::{Report, Verdict};
use serde_json::json;

use crate::policy::Policy;
use crate::{Status, input};

pub(crate) fn run(policy: &Policy) -> Result<Status> {
    let (mut stdin, mut stdout) = (io::stdin().lock(), io::stdout().lock());
    let (mut line, mut answer) = (Vec::new(), Vec::new());
    let mut status = Status::Passed;
    while (&mut stdin).take(input::REQUEST_READ).read_until(b'\n', &mut line)? > 0 {
        match analyze(policy, &line) {
            Ok(report) => {
                if report.findings.iter().any(|finding| policy.fails(finding)) {
                    status = status.max(Status::Failed);
                }
                serde_json::to_writer(&mut answer, &report)?;
            }
            Err(error) => {
                // A blank line gets its answer like any other, but leaves no command unchecked.
                if !line.trim_ascii().is_empty() {
                    status = Status::Error;
                }
                let error = format!("{error:#}");
                let refusal = json!({"verdict": Verdict::Unknown, "findings": [], "error": error});
                serde_json::to_writer(&mut answer, &refusal)?;
            }
        }
        answer.push(b'\n');
        stdout.write_all(&answer)?;
        stdout.flush()?;
        if !line.ends_with(b"\n") {
            stdin.skip_until(b'\n')?;
        }
        line.clear();
        answer.clear();
    }
    Ok(status)
}

fn analyze(policy: &Policy, line: &[u8]) -> Result<Report> {
    let request = input::parse_request(line)?;
    Ok(policy.analyze(input::string_field(&request, "command")?))
}
