//! Reads what the far side says of a job.

use bytes::Bytes;
use vfs_core::VPath;
use vfs_core::sandbox::{Captured, JobReport, JobState, SandboxError, Stray};

use super::reply::{Reply, fields, nonsense, parse};
use crate::prelude::last_directory;

/// The most bytes of one stream that a report holds: what one far-side segment is sure to hold.
pub(super) const MAX_OUTPUT: usize = 8 << 20;

/// Two streams, and room for strays or for the listings of mounts.
pub(super) const MAX_REPORT: usize = 2 * MAX_OUTPUT + (16 << 20);

pub(super) enum Progress {
    /// Its files are being put in place.
    Starting,
    /// It will not run. The rest of the reply says why.
    Unstarted(Reply),
    Started(JobReport),
}

/// `folder` is the job's, and `from` is where the standard output was asked to start.
pub(super) fn read_progress(
    mut reply: Reply,
    folder: &VPath,
    from: u64,
) -> Result<Progress, SandboxError> {
    let state = match &reply.field()?[..] {
        b"starting" => return Ok(Progress::Starting),
        b"unstarted" => return Ok(Progress::Unstarted(reply)),
        b"running" => JobState::Running,
        b"timed-out" => JobState::TimedOut,
        b"stopped" => JobState::Stopped,
        other => JobState::Exited(parse(other.strip_prefix(b"exited ").ok_or_else(nonsense)?)?),
    };
    let directory = last_directory(&reply.blob()?);
    let strays = read_strays(&reply.blob()?)?;
    let stdout = read_stream(&mut reply, from, folder.join("stdout").ok())?;
    let stderr = read_stream(&mut reply, 0, folder.join("stderr").ok())?;
    Ok(Progress::Started(JobReport { state, directory, stdout, stderr, strays }))
}

fn read_strays(blob: &[u8]) -> Result<Vec<Stray>, SandboxError> {
    let path = |bytes| VPath::new(&String::from_utf8_lossy(bytes)).map_err(|_| nonsense());
    let fields: Vec<&[u8]> = fields(blob).collect();
    let stray = |pair: &[_; 2]| {
        let [found, moved_to]: [&[u8]; 2] = *pair;
        let moved_to = if moved_to.is_empty() { None } else { Some(path(moved_to)?) };
        Ok(Stray { path: path(found)?, moved_to })
    };
    fields.as_chunks().0.iter().map(stray).collect()
}

/// Joins the pieces of a stream into its start and its end.
fn read_stream(
    reply: &mut Reply,
    from: u64,
    file: Option<VPath>,
) -> Result<Captured, SandboxError> {
    let total: u64 = reply.parse()?;
    let (mut head, mut tail) = (Vec::new(), Vec::new());
    let mut end = from;
    loop {
        let start = match &reply.field()?[..] {
            b"end" => break,
            offset => parse::<u64>(offset)?,
        };
        let piece = reply.blob()?;
        if start == from + head.len() as u64 {
            head.extend_from_slice(&piece);
        } else if start == end {
            tail.extend_from_slice(&piece);
        } else {
            tail = piece.to_vec();
        }
        let next =
            start.checked_add(piece.len() as u64).filter(|&next| start >= end && next <= total);
        end = next.ok_or_else(nonsense)?;
    }
    let skipped = total.saturating_sub(from) - (head.len() + tail.len()) as u64;
    let saved_at = file.filter(|_| skipped > 0);
    Ok(Captured { head: Bytes::from(head), skipped, tail: Bytes::from(tail), saved_at })
}
