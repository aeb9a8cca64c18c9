#!/bin/sh
# A compiler that fails on request. A test copies it to a folder, and writes "RUNS HOW" to the file "plan" there: after
# so many good runs, one fails in that way. It keeps what c++ makes, so that a repeated run takes no time.
set -eu
folder=${0%/*}

# The parts of a module are compiled at once, so they take turns with the plan.
exec 9>"$folder/lock"
flock 9

output=$(printf '%s\n' "$@" | sed -n '/^-o$/{n;p}')
if [ -f "$folder/plan" ]; then
  read -r runs how <"$folder/plan"
  if [ "$runs" -gt 0 ]; then
    echo "$((runs - 1)) $how" >"$folder/plan"
  else
    rm "$folder/plan"
    case $how in
      refuses) echo "an error in the log" >&2 && exit 1 ;;
      dies) printf '\177ELF' >"$output" && kill -KILL $$ ;;
      writes-nothing) exit 0 ;;
      writes-rubbish) echo "usage: this is no compiler" >"$output" && exit 0 ;;
    esac
  fi
fi

made=$folder/$(for word; do [ ! -f "$word" ] || cat "$word"; done | sha256sum | cut -c -64)
[ -f "$made" ] || { c++ "$@" && cp "$output" "$made"; }
cp "$made" "$output"
