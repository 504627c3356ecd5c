"""The manual's examples run, each page in a folder of its own."""

import re
import shlex
from pathlib import Path

import pytest

PAGES = [
    page
    for page in (Path(__file__).parents[1] / "docs").glob("*.md")
    if re.search("```(sh|python)", page.read_text())
]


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
