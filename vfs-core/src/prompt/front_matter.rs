//! The start of a Markdown file.

/// How much of a file is looked at for the prompt.
pub(super) const HEAD_BYTES: usize = 128 << 10;

/// The text of a file's start, with no BOM and with `\n` for every line ending.
pub(super) fn head(content: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(&content[..content.len().min(HEAD_BYTES)]);
    text.replace("\r\n", "\n")
}

/// The YAML between two `---` lines at the top, and what follows them.
pub(super) fn split(text: &str) -> Option<(&str, &str)> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let (opening, rest) = text.trim_start().split_once('\n')?;
    let mut length = 0;
    for line in rest.split_inclusive('\n').take_while(|_| is_fence(opening)) {
        if is_fence(line) {
            return Some((&rest[..length], &rest[length + line.len()..]));
        }
        length += line.len();
    }
    None
}
