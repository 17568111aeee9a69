# shellcheck shell=sh disable=SC2015,SC2034,SC2154
# Puts copies of stored files at their mounts, finds strays, and withdraws the copies. All of it
# runs under the lock `mounts`. A mount's own folder in the state holds:
#   shown    the listing of what was put at the prefix; `filled` exists if that is a copy
#   cache    the newest copy, as a scrambled archive, with `cache.list`, `.version` and `.time`
#   leases/  a file for each job that needs the copy

# in_view STEP KEY PREFIX VERSION TIME PRIVATE NESTED SKIP_NESTED. The last two hold quoted words.
in_view() {
    key=$2 mount=$state/mounts/$2 prefix=$3 wanted=$4 listed_at=$5 private=$6
    nested=$7 skip_nested=$8
    "$1"
}

show_views() {
    if [ -s "$state/unreported" ]; then
        cat "$state/unreported" >>"$job/strays" && rm "$state/unreported"
    fi
    lacking='' stuck=''
    each_view stock_view
    [ -z "$lacking" ] || exit 0
    each_view show_view
    [ -z "$stuck" ] || fail "a stray file under a mount could not be moved aside"
    [ -d "$directory" ] && [ -x "$directory" ] || conclude not-directory "$directory"
}

# With an argument, no report will be made of this job, so the next one takes over its strays.
release_views() {
    each_view release_view
    if [ $# != 0 ] && [ -s "$job/strays" ]; then
        cat "$job/strays" >>"$state/unreported" && true >"$job/strays"
    fi
    rm -f "$state/running/${job##*/}"
}

stamp_cache() { stat -c "$wanted %s %z" "$mount/cache" 2>/dev/null; }
unpack_cache() { scramble <"$mount/cache" | tar -xmof -; }

enter_stage() { rm -rf "$state/stage" && mkdir "$state/stage" && cd "$state/stage" || return; }
leave_stage() { cd / && rm -rf "$state/stage"; }

# Whether a running job has a copy that was listed later, and so must not be set back.
is_overtaken() {
    [ -s "$mount/cache.version" ] && read -r cached_at 2>/dev/null <"$mount/cache.time" &&
        [ "$cached_at" -gt "$listed_at" ] && any_live "$mount/leases"
}

# Brings the cache to the wanted version with the files that came with the job, or tells the
# harness which files are here.
stock_view() {
    [ -n "$wanted" ] || return 0
    is_overtaken && return
    if read -r cached 2>/dev/null <"$mount/cache.version" && [ "$cached" = "$(stamp_cache)" ]; then
        echo "$listed_at" >"$mount/cache.time"
        return
    fi
    mkdir -p "$mount" || exit
    here=$mount/cache.list
    if [ -f "$job/$key.tar" ]; then
        here=$mount/here
        enter_stage || exit
        [ ! -f "$mount/cache" ] || unpack_cache 2>/dev/null
        listing >"$here"
        minus "$here" "$job/$key.list" | remove_listed
        tar -xmof "$job/$key.tar" || { leave_stage; exit 1; }
        if [ "$(listing | sha256sum)" = "$wanted  -" ]; then
            rm -f "$mount/cache.version"
            tar -cf - . | scramble >"$mount/cache" && cp "$job/$key.list" "$mount/cache.list" &&
                echo "$listed_at" >"$mount/cache.time" && stamp_cache >"$mount/cache.version"
            leave_stage
            [ -s "$mount/cache.version" ] || exit
            return
        fi
        leave_stage
    fi
    lacking=1
    say lacking "$key"
    [ ! -f "$here" ] || cat "$here"
    say ''
}

show_view() {
    enter_mount || claim_mount
    [ -z "$wanted" ] || echo "$supervisor" >"$mount/leases/${job##*/}" || exit
    settle
}

release_view() {
    [ -z "$wanted" ] || rm -f "$mount/leases/${job##*/}"
    (enter_mount && settle)
    # Whatever became of the mount point, a private copy must not outlive its last lease.
    [ "$private" = false ] || any_live "$mount/leases" || rm -f "$mount"/cache* "$mount/here"
}

is_plain_folder() { [ ! -L "$1" ] && { [ -d "$1" ] || [ ! -e "$1" ]; }; }

# Whether no file or link stands in the way of the prefix. Beyond a link lie someone else's files.
has_plain_parents() {
    parent=${prefix%/*}
    while [ -n "$parent" ]; do
        is_plain_folder "$parent" || return
        parent=${parent%/*}
    done
}

# Fails unless the prefix was claimed before.
enter_mount() {
    [ -f "$mount/shown" ] && has_plain_parents || return
    is_plain_folder "$prefix" || move_aside "$prefix"
    is_plain_folder "$prefix" && { [ -d "$prefix" ] || mkdir -p "$prefix"; } &&
        { [ -x "$prefix" ] || chmod u+rx "$prefix"; } && cd "$prefix" || return
}

claim_mount() {
    has_plain_parents && is_plain_folder "$prefix" || conclude occupied "$prefix"
    mkdir -p "$prefix" && cd "$prefix" || conclude no-mount-point "$prefix" "$user"
    [ -z "$(own ! -type d ! -path ./.gitignore -print | head -n 1)" ] || conclude occupied "$prefix"
    [ ! -e .gitignore ] || has_marker || conclude occupied "$prefix"
    [ -w . ] || chmod u+w . 2>/dev/null || conclude no-mount-point "$prefix" "$user"
    mkdir -p "$mount/leases" && true >"$mount/shown" || exit
}

has_marker() {
    [ -f .gitignore ] && [ ! -L .gitignore ] || return
    unread=$marker_text
    while IFS= read -r line; do
        case $unread in "$line$nl"*) unread=${unread#*"$nl"} ;; *) return 1 ;; esac
    done <.gitignore
    [ -z "$unread$line" ]
}

has_nested() {
    eval "set -- $nested"
    for name; do [ -d "$name" ] || return; done
}

# Whether only the marker and nested mounts are here. Most commands need no more than this, so it
# starts no program.
is_bare() {
    [ -s "$mount/shown" ] && [ ! -e "$mount/filled" ] && has_marker && has_nested || return
    eval "set -- ./.gitignore $nested"
    for entry in ./* ./.[!.]* ./..?*; do
        [ -e "$entry" ] || [ -L "$entry" ] || continue
        for name; do [ "$entry" != "$name" ] || continue 2; done
        return 1
    done
}

# Leaves the copy at the prefix if a running job needs it, and otherwise just the marker.
settle() {
    target=$mount/cache.list
    if ! any_live "$mount/leases" || [ ! -f "$target" ]; then
        is_bare && return
        target=$mount/marker.list
        echo "$marker_line" >"$target"
    fi
    is_bare || sweep
    minus "$target" "$mount/shown" >"$mount/missing"
    minus "$mount/shown" "$target" >"$mount/surplus"
    if [ -s "$mount/missing" ] || [ -s "$mount/surplus" ] || ! has_nested ||
        [ "$target" = "$mount/marker.list" ]; then
        set_folders u+w
        remove_listed <"$mount/surplus"
        cp "$target" "$mount/shown"
        if [ "$target" = "$mount/marker.list" ]; then put_marker; else put_copy; fi
        [ -z "$nested" ] || eval "mkdir -p $nested"
    fi
    set_folders a-w
    # Even the names of files may be private.
    rm -f "$mount/here" "$mount/found" "$mount/extra" "$mount/missing" "$mount/surplus"
}

put_marker() {
    rm -f "$mount/filled" "$mount"/leases/*
    [ -e .gitignore ] || { printf %s "$marker_text" >.gitignore && chmod 444 .gitignore; }
}

put_copy() {
    if [ ! -e "$mount/filled" ]; then
        true >"$mount/filled" && unpack_cache && return
    else
        # A running command is using these files, so those that are right stay untouched.
        (
            place=$PWD
            enter_stage && unpack_cache || exit
            while next_name; do
                mkdir -p "$place/${name%/*}" && mv -fT "$name" "$place/$name" || exit
            done <"$mount/missing"
        )
        set -- "$?"
        rm -rf "$state/stage"
        [ "$1" != 0 ] || return 0
    fi
    remove_listed <"$mount/shown"
    true >"$mount/shown"
    rm -f "$mount"/cache*
    fail "the files of $prefix could not be put in the sandbox"
}

# Moves aside whatever was not put here, notes what was deleted, and corrects `shown`.
sweep() {
    listing >"$mount/found"
    minus "$mount/shown" "$mount/found" | while next_name; do
        [ "$line" = "$marker_line" ] || [ -f "$name" ] || [ -L "$name" ] ||
            note_stray "$prefix${name#.}" ''
    done
    minus "$mount/found" "$mount/shown" >"$mount/extra"
    [ ! -s "$mount/extra" ] || set_folders u+w
    while next_name; do
        case $line in
        "${marker_line%% *} "*) rm -f "$name" ;;
        *) move_aside "$prefix${name#.}" ;;
        esac
    done <"$mount/extra"
    minus "$mount/found" "$mount/extra" >"$mount/shown"
}

move_aside() {
    [ -n "${aside-}" ] || { mkdir -p "$state/strays" && aside=$(mktemp -d "$state/strays/XXXXXX"); }
    if [ -n "$aside" ] && { [ -d "$aside${1%/*}" ] || mkdir -p "$aside${1%/*}"; } &&
        mv -T "$1" "$aside$1"; then
        note_stray "$1" "$aside$1"
    else
        stuck=1
        note_stray "$1" "$1"
    fi
}

# Any running job may be the writer, so each is told.
note_stray() {
    say "$1" "$2" >>"$job/strays"
    for running in "$state"/running/*; do
        if [ "${running##*/}" != "${job##*/}" ] && names_live "$running"; then
            say "$1" "$2" >>"$state/jobs/${running##*/}/strays"
        fi
    done
}
