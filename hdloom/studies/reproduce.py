"""Running a paper's experiments."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from hdloom.errors import InputError, require_torch
from hdloom.files import StrPath, check_writable

if TYPE_CHECKING:
    from hdloom.studies.papers.report import Report

PAPERS = ("tphdc", "bridge")


def reproduce(paper: str, folder: StrPath, *, quick: bool = False) -> Report:
    """Write the tables and plots of one of `PAPERS` to `folder`, with its figures beside ours."""
    if paper not in PAPERS:
        raise InputError(f"unknown paper {paper!r}; use {' or '.join(PAPERS)}")
    if paper == "bridge":
        require_torch("reproducing the Bridge paper")
    check_writable(Path(folder, "results.json"))
    experiments = importlib.import_module(f"hdloom.studies.papers.{paper}")
    report: Report = experiments.reproduce(Path(folder), quick=quick)
    report.write(Path(folder))
    return report
