# shellcheck shell=sh disable=SC2154,SC2319,SC3028,SC3044
# Sourced by the shell that then runs a command. It follows assignments to __vfs_text,
# __vfs_record and __vfs_variables. Valid in bash, dash and BusyBox ash.
set --
__vfs_path=$PATH __vfs_saved=

# Records the directory and the variables, once, and leaves $? as it found it.
__vfs_save() {
    set -- "$?"
    if [ -z "$__vfs_saved" ]; then
        __vfs_saved=1
        { command pwd -P && command printf '\0'; } >>"$__vfs_record"
        [ -z "$__vfs_variables" ] || (
            umask 077
            __vfs_print_variables >|"$__vfs_variables.$$" &&
                PATH=$__vfs_path command mv -f "$__vfs_variables.$$" "$__vfs_variables"
        )
    fi
    return "$1"
}

__vfs_print_variables() (
    if [ -n "${BASH_VERSION-}" ]; then
        compgen -v | while IFS= read -r __vfs_name; do
            case $__vfs_name in
            __vfs_* | _ | BASH | BASH_* | BASHOPTS | BASHPID | COMP_* | DIRSTACK | EPOCH* | EUID) ;;
            FUNCNAME | GROUPS | HISTCMD | IFS | LINENO | OPTIND | PIPESTATUS | PPID | PWD) ;;
            RANDOM | SECONDS | SHELLOPTS | SHLVL | SRANDOM | UID) ;;
            *) declare -p "$__vfs_name" ;;
            esac
        done
        unset -f exit __vfs_save __vfs_save_unless_subshell __vfs_print_variables
        declare -f
    else
        unset __vfs_text __vfs_record __vfs_variables __vfs_path __vfs_saved __vfs_job
        unset _ EPOCHREALTIME EPOCHSECONDS FUNCNAME IFS LINENO PPID PWD RANDOM SHLVL
        set
        export -p
    fi
)

if [ -f "$__vfs_variables" ]; then
    # shellcheck disable=SC1090
    command . "$__vfs_variables" 2>/dev/null
fi

trap '{ __vfs_save && :; } >/dev/null 2>&1' EXIT

# A command that sets its own EXIT trap displaces that one, so `exit` itself must do the saving.
# The `exit` of a subshell saves nothing.
case $__vfs_text in *trap*)
    __vfs_save_unless_subshell() {
        set -- "$?" "${BASHPID-}"
        [ -n "$2" ] || { read -r __vfs_pid _ </proc/self/stat && set -- "$1" "$__vfs_pid"; }
        [ "$2" != $$ ] || __vfs_save
        return "$1"
    }
    if [ -n "${BASH_VERSION-}" ]; then
        eval 'exit() {
            { __vfs_save_unless_subshell && :; } >/dev/null 2>&1
            builtin exit "$@"
        }'
    else
        __vfs_exit() {
            { __vfs_save_unless_subshell && :; } >/dev/null 2>&1
            \exit "$@"
        }
        alias exit=__vfs_exit
    fi
    ;;
esac
