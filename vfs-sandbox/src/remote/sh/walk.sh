# shellcheck shell=sh disable=SC2015,SC2154
# Lists trees and sends the files that may match. The harness judges; this only saves it work.
# A record of a listing is "KIND DETAIL PATH//" and a line break, since no path holds "//".

print_rules() {
    for file; do
        [ -f "$file" ] && [ ! -L "$file" ] && [ -r "$file" ] &&
            printf 'rules %s %s//\n' "$(head -c 1048576 "$file" | base64 -w0)" "$file"
    done
    return 0
}

# list_tree ROOT HONOUR_IGNORES LIMIT
# The input sets the arguments to the folders to list, the depths, and a test for what to skip.
# A folder that is likely to be ignored is recorded as "later" and not entered.
list_tree() {
    root=$1 honour=$2 limit=$3
    locate "$root" || conclude not-found
    report_link "$root"
    [ -d "$root" ] || conclude not-directory "$root"
    [ -r "$root" ] && [ -x "$root" ] || fail "permission denied"
    say ok
    # shellcheck disable=SC1090
    . "$input"
    set -- "$@" -prune -o -type d \( -path /proc -o -path /sys -o -path /dev
    [ "$honour" = false ] || for name in .git node_modules target .venv venv __pycache__; do
        set -- "$@" -o -name "$name"
    done
    folder=${root%/}
    while [ "$honour" = true ]; do
        if [ -f "$folder/.gitignore" ] && [ -r "$folder/.gitignore" ]; then
            print_rules "$folder/.gitignore"
            grep -v '^[#!]' "$folder/.gitignore" | tr -d '\r' | head -n 300 >"$input.names"
            while IFS= read -r name || [ -n "$name" ]; do
                name=${name%/}
                name=${name##*/}
                case $name in *[!*]*) set -- "$@" -o -name "$name" ;; esac
            done <"$input.names"
        fi
        # Rules above the workspace, such as those of a home folder in git, are not its own.
        [ -n "$folder" ] && [ "$folder" != "$workspace" ] || break
        folder=${folder%/*}
    done
    set -- "$@" \) -prune -exec stat -c 'later 0 %n//' {} + -o -exec stat -c '%f %s %n//' {} +
    # shellcheck disable=SC2016
    [ "$honour" = false ] || set -- "$@" -name .gitignore \
        -exec sh -c '. "$0"; print_rules "$@"' "$library_file" {} +
    find "$@" 2>"$input.errors" | head -c "$limit"
    divide
    say "$(grep -c '^find:' "$input.errors")"
}

# Sorts files into those that grep can name on a line, the others, and those that cannot be read.
sort_files() {
    for file; do
        if [ ! -f "$file" ] || [ -L "$file" ] || [ ! -r "$file" ]; then
            [ ! -e "$file" ] || echo >&5
        else
            case $file in *"$nl"*) say "$file" >&4 ;; *) say "$file" ;; esac
        fi
    done
}

# send_files LIMIT LARGE_BLOCKS PATTERNS GREP_OPTIONS: the input holds the paths.
# Large files are only named, so that the harness can ask for as much of each as it reads.
# shellcheck disable=SC2016
send_files() {
    xargs -0r sh -c '. "$0"; sort_files "$@"' "$library_file" \
        <"$input" >"$input.plain" 4>"$input.chosen" 5>"$input.errors"
    if [ -n "$3" ]; then
        # Not -F: BusyBox would stop looking at a line's first NUL.
        printf '%s\n^\377\376\n^\376\377\n' "$3" >"$input.patterns"
        xargs -0r grep "$4" -f "$input.patterns" <"$input.plain" 2>>"$input.errors" | tr '\n' '\0'
    else
        cat "$input.plain"
    fi >>"$input.chosen"
    say ok "$(grep -c '' "$input.errors")"
    xargs -0r sh -c 'find "$@" -size "+$0" -print0' "$2" <"$input.chosen" 2>/dev/null
    divide
    xargs -0r sh -c 'find "$@" ! -size "+$0" -print0' "$2" <"$input.chosen" 2>/dev/null |
        tee "$input.small"
    divide
    divide >"$input.divider"
    xargs -0r printf "%s\\0$input.divider\\0" <"$input.small" | xargs -0r cat 2>/dev/null |
        head -c "$1"
}

# send_part START LENGTH: the input holds the path, which need not be UTF-8.
send_part() {
    file=$(cat "$input" && echo .)
    file=${file%.}
    [ -f "$file" ] || conclude not-found
    say ok
    print_range "$file" "$1" "$2"
}
