"""The manual's examples run."""

import re
import shlex
import shutil

import pytest

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.once
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, cli):
    text = page.read_text("utf-8")
    shutil.copytree(ROOT / "examples", "examples")
    for line in re.findall(
        r"(?:^|\.venv/bin/)crowdfuse ((?:[a-z]+ ).*(?:\.csv|\.parquet|#).*)$", text, re.M
    ):
        cli(shlex.split(line, comments=True))
    for code in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(code, {})
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
