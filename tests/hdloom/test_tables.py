import re

import numpy as np
import pytest

import hdloom

ROWS = [
    ["width", "colour", "mass", "label"],
    *(
        [
            f"{1 + n / 4}",
            ["red", "blue", "NA"][n % 3],
            f"{40 - n}.5" if n != 2 else "",
            ["007", "é"][n > 5],
        ]
        for n in range(12)
    ),
]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return hdloom.read_data(tmp_path / "t.csv", **options)

    return read


def test_a_clean_table(read):
    data = read(CLEAN)
    np.testing.assert_array_equal(
        data.x[:3], [[1, 0, 1, 40.5], [1.25, 1, 0, 39.5], [1.5, 0, 0, np.nan]]
    )
    assert data.labels.tolist() == ["007"] * 6 + ["é"] * 6


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Survey of 2026\n\n" + CLEAN,
        "Survey,,,\n,,,\n" + CLEAN,
        ",Survey,,\n" + CLEAN,
        "2026,,,\n" + CLEAN,
        "Device:,pump3,,\nRate:,100,,\n,,,\n" + CLEAN.replace("label", "kind"),
        "Survey, line 3, May\n" + CLEAN.replace("label", "kind"),
        "Survey, line 3, May 2026, by us\n" + CLEAN,
        CLEAN.replace("2.5,red", CLEAN.split("\n")[0] + "\n2.5,red"),
        "".join(",".join(["", "", *row]) + "\n" for row in ROWS),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.split("\n", 1)[1],
        CLEAN.replace("red", "ré").replace("ré", "re\u0301", 2),
        CLEAN.replace("label", "Label").replace("red", "Red", 2),
        "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
        "".join(",".join([row[-1], *row[:-1]]) + "\n" for row in ROWS),
        "".join(",".join([str(n or ""), *row]) + "\n" for n, row in enumerate(ROWS)),
    ],
)
def test_other_ways_to_save_it_read_the_same(read, text):
    clean, other = read(CLEAN), read(text)
    np.testing.assert_array_equal(other.x, clean.x)
    assert other.labels.tolist() == clean.labels.tolist()


def test_prediction_finds_columns_by_name_or_position(read):
    model = hdloom.train(read(CLEAN), dim=256)
    wanted = model.predict(read(CLEAN)).tolist()
    assert wanted == ["007"] * 6 + ["é"] * 6
    shuffled = "".join(f"{row[2]},x,{row[1]},{row[0]}\n" for row in ROWS).upper()
    bare = "".join(",".join(row[:3]) + "\n" for row in ROWS[1:])
    for text in (shuffled, bare):
        assert model.predict(read(text, like=model.layout)).tolist() == wanted
    assert model.predict(read(bare.split("\n")[0], like=model.layout)).tolist() == wanted[:1]
    with pytest.raises(hdloom.InputError, match="needs a column 'mass'"):
        read(CLEAN.replace("mass", "weight"), like=model.layout)


def test_a_missing_value_is_the_training_median(read):
    model = hdloom.train(read(CLEAN), dim=64)
    assert model.fill[3] == 34.5
    levels = model.to_core(np.array([[1, 0, 1, np.nan], [1, 0, 1, 34.5], [1, 0, 1, 0]]))[:, 3]
    assert levels[0] == levels[1] > levels[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b,label\n", "no rows"),
        (CLEAN.replace("1.25,", ""), "line 3 has 3 cells"),
        (CLEAN.replace("1.25", "inf"), "line 3, column 'width': 'inf' is infinite"),
        (CLEAN.replace("1.25", "l.25"), "line 3, column 'width': 'l.25' is not a number"),
        (CLEAN.replace("39.5,007", "39.5,"), "line 3, column 'label'"),
        (CLEAN.replace("1.25", '"1,250"'), "decimal mark or grouped digits"),
        (CLEAN.replace("mass", "width"), "2 columns are called 'width'"),
        ("kind,a,b\n" + "x,1,2\ny,3,4\n" * 3, "could be column 'kind' or 'b'"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_table_names_its_fault(read, text, message):
    with pytest.raises(hdloom.InputError, match=re.escape(message)):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,label,note\n1,x,\n2,y,"big\n3,x,\n4,y,\n', "line 3 has a stray quote"),
        ("a;b;label\n950;1.5;x\n1,250;2.5;y\n", "'1,250' could have"),
        ("a;b;label\n950;1,5;x\n1.250;2,5;y\n", "'1.250' could have"),
        ("Log, line 3\nload,kind\n1,x\n2,y\n", "lines 1 and 2 both look like a header"),
        ("Log, May\ncolour,kind\n" + "red,x\nblue,y\n" * 10, "lines 1 and 2 both look like"),
        ("volts\n0,25\n0,75\n", "'0,25' could be one number or two"),
        ("a,label\n12%,x\n13%,y\n", "'12%' is not a number"),
    ],
)
def test_what_would_be_misread_is_refused(read, text, message):
    with pytest.raises(hdloom.InputError, match=re.escape(message)):
        read(text)


def test_one_column_with_decimal_commas_or_a_title(read):
    layout = read("volts,label\n0.25,low\n0.75,high\n").table
    for text in ("Volts\n0,25\n0,75\n", "Log\nvolts\n0.25\n0.75\n", "Log\nvolts\n0,25\n0,75\n"):
        assert read(text, like=layout).x.tolist() == [[0.25], [0.75]]
    with pytest.raises(hdloom.InputError, match="one number or two"):
        read("0,25\n0,75\n", like=layout)


@pytest.mark.parametrize(
    "above", ["Tickets, May\ntext,label\n", "Tickets\ntext\tlabel\n", "text;label\n", ""]
)
def test_a_table_of_texts_that_ends_in_txt(tmp_path, above):
    texts = [f"{word} {n}" for n in range(40) for word in ("cat", "Hund")]
    labels = ["en", "de"] * 40
    between = above[-7] if above else ";"
    rows = "".join(f"{text}{between}{label}\n" for text, label in zip(texts, labels, strict=True))
    (path := tmp_path / "t.txt").write_text(above + rows)
    model = hdloom.train(path, dim=512)
    assert model.predict(path).tolist() == labels
    assert model.evaluate(path).accuracy == 1
    path.write_text("cat, cat; cat\nHund, Hund\n")
    assert model.predict(path).tolist() == ["en", "de"]


def test_files_of_words_that_were_joined(read):
    part = "colour,verdict\n" + "red,ok\nblue,bad\n" * 20
    assert read(part * 2).labels.tolist() == ["ok", "bad"] * 40


def test_a_class_may_be_called_what_a_header_might_be(read):
    data = read("red,clutter\nblue,target\n" * 10)
    assert data.labels.tolist() == ["clutter", "target"] * 10


def test_a_header_of_numbers_a_measurement_called_id_and_respelled_labels(read):
    spectra = read("400,410,species\n" + "1,2,cat\n3,4,Cat\n5,6,cat\n7,8,dog\n" * 4)
    assert (len(spectra), set(spectra.labels)) == (16, {"cat", "dog"})
    assert read("Id,Iq,label\n0.5,1,1\n1.5,2,1.0\n2.5,3,1\n").x.shape == (3, 2)


def test_prediction_keeps_rows_that_look_like_a_title_or_a_header(read):
    layout = read("5,6,7,8,1\n1,1,2,4,2\n").table
    for first in ("NA,,,", "0,1,2,3"):
        assert len(read(f"{first}\n1,1,2,4\n", like=layout)) == 2


def test_a_table_read_without_the_model_is_matched_by_name(read):
    model = hdloom.train(read(CLEAN), dim=256)
    reordered = read("".join(f"{row[2]},{row[1]},{row[0]},{row[3]}\n" for row in ROWS))
    np.testing.assert_array_equal(model.read(reordered, None, labelled=True)[0].x, read(CLEAN).x)


@pytest.mark.parametrize(
    ("features", "labels"),
    [
        ("1,5\n2,6\n3,7\n4,8\n", "a\nb\na\nb\n"),
        ("x,y\n1,5\n2,6\n3,7\n4,8\n", "\ufeffkind\r\na\r\nb\r\n\r\na\r\nb\r\n"),
        ("x,label,y\n1,a,5\n2,a,6\n3,b,7\n4,b,8\n", "a\nb\na\nb\n"),
        ("id,x,y\n0,1,5\n1,2,6\n2,3,7\n3,4,8\n", "3,b\n2,a\n1,b\n0,a\n"),
        ("id,x,y\ns0,1,5\ns1,2,6\ns2,3,7\ns3,4,8\n", "name,kind\nS1,b\nS3,b\nS0,a\nS2,a\n"),
        ("x;key;y\n1;10;5\n2;20;6\n3;30;7\n4;40;8\n", "Key,kind\n40,b\n30,a\n50,c\n20,b\n10,a\n"),
    ],
)
def test_labels_in_a_second_file(tmp_path, features, labels):
    (tmp_path / "x.csv").write_text(features)
    (tmp_path / "y.csv").write_text(labels)
    data = hdloom.read_data(tmp_path / "x.csv", labels=tmp_path / "y.csv")
    assert data.x.tolist() == [[1, 5], [2, 6], [3, 7], [4, 8]]
    assert data.labels.tolist() == list("abab")
    model = hdloom.train(data)
    assert (
        model.evaluate(model.read_data(tmp_path / "x.csv", labels=tmp_path / "y.csv")).samples == 4
    )


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("a\nb\na\n", "3 labels, for 4 samples"),
        ("".join(f"s{n} a\n" for n in range(20)), "not spaces"),
        ("id,label\n1,a\n2,b\n3,a\n", "no row has the 'id' '4'"),
    ],
)
def test_a_label_file_that_does_not_pair_up(tmp_path, labels, message):
    (tmp_path / "x.csv").write_text("id,x\n1,5\n2,6\n3,7\n4,8\n")
    (tmp_path / "y.csv").write_text(labels)
    with pytest.raises(hdloom.InputError, match=message):
        hdloom.read_data(tmp_path / "x.csv", labels=tmp_path / "y.csv")
