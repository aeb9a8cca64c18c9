#!/usr/bin/env bash
# A bundle's `run`. It unpacks the archive beside it, unless that has been done, and hands over to the `run` in there.
# The files go next to the bundle and not into it, so that a bundle which has been tried is still small enough to send.
set -euo pipefail
bundle=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
archive=$bundle/contents.tar.xz
unpacked=$bundle-unpacked
checksum=$(cksum <"$archive")

# The lock makes a second command wait for the first to finish unpacking.
# shellcheck disable=SC2094  # The archive is only read: once as the lock, and once to unpack it.
{
  flock 9
  if [[ -e $unpacked && ! -f $unpacked/checksum ]]; then
    echo "$unpacked is not an unpacked bundle: move it away first." >&2
    exit 1
  elif [[ ! -e $unpacked || $(<"$unpacked/checksum") != "$checksum" ]]; then
    rm -rf "$unpacked"
    mkdir "$unpacked"
    touch "$unpacked/checksum"
    python3 -W ignore -m tarfile --extract "$archive" "$unpacked"
    echo "$checksum" >"$unpacked/checksum"
  fi
} 9<"$archive"
exec "$unpacked/run" "$@"
