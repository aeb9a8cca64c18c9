"""Finds the pages of the manual, and the C++ examples in them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^ *```(.*)\n((?s:.*?))^ *```$", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    text: str

    @property
    def name(self) -> str:
        """Such as `running.md:12`, or `embedding.md:main.cpp` for one whose first line is `// main.cpp`."""
        file = re.match(r"// (\S+\.cpp)\n", self.text)
        return f"{self.page.name}:{file[1] if file else self.line}"

    @property
    def is_generator(self) -> bool:
        return "\nKILN_GENERATOR(" in self.text

    @property
    def is_program(self) -> bool:
        return self.is_generator or "\nint main(" in f"\n{self.text}"

    @property
    def uses_generated_header(self) -> bool:
        return '.kiln.hpp"' in self.text

    @property
    def uses_mpi(self) -> bool:
        return "#include <kiln/mpi.hpp>" in self.text


def pages() -> list[Path]:
    return sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


def examples() -> list[Example]:
    found = []
    for page in pages():
        text = page.read_text(encoding="utf-8")
        for block in FENCED.finditer(text):
            if block[1].strip().lower() in ("cpp", "c++"):
                found.append(Example(page, text.count("\n", 0, block.start(2)) + 1, textwrap.dedent(block[2])))
    return found
