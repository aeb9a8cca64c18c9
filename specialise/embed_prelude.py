"""Writes a header and a source file that hold each prelude file as an `emit::Prelude`.

specialise/cpu/prelude/scan.hpp becomes `kiln::cpu::prelude::scan`. Generated code is the preludes joined together, so
the lines with which they include each other are left out of their text, and become the list of those that they need.
"""

import argparse
import re
from pathlib import Path

INCLUSION = re.compile(r'^(?:#pragma once|#include "(.*)").*\n', re.MULTILINE)


def namespace_of(path: Path) -> str:
    return f"kiln::{path.parent.parent.name}::prelude"


def definition(path: Path) -> str:
    source = path.read_text(encoding="utf-8")
    needed = [Path(name) for name in INCLUSION.findall(source) if name]
    needs = ", ".join(f"&{namespace_of(each)}::{each.stem}" for each in needed)
    text = INCLUSION.sub("", source)
    view = f'{{R"prelude({text})prelude", {len(text.encode())}}}'
    return f"constinit const kiln::emit::Prelude {namespace_of(path)}::{path.stem} = {{{view}, {{{needs}}}}};\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("header", type=Path)
    parser.add_argument("source", type=Path)
    parser.add_argument("preludes", type=Path, nargs="+")
    options = parser.parse_args()
    names = "".join(
        f"namespace {namespace_of(x)} {{ extern const emit::Prelude {x.stem}; }}\n" for x in options.preludes
    )
    options.header.write_text(f'#pragma once\n\n#include "specialise/emit/preludes.hpp"\n\n{names}', encoding="utf-8")
    definitions = "\n".join(map(definition, options.preludes))
    options.source.write_text(f'#include "{options.header.name}"\n\n{definitions}', encoding="utf-8")


if __name__ == "__main__":
    main()
