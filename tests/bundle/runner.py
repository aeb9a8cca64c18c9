"""Runs a bundle's tests on all cores, and ends with a table.

Each test case has a process to itself. That spreads a long suite over the cores, and after a fault on a GPU, which
spoils all further work in its process, the other cases still tell the truth.
"""

import argparse
import json
import math
import os
import re
import shlex
import shutil
import signal
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO, TypedDict, get_args

from jobs import Job, Outcome, Pool, Result

DOCTOR = "./specialise/doctor/kiln-doctor"
FUZZ = "./tests/fuzz/fuzz"
# The random programs of so many neighbouring seeds are compiled together.
SEEDS_IN_A_BATCH = 16
SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck")
# Tests make the driver fail on purpose, and some use no GPU.
SANITIZER_OPTIONS = (
    "--error-exitcode 1 --report-api-errors no --require-cuda-init no --target-processes application-only"
)
# Boost.Test ends with status 0 when it has skipped a case, and says so only at this level of logging.
BOOST_OPTIONS = ("--log_level=test_suite", "--color_output=no")
BOOST_SKIP = r'Test (?:case|suite) "[^"]*" is skipped because (?!disabled)(?:precondition failed: )?(.*)'
BOOST_CHATTER = r"^$|is skipped because|(Entering|Leaving) test "
MOST_NAMED = 20


class Program(TypedDict):
    """An entry of tests.json. Paths start from the bundle's folder."""

    name: str
    command: list[str]
    environment: dict[str, str]
    cases: list[str]
    """Those of a Boost.Test program, and else none."""


def fuzz_jobs(name: str, words: Sequence[str], environment: dict[str, str]) -> Iterator[Job]:
    """Splits the range of seeds. Other options go to each part as they are."""
    parser = argparse.ArgumentParser(prog="run fuzz", allow_abbrev=False)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=64)
    seeds, others = parser.parse_known_args(words)
    first, end = seeds.first, seeds.first + seeds.count
    while first < end:
        stop = min(end, (first // SEEDS_IN_A_BATCH + 1) * SEEDS_IN_A_BATCH)
        command = [FUZZ, "--first", str(first), "--count", str(stop - first), *others]
        yield Job(name, f"seeds {first} to {stop - 1}", command, environment)
        first = stop


def jobs_of(program: Program) -> Iterator[Job]:
    name, command, environment = program["name"], program["command"], program["environment"]
    if command[0] == FUZZ:
        yield from fuzz_jobs(name, command[1:], environment)
    elif program["cases"]:
        for case in program["cases"]:
            yield Job(name, case, [*command, f"--run_test={case}", *BOOST_OPTIONS], environment)
    else:
        yield Job(name, "", command, environment)


def chosen_jobs(bundle: Path, names: Sequence[str]) -> list[Job]:
    """A name is a program's, or the start of PROGRAM/SUITE/CASE. Whole programs take longest, so they come first."""
    programs: list[Program] = json.loads((bundle / "tests.json").read_text(encoding="utf-8"))
    jobs = [job for program in sorted(programs, key=lambda each: bool(each["cases"])) for job in jobs_of(program)]

    def is_named(job: Job, name: str) -> bool:
        return f"{job.program}/{job.part}".startswith(name if "/" in name else name + "/")

    for name in names:
        if not any(is_named(job, name) for job in jobs):
            sys.exit(f"There is no test {name!r}. The programs are: {', '.join(each['name'] for each in programs)}.")
    return [job for job in jobs if not names or any(is_named(job, name) for name in names)]


def under_sanitizer(jobs: Sequence[Job]) -> Iterator[Job]:
    for tool in SANITIZER_TOOLS:
        wrapper = ["compute-sanitizer", "--tool", tool, *SANITIZER_OPTIONS.split()]
        for job in jobs:
            yield replace(job, program=f"{job.program} under {tool}", command=[*wrapper, *job.command])


def find_gpus(bundle: Path) -> Result:
    """Asks kiln itself, since the tests take the emulator whenever kiln cannot use a GPU, whatever nvidia-smi says."""
    [result] = Pool(bundle, 1, 60, math.inf).run([Job("kiln-doctor", "", [DOCTOR, "--list-gpus"])])
    return result


def noting_skips(result: Result) -> Result:
    if BOOST_OPTIONS[0] in result.job.command and (skip := re.search(BOOST_SKIP, result.output)):
        return replace(result, outcome="skipped", cause=skip[1]) if result.outcome == "passed" else result
    return result


def report(result: Result, log: TextIO, shows_output: bool) -> None:
    """Writes the log at once, so that it is there even if this process is killed."""
    verdict = f"{result.job.name}: {result.outcome} {result.cause}".rstrip()
    print(f"== {verdict} ({result.seconds:.1f} s)\n$ {shlex.join(result.job.command)}", file=log)
    print(result.output, file=log, flush=True)
    if shows_output:
        print(result.output, end="", flush=True)
    if result.outcome == "failed":
        lines = [line for line in result.output.splitlines() if not re.search(BOOST_CHATTER, line)]
        print(f"FAILED {result.job.name}: {result.cause}", flush=True)
        for line in [] if shows_output else lines[-8:]:
            print(f"    {line[:300]}", flush=True)


def print_table(results: Sequence[Result]) -> None:
    for outcome in ("skipped", "failed"):
        named = [result for result in results if result.outcome == outcome]
        for result in named[:MOST_NAMED]:
            print(f"{outcome}: {result.job.name}" + (f" ({result.cause})" if result.cause else ""))
        if len(named) > MOST_NAMED:
            print(f"{outcome}: {len(named) - MOST_NAMED} more, which are in the log")
    rows: dict[str, list[Result]] = defaultdict(list)
    for result in sorted(results, key=lambda result: result.job.program):
        is_plain = not result.job.part and result.outcome == "passed" and len(results) > MOST_NAMED
        rows["other programs" if is_plain else result.job.program].append(result)
    print(f"\n{'':32}" + "".join(f"{heading:>9}" for heading in (*get_args(Outcome), "seconds")))
    for name, row in (*rows.items(), ("all", results)):
        counts = Counter(result.outcome for result in row)
        cells = [*(counts[outcome] for outcome in get_args(Outcome)), round(sum(result.seconds for result in row))]
        print(f"{name:32}" + "".join(f"{cell:9}" for cell in cells))


def positive(text: str) -> float:
    if not float(text) > 0:
        raise ValueError
    return float(text)


def parse_options() -> tuple[argparse.Namespace, list[str]]:
    """Also gives the options that are meant for the random programs."""
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="processes at once")
    common.add_argument("--limit", type=positive, default=300, help="the seconds for each process (default 300)")
    common.add_argument("--budget", type=positive, default=math.inf, help="the seconds for the whole run")
    common.add_argument("--log", type=Path, help="the file for all output; by default COMMAND.log in the bundle")
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("--bundle", type=Path, required=True, help=argparse.SUPPRESS)
    commands = parser.add_subparsers(dest="command", required=True)
    test = commands.add_parser("test", parents=[common])
    test.add_argument("names", nargs="*", help="programs, or PROGRAM/SUITE/CASE; by default all")
    test.add_argument("--large", action="store_true", help="add arrays of over 2^31 elements")
    sanitize = commands.add_parser("sanitize", parents=[common])
    sanitize.add_argument("names", nargs="*", default=["cuda"], help="as for test; by default cuda")
    epilog = f"--first, --count and all other options are those of `{FUZZ} --help`."
    commands.add_parser("fuzz", parents=[common], epilog=epilog, allow_abbrev=False)
    options, others = parser.parse_known_args()
    return (options, others) if options.command == "fuzz" else (parser.parse_args(), [])


def main() -> int:
    options, fuzz_options = parse_options()
    if options.command == "fuzz":
        jobs = list(fuzz_jobs("random_programs", fuzz_options, {"OMP_WAIT_POLICY": "passive"}))
    else:
        jobs = chosen_jobs(options.bundle, options.names)
    gpus = find_gpus(options.bundle)
    has_gpu = gpus.outcome == "passed"
    found = gpus.output.strip() or gpus.cause
    where = f"The CUDA target is GPU {found}" if has_gpu else f"The CUDA target is the EMULATOR, as {found}"
    if options.command == "sanitize":
        if not has_gpu:
            sys.exit(f"compute-sanitizer needs a GPU, but {found}.")
        if not shutil.which("compute-sanitizer"):
            sys.exit("compute-sanitizer is missing. It comes with the CUDA toolkit.")
        jobs = list(under_sanitizer(jobs))
    if options.command == "test" and options.large:
        os.environ["KILN_TEST_LARGE"] = "1"

    path = options.log or options.bundle / f"{options.command}.log"
    try:
        log = path.open("w", encoding="utf-8")
    except OSError as error:
        sys.exit(f"Cannot write the log {path}: {error.strerror}. Name another with --log.")
    print(
        f"{where}.\nRunning {len(jobs)} processes, {options.jobs:g} at once. Their output goes to {path}.", flush=True
    )
    pool = Pool(options.bundle, options.jobs, options.limit, options.budget)
    signals: list[int] = []

    def stop(number: int, _frame: object) -> None:
        signals.append(number)
        pool.stop()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, stop)
    results = []
    with log:
        for result in map(noting_skips, pool.run(jobs)):
            report(result, log, shows_output=options.command == "fuzz")
            results.append(result)
    print_table(results)
    print(f"{where}.")
    if signals:
        return 128 + signals[0]
    return 0 if results and all(result.outcome in ("passed", "skipped") for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
