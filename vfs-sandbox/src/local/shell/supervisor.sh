# shellcheck shell=bash disable=SC2094
# Process 1 of a sandbox, which no process in it can signal. Each line of input names a folder of
# pipes, and starts a bubblewrap on them that runs "$@". When the input closes, everything ends.

# The harness may have had descriptors that outlive an exec.
for path in /proc/self/fd/*; do
    descriptor=${path##*/}
    ((descriptor < 3)) || exec {descriptor}>&-
done

# Without job control, commands would start with SIGINT ignored.
set -m
echo ready >&2
exec 2>/box/dev/null

while read -r name; do
    cd "/slots/$name" || continue
    # A pipe that is first opened both ways cannot block, even if the harness has let go of it.
    { /bubblewrap/bin/bwrap --args 4 --json-status-fd 3 "$@" 5<&- & } \
        5<>go <go 5<>out >out 5<>err 2>err 5<>status 3>status 4<arguments
    disown -a
done
