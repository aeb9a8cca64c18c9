"""Gathers the tests, benchmarks and examples in a folder that runs on a machine with only CUDA, g++ and Python."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from itertools import pairwise
from pathlib import Path

from runner import Program

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
# What such a machine has, or must supply itself because it belongs to its kernel or its driver.
ITS_OWN = re.compile(r"lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|gomp|cu\w+|nv\w+)\.so")
# With the sources beside it, a bundle must stay within 64 MiB, a limit on what may be sent to some lent machines.
MOST_MIB = 56
ARCHIVE = "contents.tar.xz"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def cases_of(program: str) -> list[str]:
    """Boost.Test lists suites and cases as an indented tree, with a star after those that run by default."""
    listing = subprocess.run([program, "--list_content"], capture_output=True, text=True, check=True).stderr
    paths: list[list[str]] = [[]]
    for indent, name in re.findall(r"^( *)(.+?)\*(?:: .*)?$", listing, re.MULTILINE):
        paths.append([*paths[-1][: len(indent) // 4], name])
    return ["/".join(path) for path, after in pairwise([*paths[1:], []]) if len(after) <= len(path)]


def place_of(file: Path, build: Path) -> Path:
    """A bundle is laid out like the build folder and the checkout, one over the other."""
    return file.relative_to(build if file.is_relative_to(build) else CHECKOUT)


def portable_tests(build: Path, files_of: dict[str, list[str]]) -> tuple[list[Program], set[Path]]:
    """The tests that can travel, and the files that they need.

    A compiled test can, unless its arguments name files or it is labelled "checkout". A Python script can if it is
    labelled "portable", and then the files and folders among its arguments go with it.
    """
    programs, needed, left_out = [], set(), []
    for test in json.loads(output_of("meson", "introspect", "--tests", build)):
        words = [word for word in test["cmd"] if not word.startswith("--report_")]
        is_script = "kiln:portable" in test["suite"]
        is_compiled = Path(words[0]).is_relative_to(build) and not any("/" in word for word in words[1:])
        if "kiln:checkout" in test["suite"] or not (is_script or is_compiled):
            left_out.append(test["name"])
            continue
        command = ["python3"] if is_script else []
        for word in words[len(command) :]:
            if "/" in word:
                needed.add(file := (build / word).resolve())
                word = f"./{place_of(file, build)}"
            command.append(word)
        needed |= {Path(file) for target in test["depends"] for file in files_of[target]}
        environment = {name: value for name, value in test["env"].items() if "/" not in value}
        cases = cases_of(words[0]) if words != test["cmd"] else []
        programs.append(Program(name=test["name"], command=command, environment=environment, cases=cases))
    print(f"These tests need the checkout or its tools, and stay behind: {', '.join(left_out)}.")
    return programs, needed


def copy_file(file: Path, copy: Path, libraries: Path) -> None:
    """A program is stripped, and brings its libraries."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    if file.is_dir():
        shutil.copytree(file, copy)
        return
    shutil.copy(file, copy)
    if not file.read_bytes().startswith(b"\x7fELF"):
        return
    output_of("strip", "--strip-unneeded", copy)
    for name, path in re.findall(r"^\t(\S+) => (/.*) \(0x", output_of("ldd", file), re.MULTILINE):
        if not ITS_OWN.match(name) and not (libraries / name).exists():
            output_of("strip", "--strip-unneeded", "-o", libraries / name, path)


def gather(build: Path, folder: Path) -> None:
    (folder / "lib").mkdir()
    shutil.copy(HERE / "run.sh", folder / "run")
    targets = json.loads(output_of("meson", "introspect", "--targets", build))
    programs, needed = portable_tests(build, {target["id"]: target["filename"] for target in targets})
    (folder / "tests.json").write_text(json.dumps(programs, indent=1) + "\n", encoding="utf-8")
    for target in targets:
        if target["type"] == "executable" and re.fullmatch("bench-.*|demo|kiln-doctor", target["name"]):
            needed.add(Path(target["filename"][0]))
    needed |= {HERE / "runner.py", HERE / "jobs.py", *(CHECKOUT / "tests/benchmarks").glob("[!t]*.py")}
    needed.add(CHECKOUT / "tests/numpy/npbench_peers.py")
    for file in needed:
        copy_file(file, folder / place_of(file, build), folder / "lib")


def pack(folder: Path, bundle: Path) -> None:
    """Makes a bundle of two files: an archive of the folder, and the script that unpacks it."""
    bundle.mkdir(parents=True)
    shutil.copy(HERE / "unpack.sh", bundle / "run")
    # Higher presets take several times as long, and save little.
    with tarfile.open(bundle / ARCHIVE, "w:xz", preset=2) as archive:
        archive.add(folder, ".")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that is up to date, benchmarks included")
    parser.add_argument("bundle", type=Path, help="the folder to make; an earlier bundle there is replaced")
    options = parser.parse_args()
    build, bundle = options.build.resolve(), options.bundle.resolve()
    is_bundle = (bundle / "run").is_file() and any((bundle / name).exists() for name in (ARCHIVE, "tests.json"))
    if bundle.exists() and not is_bundle:
        sys.exit(f"{bundle} is not a bundle: move it away first.")
    with tempfile.TemporaryDirectory() as folder:
        gather(build, Path(folder))
        if is_bundle:
            shutil.rmtree(bundle)
        pack(Path(folder), bundle)

    mebibytes = (bundle / ARCHIVE).stat().st_size / 2**20
    if mebibytes > MOST_MIB:
        sys.exit(f"{bundle} works, but has {mebibytes:.1f} MiB, and a bundle must have at most {MOST_MIB}.")
    print(f"Copy {bundle} ({mebibytes:.1f} MiB) to the other machine. There, `run help` lists the commands.")


if __name__ == "__main__":
    main()
