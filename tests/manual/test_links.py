"""Checks that each link within the manual leads to a file and a heading, and that the README links to each page."""

import re
import unittest
from pathlib import Path

from markdown import CHECKOUT, FENCED, pages


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link that stays in the checkout."""
    without_code = re.sub(r"`[^`]*`", "", prose_of(page))
    links = [link.partition("#") for link in re.findall(r"\]\(([^)\s]+)\)", without_code) if "://" not in link]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in links]


class Links(unittest.TestCase):
    def test_each_link_leads_somewhere(self) -> None:
        for page in pages():
            for file, anchor in links_of(page):
                with self.subTest(page=page.name):
                    self.assertTrue(file.exists(), f"there is no {file}")
                    if anchor and file.suffix == ".md":
                        self.assertIn(anchor, anchors_of(file), f"among the headings of {file.name}")

    def test_the_readme_leads_to_each_page(self) -> None:
        linked = {file for file, _ in links_of(CHECKOUT / "README.md")}
        self.assertEqual([page.name for page in pages() if page.parent != CHECKOUT and page not in linked], [])


if __name__ == "__main__":
    unittest.main(verbosity=2)
