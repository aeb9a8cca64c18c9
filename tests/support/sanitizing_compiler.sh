#!/bin/sh
# The compiler of CPU kernels under `./dev sanitize`. Their checks call the sanitizer of the program that loads them.
# Instrumented loops do not vectorise, so -O3 would only take longer.
exec g++ "$@" -O1 -g1 -fsanitize="$KILN_SANITIZERS" -fno-sanitize-recover=all
