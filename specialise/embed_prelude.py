"""Writes a header that holds the text of each prelude file as a std::string_view, named after the file's stem.

Generated code is the preludes joined together, so the lines with which they include each other are left out.
"""

import argparse
import re
from pathlib import Path

INCLUSION = re.compile(r'^(#pragma once|#include ").*\n', re.MULTILINE)


def definition(path: Path) -> str:
    text = INCLUSION.sub("", path.read_text(encoding="utf-8"))
    return f'inline constexpr std::string_view {path.stem}(R"prelude({text})prelude", {len(text.encode())});\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("namespace")
    parser.add_argument("header", type=Path)
    parser.add_argument("preludes", type=Path, nargs="+")
    options = parser.parse_args()
    definitions = "\n".join(map(definition, options.preludes))
    options.header.write_text(
        f"#pragma once\n\n#include <string_view>\n\nnamespace {options.namespace} {{\n\n{definitions}\n}}\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
