"""Copies the block of a page that opens with a comment naming the output file."""

import re
import sys
from pathlib import Path

page, output = map(Path, sys.argv[1:])
block = re.search(rf"```cpp\n(// {re.escape(output.name)}\n.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
if block is None:
    sys.exit(f"{page} has no program {output.name}")
output.write_text(block[1], encoding="utf-8")
