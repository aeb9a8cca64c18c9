"""Runs clang-tidy on every C++ file of the checkout, and prints what it finds.

Most of its time goes into the libraries' headers, so the sources of one folder and one program are checked as one
unit. A header is checked through the sources that include it. A file that the build does not reach, such as a prelude,
is checked by itself.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Compiler warnings are the build's job, and the commands hold some options that only g++ knows.
TIDY = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "--extra-arg=-w"]
FLAG_PREFIXES = ("-I", "-D", "-isystem", "-std=", "-fopenmp", "-march=", "-pthread")
PLAIN_FLAGS = ("-std=c++20", f"-I{ROOT}", f"-I{ROOT / 'include'}")


@dataclass(frozen=True)
class Unit:
    files: list[Path]
    flags: tuple[str, ...]
    folder: Path


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def flags_of(command: str) -> tuple[str, ...]:
    words = shlex.split(command)
    return tuple(word for before, word in pairwise(words) if word.startswith(FLAG_PREFIXES) or before == "-isystem")


def units(build: Path, names: list[str]) -> list[Unit]:
    """Largest first, so that the cores finish together."""
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    compiled = {(build / entry["file"]).resolve(): flags_of(entry["command"]) for entry in entries}
    dependencies = {line.strip() for line in output_of("ninja", "-C", build, "-t", "deps").splitlines()}
    included = {(build / name).resolve() for name in dependencies if name.endswith(".hpp")}
    preludes = output_of("git", "grep", "-hoP", r'(?<=^#include ")[^"]+', "--", "*/prelude/*.hpp")
    included |= {ROOT / name for name in preludes.splitlines()}
    tracked = {ROOT / name for name in output_of("git", "ls-files", "--", *names).splitlines()}
    # Meson gives each program an include path of its own, so equal flags mean one program.
    groups: dict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    for file in sorted(file for file in tracked - included if file.suffix in (".cpp", ".hpp")):
        groups[(file.parent, compiled[file]) if file in compiled else (file, PLAIN_FLAGS)].append(file)
    found = [Unit(files, flags, build) for (_, flags), files in groups.items()]
    return sorted(found, key=lambda unit: -sum(map(os.path.getsize, unit.files)))


def passes(unit: Unit) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.writelines(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in unit.files)
        source.flush()
        command = [*TIDY, source.name, "--", *unit.flags]
        done = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True, check=False)
    clashes = [line for line in done.stdout.splitlines() if "[clang-diagnostic-error]" in line]
    if clashes and len(unit.files) > 1:
        print(f"Checking in halves, as local names clash: {clashes[0]}", flush=True)
        middle = len(unit.files) // 2
        return all([passes(replace(unit, files=half)) for half in (unit.files[:middle], unit.files[middle:])])
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that is up to date")
    parser.add_argument("names", nargs="*", help="only these files or folders")
    options = parser.parse_args()
    work = units(options.build.resolve(), options.names)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, work))
    print(f"clang-tidy: {sum(results)} of {len(work)} units are clean, with {sum(len(u.files) for u in work)} files")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
