//! Turns a sandbox's report into text, with notes on what the command could not see or keep.

use super::flags::Flags;
use crate::VPath;
use crate::outcome::Shell;
use crate::sandbox::{Captured, JobId, JobReport, JobState, Stray};

const STRAYS_NAMED: usize = 5;

/// What programs print when a file is missing, and when they may not write it, in lower case.
const MISSING_WORDS: [&str; 5] =
    ["no such file", "not found", "not exist", "nonexistent", "enoent"];
const REFUSED_WORDS: [&str; 7] = [
    "read-only file",
    "readonly",
    "erofs",
    "permission denied",
    "eacces",
    "unable to open",
    "resource busy",
];

pub(super) fn describe(job: JobId, report: &JobReport, flags: &Flags) -> Shell {
    let (stdout, stderr) = (text(&report.stdout), text(&report.stderr));
    let mut notes = Vec::new();
    for captured in [&report.stdout, &report.stderr].into_iter().filter(|it| it.skipped > 0) {
        notes.push(match &captured.saved_at {
            Some(path) => format!("The output was cut. Read or Grep {path} for more of it."),
            None => "The output was cut. Send it to a file, and Read or Grep that.".to_owned(),
        });
    }

    // A command that went well and only prints a mount's name, from a README say, needs no advice.
    let failed = !matches!(report.state, JobState::Running | JobState::Exited(0));
    let lines: Vec<_> =
        stdout.lines().chain(stderr.lines()).filter(|line| line.contains('/')).collect();
    let troubles = |prefix: &&VPath| {
        lines.iter().any(|line| {
            names(line, prefix)
                && (failed || says(line, &MISSING_WORDS) || says(line, &REFUSED_WORDS))
        })
    };
    if let Some(mounts) = list(flags.empty.iter().chain(&flags.swept).filter(troubles)) {
        notes.push(format!(
            "The files under {mounts} are kept in a database. A command gets a read-only copy only \
             if its own text names the folder, so to read them, run it again after `ls FOLDER \
             >/dev/null;`. Nothing can be saved there from the shell: use Write, Edit or Move."
        ));
    } else if let Some(mounts) = list(flags.swept.iter()) {
        notes.push(format!(
            "The stored files under {mounts} were left out. Use the Grep, Glob or LS tool to \
             include them, or name the folder in the command."
        ));
    }
    let was_written = |prefix: &&VPath| {
        lines.iter().any(|line| names(line, prefix) && says(line, &REFUSED_WORDS))
    };
    if let Some(mounts) = list(flags.filled.iter().filter(was_written)) {
        notes.push(format!(
            "The shell's copy of {mounts} is read-only, and nothing was saved there. Use Write or \
             Edit, or write to /tmp and Move the file."
        ));
    }
    notes.extend(report.strays.iter().take(STRAYS_NAMED).map(stray));
    if let Some(more @ 1..) = report.strays.len().checked_sub(STRAYS_NAMED) {
        notes.push(format!("{more} more changes to stored files were not saved either."));
    }
    Shell { job, state: report.state, stdout, stderr, notes }
}

fn stray(Stray { path, moved_to }: &Stray) -> String {
    match moved_to {
        Some(aside) => format!(
            "A command wrote {path}, which was NOT saved: only the file tools change stored \
             files. What it wrote is at {aside}. To save a new file, call Move(source: {aside:?}, \
             destination: {path:?}); to change an existing one, Read that and use Edit or Write."
        ),
        None => format!(
            "A command deleted its copy of {path}, and the stored file is still there. To delete \
             it, call Delete(path: {path:?})."
        ),
    }
}

fn list<'a>(prefixes: impl Iterator<Item = &'a VPath>) -> Option<String> {
    prefixes.map(VPath::to_string).reduce(|all, next| format!("{all}, {next}"))
}

fn says(line: &str, words: &[&str]) -> bool {
    let line = line.to_ascii_lowercase();
    words.iter().any(|word| line.contains(word))
}

/// Whether `line` holds `prefix` as whole segments at the start of a path.
fn names(line: &str, prefix: &VPath) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    line.match_indices(prefix.as_str()).any(|(at, found)| {
        let (before, after) = (&line[..at], &line[at + found.len()..]);
        let goes_on = after.trim_start_matches('.').starts_with(in_name)
            || (before.ends_with(['\'', '"', '‘']) && after.starts_with(' '));
        !before.ends_with(in_name) && !goes_on
    })
}

fn text(Captured { head, skipped, tail, .. }: &Captured) -> String {
    if *skipped == 0 {
        return String::from_utf8_lossy(&[&head[..], tail].concat()).into_owned();
    }
    let start = tail.iter().take(3).take_while(|&&byte| byte & 0xC0 == 0x80).count();
    let end = whole_characters(head);
    let cut = *skipped + (start + head.len() - end) as u64;
    let (head, tail) =
        (String::from_utf8_lossy(&head[..end]), String::from_utf8_lossy(&tail[start..]));
    format!("{head}\n... [{cut} bytes truncated] ...\n{tail}")
}

/// The length of `bytes` without a character that is cut off at their end.
fn whole_characters(bytes: &[u8]) -> usize {
    bytes.len() - bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len())
}

/// Leaves a half-written character of a running command for the next look.
/// Returns how many bytes of standard output the report then accounts for.
pub(super) fn take_whole_characters(report: &mut JobReport) -> u64 {
    let Captured { head, skipped, tail, .. } = &mut report.stdout;
    if report.state == JobState::Running {
        let last = if tail.is_empty() { &mut *head } else { &mut *tail };
        last.truncate(whole_characters(last));
    }
    (head.len() + tail.len()) as u64 + *skipped
}
