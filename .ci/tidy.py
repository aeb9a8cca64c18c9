"""Runs clang-tidy on every C++ file of the checkout, and prints what it finds.

A header is checked through the sources that include it. A file that the build does not reach, such as a prelude, is
checked by itself.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Compiler warnings are the build's job, and the commands hold some options that only g++ knows.
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-w"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def commands(build: Path, names: list[str]) -> list[list[str]]:
    """A command for each file that needs one, largest first so that the cores finish together."""
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    compiled = {(build / entry["file"]).resolve() for entry in entries}
    dependencies = {line.strip() for line in output_of("ninja", "-C", build, "-t", "deps").splitlines()}
    included = {(build / name).resolve() for name in dependencies if name.endswith(".hpp")}
    alone = ["--", "-xc++", "-std=c++20", f"-I{ROOT}", f"-I{ROOT / 'include'}"]
    tracked = {ROOT / name for name in output_of("git", "ls-files", "--", *names).splitlines()}
    files = sorted((file for file in tracked - included if file.suffix in (".cpp", ".hpp")), key=os.path.getsize)
    return [[*TIDY, str(file), *(["-p", str(build)] if file in compiled else alone)] for file in reversed(files)]


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that is up to date")
    parser.add_argument("names", nargs="*", help="only these files or folders")
    options = parser.parse_args()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, commands(options.build.resolve(), options.names)))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
