# shellcheck shell=sh disable=SC1091,SC2034,SC2154
# Runs commands under a detached supervisor. A job is a folder, so any harness can ask about it.
# Its file `plan` sets mark, directory, time_limit, separate, output_limit, has_copies and
# each_view. Times are in hundredths of a second.

# start_job ID WAIT: the input is an archive of the job's first files.
start_job() {
    job=$state/jobs/$1
    mkdir "$input.job" && cd "$input.job" && tar -xmof "$input" && rm -f "$input" &&
        mkfifo alive stdout.pipe stderr.pipe && true >stdout && true >stderr || exit
    # The supervisor holds this open for as long as the job runs.
    exec 9<>alive
    cd / || exit
    [ ! -s "$job/refusal" ] || rm -rf "$job"
    # shellcheck disable=SC2016
    if mv -T "$input.job" "$job" 2>/dev/null; then
        detach sh -c '. "$0"; supervise "$1"' "$library_file" "$job" >/dev/null 2>&1
    fi
    exec 9>&-
    rm -rf "$input.job"
    collect_job "$1" "$2" 0
}

# `&` would leave SIGINT ignored for good. The second setsid leads a group, so it must fork.
detach() {
    if command -v setsid; then setsid setsid "$@"; else nohup "$@" & fi
}

supervise() {
    job=$1 input=$1/scratch
    trap : HUP INT TERM
    identify self
    supervisor=$identity
    echo "$supervisor" >"$job/supervisor"
    echo "$supervisor" >"$state/running/${job##*/}"
    . "$job/plan"
    with_lock mounts show_views >"$job/refusal.new" 2>"$job/complaint" ||
        { say refused; cat "$job/complaint"; } >"$job/refusal.new"
    exec 7<"$job/setup"
    rm -f "$job/setup" "$job"/*.tar "$job"/*.list
    if [ -s "$job/refusal.new" ]; then
        with_lock mounts release_views unreported
        mv "$job/refusal.new" "$job/refusal"
    else
        run_command
        with_lock mounts release_views
        [ "$has_copies" = false ] || { seal "$job/stdout"; seal "$job/stderr"; }
        echo "$status" >"$job/status"
    fi
    exec 9>&-
    [ $((mark % 8)) != 0 ] || prune_jobs
}

beside() { { exec 7<&- 9>&-; "$@"; } & }

run_command() {
    beside capture "$job/stdout"
    [ "$separate" = false ] || beside capture "$job/stderr"
    beside watch_clock
    exec 5>"$job/stdout.pipe" 6>&5
    [ "$separate" = false ] || exec 6>"$job/stderr.pipe"
    true >"$job/started"
    (become_command)
    status="exited $?"
    true >"$job/exited"
    if [ -s "$job/ending" ]; then
        read -r status <"$job/ending"
        kill_marked "$mark"
    fi
    drain "$job/stdout"
    [ "$separate" = false ] || drain "$job/stderr"
    exec 5>&- 6>&- 7<&-
}

become_command() {
    exec >&5 2>&6 5>&- 6>&- 9>&-
    take_mark "$mark"
    [ ! -s "$job/ending" ] || exit
    cd "$directory" || exit
    if [ -n "$__vfs_locale" ]; then LC_ALL=$__vfs_locale; else unset LC_ALL; fi
    unset __vfs_locale OLDPWD
    # Python would otherwise leave a stray beside each module that it imports.
    [ "$user$has_copies" != 0true ] || export PYTHONDONTWRITEBYTECODE=1
    # Under sshd, bash would read ~/.bashrc.
    if command -v bash >/dev/null; then set -- bash --norc; else set -- sh; fi
    set -- "$@" -c "$run_text" "$1" /proc/self/fd/7
    # In a group of its own, the command's `kill 0` spares the supervisor.
    ! command -v setsid >/dev/null || exec setsid "$@"
    exec "$@"
}

# Ends the job when its time is up, and cleans up if its supervisor is killed.
watch_clock() {
    read_clock
    deadline=$((now + time_limit + 1))
    while [ ! -s "$job/status" ] && is_alive "$supervisor"; do
        read_clock
        [ "$now" -lt "$deadline" ] || [ -e "$job/exited" ] || end_job timed-out
        await_close "$job/alive" $((now < deadline ? deadline - now : 10))
    done
    [ -s "$job/status" ] || abandon_job
}

end_job() {
    [ -s "$job/ending" ] || [ -e "$job/exited" ] || echo "$1" >"$job/ending"
    kill_marked "$mark"
}

abandon_job() {
    kill_marked "$mark"
    with_lock mounts release_views unreported
}

has_ended() { [ -s "$job/status" ] || [ -s "$job/refusal" ]; }

open_job() {
    job=$state/jobs/$1
    [ -f "$job/plan" ] || conclude not-found
    . "$job/plan"
}

# collect_job ID WAIT FROM
collect_job() {
    open_job "$1"
    has_ended || [ "$2" = 0 ] || await_close "$job/alive" "$2"
    if [ -s "$job/supervisor" ] && ! names_live "$job/supervisor" && ! has_ended; then
        abandon_job >/dev/null 2>&1
        conclude lost
    fi
    if [ -s "$job/refusal" ]; then
        say ok unstarted
        cat "$job/refusal"
        return
    fi
    [ -e "$job/started" ] || conclude ok starting
    status=running
    [ ! -s "$job/status" ] || read -r status <"$job/status"
    say ok "$status"
    for part in record strays; do
        [ "$status" = running ] || [ ! -s "$job/$part" ] || head -c 2097152 "$job/$part"
        divide
    done
    report_stream "$job/stdout" "$3"
    report_stream "$job/stderr" 0
}

stop_job() {
    open_job "$1"
    end_job stopped
    has_ended || await_close "$job/alive" 2000
    say ok
}

# stop_all DIGITS: stops the jobs whose mark starts so, and what ended ones have left running.
stop_all() {
    for running in "$state"/running/*; do
        (open_job "${running##*/}" && case $mark in "$1"*) stop_job "${running##*/}" ;; esac)
    done >/dev/null
    kill_marked "$1"
    say ok
}

# How long ago any harness last asked for something; 0 while a job runs.
report_idleness() {
    read_clock
    read -r used 2>/dev/null <"$state/used" && [ "$used" -le "$now" ] || used=0
    ! any_live "$state/running" || used=$now
    say ok $((now - used))
}

# Keeps the newest 1,000 jobs, as far as they fit in 256 MiB, and all that still run.
prune_jobs() {
    find "$state/tmp" -mindepth 1 -maxdepth 1 -mmin +60 -exec rm -rf {} +
    for running in "$state"/running/*; do
        [ ! -s "$running" ] || names_live "$running" || rm -f "$running"
    done
    cd "$state/jobs" || return
    count=0 space=0
    # shellcheck disable=SC2011
    ls -t | xargs -r du -sk | while read -r kilobytes old; do
        count=$((count + 1)) space=$((space + kilobytes))
        [ "$count" -le 1000 ] && [ "$space" -le 262144 ] || names_live "$old/supervisor" ||
            rm -rf "./$old"
    done
}
