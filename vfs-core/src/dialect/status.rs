//! Which exit codes of a command are failures.

/// For these, 1 is an answer: nothing matched, the files differ, the test is false.
const ANSWER_WITH_ONE: [&str; 10] =
    ["grep", "egrep", "fgrep", "rg", "find", "diff", "cmp", "test", "[", "[["];

/// The least exit code with which `command` has failed.
pub(super) fn least_failing_code(command: &str) -> i32 {
    let words = shlex::Shlex::new(last_command(command));
    let mut words = words.skip_while(|word| word.contains('='));
    let program = words.next().unwrap_or_default();
    let answers = match program.rsplit('/').next().unwrap_or_default() {
        "git" => git_command(words).is_some_and(|name| name == "diff" || name == "grep"),
        name => ANSWER_WITH_ONE.contains(&name),
    };
    if answers { 2 } else { 1 }
}

fn git_command(mut words: impl Iterator<Item = String>) -> Option<String> {
    loop {
        match words.next()? {
            option if option == "-C" || option == "-c" => drop(words.next()),
            option if option.starts_with('-') => {}
            name => return Some(name),
        }
    }
}

/// The text after the last operator that is neither quoted nor in parentheses.
fn last_command(script: &str) -> &str {
    let script = script.trim_end_matches([' ', '\t', '\r', '\n', ';']);
    let (mut start, mut quote, mut depth, mut before) = (0, None, 0_usize, b' ');
    let mut bytes = script.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (Some(open), _) if byte == open => quote = None,
            (None | Some(b'"'), b'\\') => drop(bytes.next()),
            (Some(_), _) => {}
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'(') => depth += 1,
            (None, b')') => depth = depth.saturating_sub(1),
            (None, b'&') if b"<>".contains(&before) || script[at..].starts_with("&>") => {}
            (None, b'|' | b'&' | b';' | b'\n') if depth == 0 => start = at + 1,
            _ => {}
        }
        before = byte;
    }
    &script[start..]
}

#[cfg(test)]
mod tests {
    use super::least_failing_code;

    #[test]
    fn the_last_command_decides_whether_one_is_a_failure() {
        let answers = [
            "grep x f",
            "cd src && LC_ALL=C /bin/grep -E 'a|b;c' f 2>&1\n",
            "cat f | rg \"it's\" &>/dev/null",
            "git -C repo --no-pager diff --quiet",
            "[ -f $(ls | head -1) ]",
            r"find . -exec wc {} \; -print",
        ];
        let failures = ["", "false", "grep x f | sh", "echo 'a | grep b'", "git commit -m diff"];
        for command in answers {
            assert_eq!(least_failing_code(command), 2, "{command}");
        }
        for command in failures {
            assert_eq!(least_failing_code(command), 1, "{command}");
        }
    }
}
