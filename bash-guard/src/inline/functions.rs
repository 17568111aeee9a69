//! What the standard functions of Python, Node, Perl, Ruby and awk do with their arguments.

use super::Effect;
use crate::Access;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Call {
    /// An effect on the first path, and perhaps another on the second.
    Uses(Effect, Option<Effect>),
    /// Reads or writes its path, as its mode says.
    Open,
    Glob,
    /// Runs shell code, or a list of words.
    Run,
    /// Returns its arguments, joined as a path.
    Join,
    /// Returns the value that it is called on or with, or much the same.
    Same,
    Home,
    Cwd,
    /// Takes its arguments as plain text.
    Text,
    /// Nothing is known of it.
    Other,
}

const READ: Effect = Effect::Touch(Access::Read);
const WRITE: Effect = Effect::Touch(Access::Write);

/// The function or method `name`, whichever module it is from.
pub(super) fn classify(name: &str) -> Call {
    match name.strip_suffix("Sync").unwrap_or(name) {
        "open" | "sysopen" | "ZipFile" | "FileIO" => Call::Open,
        "listdir" | "scandir" | "iterdir" | "readdir" | "opendir" | "stat" | "lstat" | "exists"
        | "exist" | "isfile" | "isdir" | "is_file" | "is_dir" | "getsize" | "getmtime"
        | "access" | "readlink" | "read_text" | "read_bytes" | "readFile" | "createReadStream"
        | "require" | "import" | "do" | "run_path" | "read_csv" | "read_json" | "input"
        | "realpath" | "entries" => Call::Uses(READ, None),
        "mkdir" | "makedirs" | "make_path" | "mkdir_p" | "remove" | "unlink" | "rmdir"
        | "touch" | "chmod" | "chown" | "utime" | "utimes" | "truncate" | "write_text"
        | "write_bytes" | "writeFile" | "appendFile" | "createWriteStream" | "to_csv"
        | "to_json" | "savefig" | "extractall" | "mkdtemp" => Call::Uses(WRITE, None),
        "copy" | "copy2" | "copyfile" | "copyFile" | "link" | "symlink" => {
            Call::Uses(READ, Some(WRITE))
        }
        "copytree" | "cp" | "cp_r" => Call::Uses(Effect::Walk(Access::Read), Some(WRITE)),
        "rename" | "move" | "mv" => Call::Uses(Effect::Walk(Access::Write), Some(WRITE)),
        "rmtree" | "rm" | "rm_rf" | "remove_tree" => Call::Uses(Effect::Walk(Access::Write), None),
        "walk" | "rglob" => Call::Uses(Effect::Walk(Access::Read), None),
        "chdir" => Call::Uses(Effect::Chdir, None),
        "glob" | "iglob" => Call::Glob,
        "system" | "popen" | "Popen" | "run" | "call" | "check_call" | "check_output"
        | "getoutput" | "exec" | "execFile" | "spawn" => Call::Run,
        "join" | "joinpath" | "resolve" | "Path" | "PurePath" | "PosixPath" | "PurePosixPath"
        | "catfile" => Call::Join,
        "expanduser" | "expand_path" | "expandvars" | "abspath" | "absolute" | "normpath"
        | "normalize" | "str" | "String" | "sorted" | "list" | "strip" | "rstrip" | "trim"
        | "as_posix" | "fspath" | "dirname" | "values" | "items" | "enumerate" | "next"
        | "slice" | "lower" | "casefold" | "toLowerCase" | "downcase" | "encode" | "decode"
        | "toString" | "to_s" | "trimEnd" | "chomp" => Call::Same,
        "home" | "homedir" => Call::Home,
        "getcwd" | "cwd" => Call::Cwd,
        "print" | "pprint" | "printf" | "sprintf" | "puts" | "say" | "log" | "error" | "warn"
        | "info" | "debug" | "warning" | "die" | "exit" | "write" | "writelines" | "writerow"
        | "len" | "length" | "repr" | "dumps" | "dump" | "stringify" | "loads" | "parse"
        | "dict" | "set" | "tuple" | "append" | "push" | "add" | "get" | "setdefault"
        | "update" | "replace" | "replaceAll" | "split" | "startswith" | "endswith"
        | "startsWith" | "endsWith" | "includes" | "index" | "indexOf" | "find" | "count"
        | "match" | "fullmatch" | "search" | "sub" | "gsub" | "findall" | "compile" | "test"
        | "RegExp" | "substr" | "basename" | "splitext" | "extname" | "relpath" | "relative"
        | "relative_to" | "is_relative_to" | "commonpath" | "commonprefix" | "isabs"
        | "isAbsolute" | "removeprefix" | "lstrip" | "quote" | "urljoin" | "urlparse" | "URL"
        | "fnmatch" | "execute" | "assert" | "assertEqual" | "equal" | "strictEqual"
        | "add_argument" | "if" | "while" | "for" | "return" | "in" | "and" | "or" | "not"
        | "uc" | "lc" | "toupper" | "encodeURIComponent" | "upper" | "title" | "capitalize"
        | "swapcase" | "center" | "ljust" | "rjust" | "zfill" | "partition" | "rpartition"
        | "rsplit" | "splitlines" | "rfind" | "rindex" | "isalpha" | "isdigit" | "islower"
        | "isupper" | "toUpperCase" | "padStart" | "padEnd" | "charAt" | "lastIndexOf"
        | "repeat" | "upcase" | "ucfirst" | "lcfirst" | "tolower" | "reverse" | "reversed"
        | "ascii" | "hash" | "type" | "isinstance" => Call::Text,
        _ => Call::Other,
    }
}

/// Whether `text` is a mode of `open` that writes.
pub(super) fn is_writing_mode(text: &str) -> bool {
    let mode = text.split(':').next().unwrap_or_default();
    mode.len() <= 3
        && mode.chars().all(|c| "rwaxbt+<>".contains(c))
        && mode.contains(['w', 'a', 'x', '+', '>'])
}
