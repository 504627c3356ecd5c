"""The role of each column, the names in it, and the kinds of file that hold it."""

import gzip
import io
import re
import sys

import numpy as np
import openpyxl
import polars as pl
import pytest

import hdloom

NOISE = np.random.default_rng(0).random(60).round(3).tolist()
LABELS = ["a"] * 30 + ["b"] * 30


def table(**columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


PLAIN = table(x=NOISE, y=NOISE[::-1], label=LABELS)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return hdloom.read_data(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("timestamp", range(1_700_000_000, 1_700_000_060), "keeps time"),
        ("when", [f"2026-01-01 10:00:{n:02}" for n in range(60)], "keeps time"),
        ("day", [f"{n % 28 + 1} Mar 2026" for n in range(60)], "keeps time"),
        ("ymd", [20260301 + n // 20 for n in range(60)], "keeps time"),
        ("seq", [n % 32 for n in range(60)], "numbers the rows"),
        ("Time (s)", [n / 10 for n in range(60)], "keeps time"),
        ("sample_id", range(100, 160), "numbers the rows"),
        ("PassengerId", [f"p{n}" for n in range(60)], "numbers the rows"),
    ],
)
def test_clocks_and_counters_are_dropped_and_shown(cli, tmp_path, name, values, reason):
    (tmp_path / "t.csv").write_text(table(**{name: values}, x=NOISE, label=LABELS))
    result = cli("train", "t.csv", "-o", "m", "--dim", 64, "--json")
    assert (result["label_column"], result["used_columns"]) == ("label", ["x"])
    assert result["dropped_columns"] == {name: reason}


@pytest.mark.parametrize(
    ("columns", "message", "options", "features"),
    [
        ({"odo": range(60)}, "--ignore 'odo', or --keep", {"keep": "odo"}, 2),
        ({"odo": range(60)}, "looks like a counter", {"ignore": ["odo"]}, 1),
        ({"odo": [n % 32 for n in range(60)]}, "looks like a counter", {"ignore": "odo"}, 1),
        (
            {"file": [f"r{n // 5}" for n in range(60)]},
            "--recording 'file'",
            {"recording": "file"},
            1,
        ),
        ({"adc": ["<LOD", *NOISE[1:]]}, "--missing='<LOD'", {"missing": "<LOD"}, 2),
        ({"adc": ["-", *NOISE[1:]]}, "--missing='-'", {"missing": ["-"]}, 2),
        ({"len": [f"{n} mm" for n in NOISE]}, "is not a number", {"ignore": "len"}, 1),
        ({"reg": [hex(n * 7 % 60) for n in range(60)]}, "is not a number", {"names": "reg"}, 61),
        ({"gene": ["AA", "Aa", "aa"] * 20}, "--names 'gene'", {"names": "gene"}, 4),
        ({"label": ["AM7", "Am7"] * 30}, "--names 'label'", {"names": "label"}, 1),
        ({"label": ["EU", "NA"] * 30}, "--names 'label'", {"names": "label"}, 1),
    ],
)
def test_a_doubt_is_refused_with_the_option_that_settles_it(
    read, columns, message, options, features
):
    text = table(**{"x": NOISE, "label": LABELS} | columns)
    with pytest.raises(hdloom.InputError, match=re.escape(message)):
        read(text)
    if features < 60:
        data = read(text, **options)
        assert (data.x.shape[1], len(set(data.labels))) == (features, 2)


def test_a_feature_called_class_does_not_become_the_label(read):
    text = table(**{"class": [1, 2, 3] * 20}, age=NOISE, survived=[0, 1] * 30)
    with pytest.raises(hdloom.InputError, match="'class' or 'survived'; give --label"):
        read(text)


@pytest.mark.parametrize("slip", ["Good", "good.", "ｇｏｏｄ"])
def test_one_stray_spelling_joins_the_usual_one(read, slip):
    assert set(read(table(x=NOISE, label=[slip, *["good"] * 29, *["bad"] * 30])).labels) == {
        "good",
        "bad",
    }


def test_a_current_called_id_is_kept(read):
    currents = np.random.default_rng(0).permutation(600)[:60]
    assert read(table(Id=currents, Iq=NOISE, label=LABELS)).x.shape == (60, 2)


@pytest.mark.parametrize(("first", "second"), [("v", "V"), ("a b", "a_b")])
def test_an_exact_name_wins(read, first, second):
    columns = {first: NOISE, second: NOISE[::-1], "label": LABELS}
    model = hdloom.train(trained := read(table(**columns)), dim=64)
    swapped = dict(reversed(columns.items()))
    frame = pl.DataFrame(swapped).drop("label")
    for data in (read(table(**swapped), like=model.layout), frame):
        np.testing.assert_array_equal(model.read(data, None, labelled=False)[0].x, trained.x)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("a\n", "a,\n").replace("b\n", "b,\n"),
        PLAIN.replace("label\n", "label\nmm,V,-\n"),
        PLAIN.replace("label\n", "label\n-,-,\n"),
        "# logged by rig 4\n" + PLAIN.replace("a\n", "a\n# paused\n", 1),
    ],
)
def test_trailing_commas_units_and_comments(read, text):
    np.testing.assert_array_equal(read(text).x, read(PLAIN).x)


def test_every_format_gives_the_same_samples(read, tmp_path, monkeypatch):
    columns = {"x": NOISE, "y": NOISE[::-1], "label": [0] * 30 + [1] * 30}
    wanted = read(text := table(**columns))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    pl.DataFrame(columns).write_parquet(tmp_path / "t.parquet")
    np.save(tmp_path / "t.npy", np.column_stack([*columns.values()]))
    book = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    for source in ("-", *(tmp_path / f"t.{end}" for end in ("csv.gz", "parquet", "npy", "xlsx"))):
        data = hdloom.read_data(source)
        np.testing.assert_array_equal(data.x, wanted.x)
        assert data.labels.tolist() == wanted.labels.tolist()


@pytest.mark.parametrize("separator", " ,")
def test_numpy_s_header_and_labels(tmp_path, separator):
    rows = np.column_stack([np.arange(60) % 2, NOISE, NOISE[::-1]])
    np.savetxt(
        tmp_path / "t.txt", rows, delimiter=separator, header=separator.join(["label", "a", "b"])
    )
    data = hdloom.read_data(tmp_path / "t.txt")
    assert (data.table.feature_names, data.labels.tolist()[:2]) == (["a", "b"], ["0", "1"])


def test_a_frame_may_have_categories_and_other_columns(read):
    columns = {"x": NOISE, "mode": ["on", "off", "idle"] * 20, "label": LABELS}
    model = hdloom.train(data := read(table(**columns)), dim=64)
    np.testing.assert_array_equal(
        model.read(pl.DataFrame(columns), None, labelled=False)[0].x, data.x
    )


def test_an_index_column_without_a_header_is_not_taken_for_a_feature(read, tmp_path):
    model = hdloom.train(read(PLAIN), dim=64)
    (tmp_path / "p.csv").write_text("0,0.5,0.25\n1,0.1,0.75\n")
    with pytest.raises(hdloom.InputError, match="a column too many"):
        model.predict(tmp_path / "p.csv")


def test_a_model_never_replaces_another_kind_of_file(cli, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(PLAIN)
    assert "is not a model" in cli("train", "a.csv", "-o", "b.csv", status=2)
    assert "is not Verilog" in cli("block", "bind", "-o", "b.csv", status=2)
    assert (tmp_path / "b.csv").read_text() == PLAIN
