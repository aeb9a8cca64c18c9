"""Gathers the compiled tests and the benchmarks in a folder that runs on a machine with only CUDA and g++."""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
# What such a machine has, or must supply itself because it belongs to its kernel or its driver.
ITS_OWN = re.compile(r"lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|gomp|cu\w+|nv\w+)\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def portable_tests(build: Path) -> tuple[list[list[str]], set[Path]]:
    """The commands of the tests that are compiled programs and name no file of this machine, and what they need."""
    targets = json.loads(output_of("meson", "introspect", "--targets", build))
    files = {target["id"]: target["filename"] for target in targets}
    commands, needed = [], set()
    for test in json.loads(output_of("meson", "introspect", "--tests", build)):
        program, *arguments = (word for word in test["cmd"] if not word.startswith("--report_"))
        names_files = any("/" in word for word in arguments) or "kiln:checkout" in test["suite"]
        if Path(program).is_relative_to(build) and not names_files:
            commands.append([str(Path(program).relative_to(build)), *arguments])
            needed |= {Path(program), *(Path(file) for target in test["depends"] for file in files[target])}
        else:
            print(f"Leaving out {test['name']}, which needs the checkout or its tools.")
    return commands, needed


def copy_file(file: Path, copy: Path, libraries: Path) -> None:
    """A program is stripped, and brings its libraries."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, copy)
    if not file.read_bytes().startswith(b"\x7fELF"):
        return
    output_of("strip", "--strip-unneeded", copy)
    for name, path in re.findall(r"^\t(\S+) => (/.*) \(0x", output_of("ldd", file), re.MULTILINE):
        if not ITS_OWN.match(name) and not (libraries / name).exists():
            output_of("strip", "--strip-unneeded", "-o", libraries / name, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that is up to date, benchmarks included")
    parser.add_argument("bundle", type=Path, help="the folder to make; an earlier bundle there is replaced")
    options = parser.parse_args()
    build, bundle = options.build.resolve(), options.bundle.resolve()
    if (bundle / "tests.txt").exists():
        shutil.rmtree(bundle)
    elif bundle.exists():
        sys.exit(f"{bundle} is not a bundle: move it away first.")
    (bundle / "lib").mkdir(parents=True)

    commands, needed = portable_tests(build)
    (bundle / "tests.txt").write_text("".join(shlex.join(command) + "\n" for command in commands))
    benchmarks = [path for path in (build / "tests/benchmarks").rglob("bench-*") if path.is_file() and not path.suffix]
    for file in [*needed, *benchmarks]:
        copy_file(file, bundle / file.relative_to(build), bundle / "lib")
    for script in (CHECKOUT / "tests/benchmarks").glob("*.py"):
        shutil.copy(script, bundle / "tests/benchmarks")
    shutil.copy(HERE / "run.sh", bundle / "run")
    print(f"Copy {bundle} to the other machine, and there start its `run`.")


if __name__ == "__main__":
    main()
