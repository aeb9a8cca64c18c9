#!/usr/bin/env bash
# usage: run                           The tests, and then the benchmarks
#        run doctor [OPTION...]        Versions, devices, and each kernel shape, in under a minute
#        run test [NAME...]            The tests, or those named, on all cores; --large adds huge arrays
#        run fuzz [--count N]          Random programs, on all cores
#        run sanitize [NAME...]        The cuda suite, or those named, under compute-sanitizer's three tools
#        run bench [OPTION...]         The benchmarks
#        run sweep [OPTION...]         Tune the workloads, and show the speed with each value
#        run demo [OPTION...]          Prices options in three ways
#        run example NAME [OPTION...]  An application, a lesson, or one of eigen, thrust and cufft
# Each has --help. test, fuzz, sanitize, bench and sweep take --budget SECONDS.
set -uo pipefail
bundle=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
export LD_LIBRARY_PATH=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
PATH+=:${CUDA_HOME:-/usr/local/cuda}/bin

run_example() {
  local program programs=("$bundle"/examples/{applications,tutorial,interop}/*)
  for program in "${programs[@]}"; do
    [[ ${program##*/} != "${1-}" ]] || exec "$program" "${@:2}"
  done
  echo "The examples are:" "${programs[@]##*/}" >&2
  exit 2
}

case ${1-} in
  '')
    "$bundle/run" test
    status=$?
    ((status < 128)) && "$bundle/run" bench && exit $status
    ;;
  doctor) exec "$bundle/specialise/doctor/kiln-doctor" "${@:2}" ;;
  test | fuzz | sanitize) exec python3 "$bundle/tests/bundle/runner.py" --bundle "$bundle" "$@" ;;
  bench) exec python3 "$bundle/tests/benchmarks/run.py" --build "$bundle" "${@:2}" ;;
  sweep) exec "$bundle/tests/benchmarks/gpu/bench-sweep" "${@:2}" ;;
  demo) exec "$bundle/examples/demo/demo" "${@:2}" ;;
  example) run_example "${@:2}" ;;
  *) sed -n '2,/^set/s/^# //p' "${BASH_SOURCE[0]}" >&2 && exit 2 ;;
esac
