"""Runs clang-tidy on every C++ file of the checkout, and prints what it finds.

Most of its time would go into the libraries' headers. So a plugin keeps the checks out of those, and many sources are
checked as one unit: those of one program or library, and the lessons. A header is checked through the sources that
include it. A file that the build does not reach, such as a prelude, is checked with its neighbours. The CUDA preludes
are checked as C++, after the emulator's declarations of CUDA's built-ins.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Compiler warnings are the build's job, and the commands hold some options that only g++ knows.
TIDY = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "--extra-arg=-w"]
FLAG_PREFIXES = ("-I", "-D", "-isystem", "-std=", "-fopenmp", "-march=", "-pthread")
PLAIN_FLAGS = ("-std=c++20", f"-I{ROOT}", f"-I{ROOT / 'include'}")
PLUGIN = ROOT / ".ci/own_code_only.cpp"
PLUGIN_FLAGS = ("-std=c++20", "-isystem/usr/lib/llvm-19/include")
CUDA_FLAGS = (*PLAIN_FLAGS, f"-include{ROOT / 'tests/simt/prelude/builtins.cuh'}", "-DKILN_BACKOFF=100")
# Each piece of PTX has a portable twin, and one run sees only one of the two. For a GPU, clang has its own barrier.
CUDA_TARGETS = ((), ("--target=nvptx64", "-D__CUDA_ARCH__=900", "-D__syncthreads=barrier"))


# Reads a template's body only if the unit uses it, which skips most of the libraries. The preludes and the public
# headers have templates that no source need use, so they also have units without this.
LAZY = "-fdelayed-template-parsing"
LESSONS = ROOT / "examples/tutorial"
MOST_FILES = 32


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


def sources_of(file: Path) -> list[Path]:
    """Where Meson compiles several sources together, its file for them only includes each."""
    if not re.search(r"-unity\d+\.cpp$", file.name):
        return [file.resolve()]
    return [Path(name).resolve() for name in re.findall(r"#include<(.*)>", file.read_text(encoding="utf-8"))]


def units(build: Path, names: list[str]) -> list[Unit]:
    """Largest first, so that the cores finish together."""
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    compiled = {source: flags_of(entry["command"]) for entry in entries for source in sources_of(build / entry["file"])}
    dependencies = {line.strip() for line in output_of("ninja", "-C", build, "-t", "deps").splitlines()}
    included = {(build / name).resolve() for name in dependencies if name.endswith(".hpp")}
    preludes = output_of("git", "grep", "-hoP", r'(?<=^#include ")[^"]+', "--", "*/prelude/*.hpp")
    included |= {ROOT / name for name in preludes.splitlines()}
    tracked = {ROOT / name for name in output_of("git", "ls-files", "--", *names).splitlines()}
    # Meson gives each program an include path of its own, so equal flags mean one program.
    groups: dict[object, Unit] = {}
    for file in sorted(file for file in tracked - included if file.suffix in (".cpp", ".hpp")):
        flags = (*compiled[file], LAZY) if file in compiled else PLUGIN_FLAGS if file == PLUGIN else PLAIN_FLAGS
        key = file.parent if file.parent == LESSONS or file.parent.name == "prelude" else compiled.get(file, file)
        groups.setdefault(key, Unit([], flags, build)).files.append(file)
    found = [
        replace(unit, files=unit.files[first : first + MOST_FILES])
        for unit in groups.values()
        for first in range(0, len(unit.files), MOST_FILES)
    ]
    if public := sorted(file for file in tracked if file.parent == ROOT / "include/kiln"):
        found.append(Unit(public, compiled[ROOT / "specialise/cluster/cluster.cpp"], build))
    if cuda := sorted(file for file in tracked if file.match("cuda/prelude/*.cuh")):
        found += [Unit(cuda, (*CUDA_FLAGS, *target), build) for target in CUDA_TARGETS]
    return sorted(found, key=lambda unit: -sum(map(os.path.getsize, unit.files)))


def text_of(files: list[Path]) -> str:
    """Each lesson is a program with names of its own. So each gets a namespace, and their headers come first."""
    lines = [f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files]
    if files[0].parent != LESSONS:
        return "".join(lines)
    headers = (line for file in files for line in re.findall("(?m)^#include .*\n", file.read_text(encoding="utf-8")))
    return "".join([*dict.fromkeys(headers), *(f"namespace lesson{k} {{\n{line}}}\n" for k, line in enumerate(lines))])


def passes(unit: Unit, plugin: Path) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.write(text_of(unit.files))
        source.flush()
        command = [*TIDY, f"--load={plugin}", source.name, "--", *unit.flags, f"-iquote{unit.files[0].parent}"]
        done = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True, check=False)
    clashes = [line for line in done.stdout.splitlines() if "[clang-diagnostic-error]" in line]
    if clashes and len(unit.files) > 1:
        print(f"Checking in halves, as local names clash: {clashes[0]}", flush=True)
        middle = len(unit.files) // 2
        return all([passes(replace(unit, files=half), plugin) for half in (unit.files[:middle], unit.files[middle:])])
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that is up to date")
    parser.add_argument("names", nargs="*", help="only these files or folders")
    options = parser.parse_args()
    work = units(options.build.resolve(), options.names)
    plugin = options.build.resolve() / "own_code_only.so"
    subprocess.run(["clang++-19", *PLUGIN_FLAGS, "-shared", "-fPIC", PLUGIN, "-o", plugin], check=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: passes(unit, plugin), work))
    print(f"clang-tidy: {sum(results)} of {len(work)} units are clean, with {sum(len(u.files) for u in work)} files")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
