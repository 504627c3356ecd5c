import html
import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import hdloom
from hdloom.studies.explorer import points as steps
from hdloom.studies.explorer import workers
from hdloom.studies.explorer.goal import Goal, front
from hdloom.studies.explorer.points import Point

LABELS = ["*/", '"<b>', "=1+1"]
SMALL = {"board": "icebreaker", "rules": ["margin"], "levels": [4], "luts": 1800, "builds": 1}


@pytest.fixture
def data(rng, tmp_path, monkeypatch):
    """With a record of finished points that starts empty."""
    monkeypatch.setattr(workers, "cache_root", lambda: tmp_path / "record")
    y = np.arange(300) % 3
    np.savez(
        tmp_path / "d.npz",
        x=rng.standard_normal((300, 3)) + 3 * np.eye(3)[y],
        y=np.array(LABELS)[y],
    )
    return tmp_path / "d.npz"


def test_the_goal_ranks_points():
    small, quick, exact, poor = points = [
        Point("margin", 1, 2, "estimated", accuracy, luts=luts, samples_per_second=rate)
        for accuracy, luts, rate in [(0.9, 100, 10), (0.9, 200, 50), (0.99, 400, 20), (0.8, 300, 9)]
    ]
    assert Goal(0.85).ranked(points) == [quick, small, exact]
    assert Goal(0.85, 10).ranked(points) == [small, quick, exact]
    assert Goal().settled(points).ranked(points) == [exact]
    assert Goal(None, 30).settled(points).ranked(points) == [quick]
    assert set(points) - set(front(points)) == {poor}


@pytest.mark.slow
def test_a_sweep_on_a_dask_cluster_and_its_commands(cli, data):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        options = "--board icebreaker --rules margin --levels 4 --dims 32,64,131072 --luts 1800 --builds 1"
        result = cli(
            "explore",
            data,
            "-o",
            "o ut",
            *options.split(),
            "--scheduler",
            cluster.scheduler_address,
            "--json",
        )
        assert (
            sum(
                cluster.get_client()
                .run(lambda dask_worker: dask_worker.state.executed_count)
                .values()
            )
            == 3
        )
    assert {point["status"] for point in result["points"]} >= {"built", "skipped"}
    assert result["recommended"]["accuracy"] > 0.85

    page = Path(result["report"]).read_text()
    assert not re.search('"<b>|<script|(src|href)="(?!data:)', page)
    assert all(label in html.unescape(page) for label in LABELS)
    assert "Verilog, in Verilator" in page

    made = {name: Path("o ut", name).read_bytes() for name in ("model.hdloom", "hdloom.bin")}
    for name in made:
        Path("o ut", name).unlink()
    for command in result["commands"]:
        cli(*shlex.split(command)[1:])
    assert {name: Path("o ut", name).read_bytes() for name in made} == made


@pytest.mark.slow
def test_a_sweep_survives_a_failure_and_resumes(data, tmp_path, monkeypatch):
    trained, faults, real = (
        [],
        {16: RuntimeError("bad luck"), 64: KeyboardInterrupt()},
        steps.trained,
    )

    def unlucky(data, setting, options):
        trained.append(setting.dim)
        if setting.dim in faults:
            raise faults[setting.dim]
        return real(data, setting, options)

    def sweep():
        with ThreadPoolExecutor(1) as executor:
            return hdloom.explore(
                data, tmp_path / "out", dims=[16, 32, 64], executor=executor, **SMALL
            )

    monkeypatch.setattr(steps, "trained", unlucky)
    with pytest.raises(KeyboardInterrupt):
        sweep()
    assert not (tmp_path / "out").exists()
    del faults[64], trained[:]
    result = sweep()
    assert trained == [16, 64]
    assert {point.reason for point in result.points if point.dim == 16} == {"bad luck"}
    assert result.recommended.status == "built"


@pytest.mark.slow
def test_a_crashed_process_takes_no_other_point_with_it():
    with workers.workers(jobs=2) as executor:
        crash, fine = executor.submit(os._exit, 9), executor.submit(abs, -3)
        assert crash.exception() and fine.result() == 3


def test_a_goal_out_of_reach_still_gets_a_report(cli, data):
    message = cli(
        "explore", data, "--board", "icebreaker", "-o", "o", "--dims", 64, "--rate", 1e9, status=1
    )
    assert "1,000,000,000 samples/s" in message
    assert "too slow" in Path("o/report.html").read_text()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--accuracy 95", "from 0 to 1"),
        ("--dims big", "whole numbers"),
        ("--rules magic", "unknown rule"),
    ],
)
def test_bad_options(cli, data, option, message):
    assert message in cli(
        "explore", data, "--board", "icebreaker", "-o", "o", *option.split(), status=2
    )
