# shellcheck shell=sh disable=SC2154
# Lists and prunes the tree in the current directory, leaving out the mounts nested in it.
# A listing has a sorted line for each file: "x" if it is executable, its digest, two spaces, and
# its name from "./" on. Odd names, which sha256sum may escape, are in base64.
odd_names=$(printf '*[\\\\\r\n]*')

own() { eval "find . $skip_nested \"\$@\""; }

describe() {
    for file; do
        kind=o digest=none
        if [ -f "$file" ] && [ ! -L "$file" ]; then
            digest=$(sha256sum <"$file")
            case $(stat -c %A "$file") in ???[xs]*) kind=x ;; *) kind= ;; esac
        fi
        printf '%s%s  %s\n' "$kind" "${digest%% *}" "$(printf %s "$file" | base64 -w0)"
    done
}

listing() {
    # shellcheck disable=SC2016
    {
        own ! -type l \( ! -perm -400 -o -type d ! -perm -100 \) -exec chmod u+rX {} \;
        own -type f ! -path "$odd_names" -perm -100 -exec sha256sum {} + |
            while IFS= read -r line; do printf 'x%s\n' "$line"; done
        own -type f ! -path "$odd_names" ! -perm -100 -exec sha256sum {} +
        own ! -type d \( ! -type f -o -path "$odd_names" \) \
            -exec sh -c '. "$0"; describe "$@"' "$library_file" {} +
    } | sort
}

# The lines of the first listing that the second lacks.
minus() { sort "$1" "$2" "$2" | uniq -u; }

# Reads a line of a listing into $line, and its name into $name.
next_name() {
    IFS= read -r line || return
    name=${line#*  }
    case $name in ./*) return ;; esac
    name=$(printf %s "$name" | base64 -d && echo .)
    name=${name%.}
}

# Removes the files that the input lists, and the folders that are then empty.
remove_listed() {
    while next_name; do say "$name"; done | xargs -0r rm -f
    own -type d ! -name . -empty -exec rmdir -p {} + 2>/dev/null
    return 0
}

set_folders() { own -type d -exec chmod "$1" {} + 2>/dev/null; }
