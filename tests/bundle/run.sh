#!/usr/bin/env bash
# usage: run                    The tests, and then the benchmarks
#        run test               Only the tests
#        run fuzz [OPTION...]   Random programs
#        run bench [OPTION...]  Only the benchmarks, which also need python3
#        run sweep [OPTION...]  The workloads on the GPU, with other schedules
set -uo pipefail
bundle=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
export LD_LIBRARY_PATH=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

run_tests() {
  local command passed=0 failed=0
  nvidia-smi --list-gpus 2>/dev/null || echo "There is no GPU here, so the CUDA target will be the emulator."
  while read -r command; do
    echo "== $command"
    if (cd "$bundle" && xargs env <<<"./$command"); then ((++passed)); else ((++failed)); fi
  done <"$bundle/tests.txt"
  echo "$passed programs passed, $failed failed"
  ((failed == 0))
}

run_benchmarks() { python3 "$bundle/tests/benchmarks/run.py" --build "$bundle" "$@"; }

case ${1-} in
  '') run_tests && run_benchmarks ;;
  test) run_tests ;;
  fuzz) "$bundle/tests/fuzz/fuzz" "${@:2}" ;;
  bench) run_benchmarks "${@:2}" ;;
  sweep) "$bundle/tests/benchmarks/gpu/bench-sweep" "${@:2}" ;;
  *) sed -n '2,6s/^# //p' "${BASH_SOURCE[0]}" >&2 && exit 2 ;;
esac
