# shellcheck shell=sh disable=SC2015,SC2154
# Keeps a stream in bounded space: its start in FILE, and its end in the two newest segments,
# which are named FILE.N, N being the segment's offset plus a number that makes names sort.
segment_size=8388608 segment_base=1000000000000000

# Keeps stored files' text out of the results of a search. It is its own inverse, and no cipher.
scramble() { tr '\000-\377' '\200-\377\000-\177'; }

# capture FILE. Only dd copies each read at once, so that a running job's output can be seen.
capture() {
    exec 3<"$1.pipe"
    segment=$1 offset=$segment_base length=0 previous=
    while :; do
        dd bs=65536 count=128 <&3 >>"$segment" &
        echo $! >"$1.reader"
        wait $!
        grown=$(stat -c %s "$segment") && [ "$grown" -gt "$length" ] || break
        length=$grown
        [ "$length" -ge "$segment_size" ] || continue
        offset=$((offset + length)) length=0
        true >"$1.$offset"
        [ -z "$previous" ] || rm -f "$previous"
        [ "$segment" = "$1" ] || previous=$segment
        segment=$1.$offset
    done
    # With nowhere to keep it, the writers must still be neither blocked nor killed.
    exec cat <&3 >/dev/null
}

# A background process may hold the pipe for ever, so its end cannot be awaited. But all that was
# written has been kept once the reader sleeps.
drain() {
    tries=0
    until read -r reader <"$1.reader" && identify "$reader" && [ "$activity" = S ]; do
        [ $((tries += 1)) -le 300 ] || return 0
        sleep 0.002
    done
}

# Scrambles a stream that a report holds whole, since nobody will be sent to its file.
seal() {
    [ -s "$1" ] && [ "$(stat -c %s "$1")" -le "$output_limit" ] || return 0
    scramble <"$1" >"$1.new" && mv "$1.new" "$1.sealed" && rm "$1"
}

# report_piece DESCRIPTOR OFFSET LENGTH START END: what a segment holds of a range of the stream.
report_piece() {
    low=$(($4 > $2 ? $4 : $2)) high=$(($5 < $2 + $3 ? $5 : $2 + $3))
    [ "$low" -lt "$high" ] || return 0
    say "$low"
    if [ "$first" = "$stream" ]; then
        print_range "/proc/self/fd/$1" $((low - $2)) $((high - low))
    else
        print_range "/proc/self/fd/$1" $((low - $2)) $((high - low)) | scramble
    fi
    divide
}

report_range() {
    report_piece 4 0 "$first_length" "$@"
    [ -z "$previous" ] || report_piece 5 "$previous" $((current - previous)) "$@"
    [ -z "$current" ] || report_piece 6 "$current" $((total - current)) "$@"
}

# Opens the segments, so that a flood cannot take them away while they are read.
open_segments() {
    first=$stream previous='' current=''
    [ ! -e "$stream.sealed" ] || first=$stream.sealed
    for segment in "$stream".1*; do
        [ ! -e "$segment" ] || previous=$current current=$((${segment##*.} - segment_base))
    done
    command exec 4<"$first" &&
        { [ -z "$previous" ] || command exec 5<"$stream.$((segment_base + previous))"; } &&
        { [ -z "$current" ] || command exec 6<"$stream.$((segment_base + current))"; }
}

# report_stream FILE FROM: the stream's length, then each piece with its offset.
report_stream() {
    stream=$1 tries=0 total=0
    until { open_segments; } 2>/dev/null; do
        [ $((tries += 1)) -le 20 ] || exit 255
    done
    [ ! -s /proc/self/fd/4 ] || total=$(stat -Lc %s /proc/self/fd/4)
    first_length=$total
    [ -z "$current" ] || total=$((current + $(stat -Lc %s /proc/self/fd/6)))
    say "$total"
    if [ $((total - $2)) -le "$output_limit" ]; then
        report_range "$2" "$total"
    else
        report_range "$2" $(($2 + output_limit / 2))
        report_range $((total - output_limit + output_limit / 2)) "$total"
    fi
    say end
}
