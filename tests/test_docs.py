"""The manual's examples run, each page in a folder of its own."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MANUAL = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
PAGES = [page for page in ROOT.glob("docs/*.md") if re.search("```(sh|python)", page.read_text())]


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_examples(cli, page, capsys):
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(code, {})
            printed = capsys.readouterr().out
            assert all(shown in printed for shown in re.findall(r"print\(.*  # (.*)", code))
        else:
            for program, *arguments in map(shlex.split, code.splitlines()):
                assert program == "hdloom"
                assert cli(*arguments)


@pytest.mark.parametrize("page", sorted(MANUAL), ids=lambda page: page.name)
def test_links_and_benchmarks_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!https)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
    assert all((ROOT / script).exists() for script in re.findall(r"benchmarks/\w+\.py", text))
