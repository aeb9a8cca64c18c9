"""Runs the programs of the manual, which extract_examples.py describes.

usage: test_programs.py PROGRAMS EMBEDDED      those that run alone, from these two executables
       test_programs.py --mpi COMMAND...       those that use MPI, each as the last argument of this command
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from markdown import Example, examples

GENERATOR_OPTIONS = ["--header", "kernels.kiln.hpp", "--source", "kernels.kiln.cpp", "--cpu-only"]


def passes(program: Example, launcher: list[str]) -> bool:
    command = [*launcher, program.name, *(GENERATOR_OPTIONS if program.is_generator else [])]
    with tempfile.TemporaryDirectory(prefix="kiln-manual-") as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    promised = re.findall(r"// Prints (.*)", program.text)
    if done.returncode != 0:
        print(f"FAILED {program.name}: its exit status is {done.returncode}\n{done.stdout}{done.stderr}")
    elif promised and done.stdout.splitlines() != promised:
        print(f"FAILED {program.name}: it prints {done.stdout.splitlines()}, but the page says {promised}")
    else:
        print(f"ok {program.name}")
        return True
    return False


def main(words: list[str]) -> int:
    programs = [example for example in examples() if example.is_program]
    # The programs run in another folder than the one that the paths start from.
    words = [str(Path(word).absolute()) if Path(word).is_file() else word for word in words]
    if words[0] == "--mpi":
        results = [passes(program, words[1:]) for program in programs if program.uses_mpi]
    else:
        plain, embedded = words
        alone = [program for program in programs if not program.uses_mpi]
        results = [passes(program, [embedded if program.uses_generated_header else plain]) for program in alone]
    print(f"{sum(results)} of {len(results)} programs passed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
