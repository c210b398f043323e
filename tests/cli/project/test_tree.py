"""What the documents say about the source tree holds."""

import re

from support.program import ROOT


def test_includes_point_one_way():
    table = re.findall(r"^\| (`[a-z`, ]+`) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    level = {name: row for row, cell in enumerate(table) for name in re.findall(r"\w+", cell)}
    upward = []
    for path in (ROOT / "src").glob("**/*.[ch]"):
        own = path.relative_to(ROOT / "src").parts[0]
        upward += [(path, used) for used in re.findall(r'#include "(\w+)/', path.read_text())
                   if used != own and level[used] >= level[own]]
    assert set(level) == {path.name for path in (ROOT / "src").iterdir()} and upward == []


def test_links_between_documents_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = {(page.parent / target).resolve() for page in pages
             for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())}
    assert [link for link in links if not link.exists()] == []
    assert [page for page in pages[1:] if page not in links] == []
