import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = "hdloom", "boards", "golden", "rtl", "sim"


@pytest.mark.slow
def test_the_wheel_holds_every_source_file_under_one_name(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, tmp_path)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", tmp_path],
        check=True,
        capture_output=True,
    )
    [wheel] = (tmp_path / "dist").iterdir()
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name}
    sources = (
        path.relative_to(ROOT) for folder in FOLDERS for path in (ROOT / folder).rglob("*.*")
    )
    wanted = {
        "hdloom/" + str(path).removeprefix("hdloom/")
        for path in sources
        if "__pycache__" not in path.parts
    }
    assert packed == wanted
