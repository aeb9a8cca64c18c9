#!/bin/sh
# A compiler that fails on request. A test copies it to a folder, and writes "RUNS HOW" to the file "plan" there: after
# so many good runs, one fails in that way. It keeps what c++ makes, so that a repeated run takes no time.
set -eu
folder=${0%/*}

if [ -f "$folder/plan" ]; then
  read -r runs how <"$folder/plan"
  if [ "$runs" -gt 0 ]; then
    echo "$((runs - 1)) $how" >"$folder/plan"
  else
    rm "$folder/plan"
    case $how in
      refuses) echo "an error in the log" >&2 && exit 1 ;;
      dies) printf '\177ELF' >kernel.so && kill -KILL $$ ;;
      writes-nothing) exit 0 ;;
      writes-rubbish) echo "usage: this is no compiler" >kernel.so && exit 0 ;;
    esac
  fi
fi

made=$folder/$(sha256sum <kernel.cpp | cut -c -64)
[ -f "$made" ] || { c++ "$@" && cp kernel.so "$made"; }
cp "$made" kernel.so
