//! A command as the audit trail keeps it.

use std::collections::{HashMap, VecDeque};

const MAX_BYTES: usize = 16 << 10;

/// Replaces each heredoc body with its size, so that the trail is no second copy of the documents.
///
/// This reads lines and does not parse, so that it also finds the heredocs inside a quoted script
/// and in a command that is not valid. A `<<` whose word ends no later line is left alone.
pub(in crate::pipeline) fn without_heredocs(command: &str) -> String {
    let lines: Vec<_> = command.split_inclusive('\n').collect();
    let mut places: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for (number, line) in lines.iter().enumerate() {
        // A heredoc in a quoted script may be followed by the closing quote.
        let word = line.trim_start_matches('\t').trim_end_matches(['\n', '\r', '\'', '"', ')']);
        places.entry(word).or_default().push_back(number);
    }
    let mut kept = String::new();
    let mut next = 0;
    while let Some(line) = lines.get(next).filter(|_| kept.len() <= MAX_BYTES) {
        kept += line;
        next += 1;
        for word in delimiters(line) {
            let Some(ends) = places.get_mut(word) else { continue };
            ends.drain(..ends.partition_point(|&end| end < next));
            let Some(end) = ends.pop_front() else { continue };
            let bytes: usize = lines[next..end].iter().map(|line| line.len()).sum();
            kept += &format!("[{bytes} bytes left out]\n{}", lines[end]);
            next = end + 1;
        }
    }
    if kept.len() > MAX_BYTES {
        kept.truncate(kept.floor_char_boundary(MAX_BYTES));
        kept += &format!("\n[cut; the command has {} bytes]", command.len());
    }
    kept
}

fn delimiters(line: &str) -> impl Iterator<Item = &str> {
    line.split("<<").skip(1).filter_map(|rest| {
        let rest = rest.trim_start_matches('-').trim_start();
        let word = rest.trim_start_matches(['\'', '"', '\\']);
        let is_quoted = rest.starts_with(['\'', '"']);
        let ends = |c: char| "'\"\\\r\n".contains(c) || (!is_quoted && " \t;&|<>()".contains(c));
        word.split(ends).next().filter(|word| !word.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::without_heredocs;

    #[test]
    fn bodies_go_and_commands_stay() {
        for (command, kept) in [
            ("cat <<EOF >a\nsecret\nEOF\nls", "cat <<EOF >a\n[7 bytes left out]\nEOF\nls"),
            (
                "cat <<-'A B'; cat <<\\C\nx\n\tA B\ny\nC",
                "cat <<-'A B'; cat <<\\C\n[2 bytes left out]\n\tA B\n[2 bytes left out]\nC",
            ),
            ("sh -c 'cat <<E\nsecret\nE'", "sh -c 'cat <<E\n[7 bytes left out]\nE'"),
            ("echo $((1<<2))\nrm x\ncat <<< y\ny", "echo $((1<<2))\nrm x\ncat <<< y\ny"),
        ] {
            assert_eq!(without_heredocs(command), kept);
        }
    }
}
