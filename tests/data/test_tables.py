"""Files as people save them read as the clean table does, or are refused with the cause."""

import os
import threading
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from parity.data import limits
from parity.data.dataset import read_dataset
from parity.data.tables import read_table
from parity.errors import InputError

CLEAN = """\
size,town,open,y
1.5,Zürich,TRUE,10
-0.25,St Gallen,FALSE,12.5
1200.125,Zürich,FALSE,7
3,St Gallen,TRUE,0.001
"""
LINES = CLEAN.splitlines()
EXPECTED = pd.DataFrame(
    {
        "size": [1.5, -0.25, 1200.125, 3],
        "town": ["Zürich", "St Gallen"] * 2,
        "open": [True, False, False, True],
        "y": [10, 12.5, 7, 0.001],
    }
)
ROWS = [EXPECTED.columns.tolist(), *EXPECTED.astype(object).to_numpy().tolist()]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def each_line(change, lines=LINES):
    return "".join(f"{change(line)}\n" for line in lines)


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": each_line(
        lambda s: '"' + s.replace(",", '","').replace(".", ",") + '"'
    ),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": each_line(
        lambda s: ", ".join(c if c[-1].isdigit() else f'"{c}"' for c in s.split(","))
    ),
    "title": "Shops\n\n" + CLEAN,
    "title with a comma": "Shops, 2024\n" + CLEAN,
    "padded title": "\ufeffShops in Zürich,,,\nSaved:,today,,\n,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("10\n", "10\n\n,,,\n  \n") + ",,,\n,\n\n",
    "empty margins": each_line(lambda s: f",{s},,"),
    "rows end in a separator": LINES[0] + "\n" + each_line(lambda s: s + ",", LINES[1:]),
    "header ends in a separator": CLEAN.replace("y\n", "y,\n"),
    "logicals in any case": CLEAN.replace("TRUE", "true", 1).replace("FALSE", "False", 1),
    "T and F": CLEAN.replace("TRUE", "T").replace("FALSE", "F"),
    "split accents": CLEAN.replace("ü", "u\u0308"),
    "pandas index": EXPECTED.to_csv(),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_reads_as_the_clean_one(saved, content):
    assert_frame_equal(read_table(saved(content)), EXPECTED, check_exact=True)


REFUSED = [
    ("", "it is empty"),
    (LINES[0] + "\n", "no rows below the header"),
    ("y\n1\n2\n", "no table of two or more columns"),
    (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
    (CLEAN.encode("utf-16"), "line 1 is not UTF-8"),
    (b"PK\x03\x04 cut short", "not a whole xlsx workbook"),
    (b"PAR1 cut short", "Parquet"),
    (CLEAN.replace("size", "y"), "two columns are named 'y'"),
    (CLEAN.replace("size", "openTRUE"), "two terms named 'openTRUE'"),
    (CLEAN.replace("size", "(Intercept)"), "named '\\(Intercept\\)'"),
    (CLEAN.replace("town", ""), "column 2 has values but no name"),
    (CLEAN.replace(",y\n", "\n"), "one name too few"),
    (CLEAN.replace("y\n", "y,z\n"), "the header has 5 cells, but the rows have 4"),
    (CLEAN.replace(",12.5", ""), "row 2 below the header has 3 cells, where 4"),
    (CLEAN.replace("12.5", "12,5"), "row 2 below the header has 5 cells, where 4"),
    (CLEAN.replace(",7", ',"7'), "row 3 below the header opens a quote"),
    (CLEAN + "Total,,,29.501\n", "delete the row of totals"),
    (CLEAN.replace("-0.25", ""), "'size' has a missing value in row 2"),
    (CLEAN.replace("12.5", "NA"), "'y' has a missing value in row 2"),
    (CLEAN.replace("TRUE", "#N/A"), "'open' has a missing value in row 1 and 1 more"),
    (CLEAN.replace("St Gallen", "", 1), "'town' has a missing value in row 2"),
    (CLEAN.replace("-0.25", "-Inf"), "'size' has -inf in row 2"),
    (CLEAN.replace("-0.25", "1e999"), "'size' has inf in row 2"),
    (CLEAN.replace("-0.25", "big"), "'size' looks numeric, but has 'big' in row 2"),
    (CLEAN.replace("12.5", "big"), "'y' must hold numbers, but has 'big' in row 2"),
    (SAME["decimal commas"].replace("\n3", "\nbig"), "has 'big' in row 4"),
    (CLEAN.replace("1200.125", '"1,200.125"'), "'1,200.125' in row 3 \\(write plain numbers"),
    (CLEAN.replace("FALSE", "maybe", 1), "looks logical, but has 'maybe' in row 2"),
    (CLEAN.replace("Zürich", "zürich", 1), "both 'zürich' and 'Zürich'"),
    (CLEAN.replace("St Gallen", "St\xa0Gallen", 1), "would be different levels"),
    (CLEAN.replace("St Gallen", "Zürich"), "'town' is a factor with a single level"),
    ("id,y\n" + "".join(f"p{i},{i}\n" for i in range(8)), "'id' looks like an identifier"),
    ("day,y\n" + "2024-01-02,1\n2024-01-03,2\n" * 4, "'day' looks numeric"),
    # A thousand and a bit, or one and a bit?
    ('x,y\n"1,234",1\n987,2\n', "'1,234' in row 1, where ',' could mark decimals or thousands"),
    ("x;y\n1,234;1\n987;2\n", "',' could mark decimals or thousands"),
    ("x;y\n1.234;1\n987;2\n", "'.' could mark decimals or thousands"),
    ("x\ty\n1.234\t1,5\n987\t2\n", "'.' could mark decimals or thousands"),
    ("x;y\n1,5;1.5\n2,5;2.5\n", "'x' looks numeric, but has '1,5' in row 1"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[m for _, m in REFUSED])
def test_a_faulty_file_is_refused_with_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_dataset(saved(content), "y")


@pytest.mark.parametrize("content", ["x;y\n1,234;0,5\n", "x;y\n1.234;0.5\n", "x,y\n1.234,1\n"])
def test_the_rest_of_the_file_settles_a_mark(saved, content):
    assert read_table(saved(content)).x[0] == 1.234


def test_a_faulty_column_can_be_dropped_or_declared(saved):
    path = saved("id,dose,note,y\n" + "".join(f"p{i},{'12x'[i % 3]},,{i}\n" for i in range(9)))
    assert read_dataset(path, "Y", ["dose"], ["id", "note"]).names == ("dose2", "dosex")


def test_numbers_can_be_column_names(saved):
    frame = read_table(saved("Spectra\n,400,410,y\na,1,2,3\nb,4,5,6\n"))
    assert frame.to_dict("list") == {"400": [1, 4], "410": [2, 5], "y": [3, 6]}


def test_the_description_says_how_columns_were_read(saved):
    assert read_dataset(saved("Shops\n" + EXPECTED.to_csv()), "y").describe() == [
        "table: 4 rows, 3 terms",
        "response: y",
        "ignored: the text above the header, row names",
        "numbers: size",
        "factor: town (levels St Gallen, Zürich; baseline St Gallen)",
        "factor: open (levels FALSE, TRUE; baseline FALSE)",
    ]


def test_files_written_by_r(rscript, tmp_path):
    rscript(
        """
        setwd(commandArgs(TRUE)[1])
        d <- transform(mtcars, am = am == 1, gear = paste(gear, "gears, or so"))
        write.csv(d, "csv"); write.csv(d, "bare", row.names = FALSE); write.csv2(d, "csv2")
        write.table(d, "table"); write.table(d, "tabs", sep = "\\t", quote = FALSE)
        write.table(d, "commas", sep = ","); write.table(d, "european", sep = "\\t", dec = ",")
        rownames(d) <- NULL; write.csv(d, "numbered"); write.table(d, "counted")
        """,
        tmp_path,
    )
    expected = pd.read_csv(tmp_path / "bare")
    assert expected.shape == (32, 11)
    files = list(tmp_path.iterdir())
    assert len(files) == 9
    for path in files:
        assert_frame_equal(read_table(path), expected, check_dtype=False, obj=path.name)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(i, 1, row)
    return path


def test_a_workbook_reads_as_the_clean_table(tmp_path):
    rows = [["Shops"], [], *ROWS[:3], [], *ROWS[3:]]
    frame = read_table(workbook(tmp_path / "a.xlsx", notes=[["See"], ["over"]], data=rows))
    assert_frame_equal(frame, EXPECTED, check_exact=True)
    assert frame.attrs["ignored"] == ["sheet 'notes'", "the text above the header"]


def test_a_workbook_with_one_far_cell_is_refused_unread(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data={0: ["x", "y"], 1_000_000: [None] * 9000 + [1]})
    with pytest.raises(InputError, match="1,000,001 rows and 9,002 columns"):
        read_table(path)


def test_parquet_keeps_level_order_and_decimals(tmp_path):
    town = pd.Categorical(EXPECTED.town, ["Zürich", "St Gallen"])
    size = [Decimal(text) for text in ("0.3", "1.1", "123456.789", "7")]
    EXPECTED.assign(town=town, size=size).set_axis([*"abcd"]).to_parquet(tmp_path / "a")
    dataset = read_dataset(tmp_path / "a", "y")
    assert dataset.names == ("size", "townSt Gallen", "openTRUE")
    assert dataset.x[:, 0].tolist() == [0.3, 1.1, 123456.789, 7]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([[1], [2], [1], [2]], "holds lists"),
        (pd.to_datetime(["2024-01-01", "2024-01-02"] * 2), "neither real numbers nor labels"),
        (pd.array([1, 2, None, 4], "Int64"), "missing value in row 3"),
        (["a", "", "a", ""], "empty label in row 2"),
    ],
)
def test_parquet_columns_that_are_not_data(tmp_path, column, message):
    EXPECTED.assign(odd=column).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match=f"'odd' .*{message}"):
        read_dataset(tmp_path / "a.parquet", "y")


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert_frame_equal(read_table(pipe), EXPECTED)


@pytest.mark.parametrize("word", ["null", "NULL", "None", "N/A", "nan"])
def test_a_word_for_nothing_is_a_level_among_labels_and_missing_among_numbers(tmp_path, word):
    path = tmp_path / "table.csv"
    path.write_text(f"y,kind,size\n1,a,1\n2,{word},{word}\n3,a,2\n4,{word},5\n")
    assert read_dataset(path, "y", drop="size").names == (f"kind{word}",)
    with pytest.raises(InputError, match="'size' has a missing value in row 2"):
        read_dataset(path, "y")


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match=f"cannot read .*{path.name}: "):
            read_table(path)


def test_limits_are_checked_before_the_table_is_parsed(saved, tmp_path, monkeypatch):
    os.truncate(path := saved(CLEAN), limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 500 MB"):
        read_table(path)
    with pytest.raises(InputError, match="100,001 columns, past the limit"):
        read_table(saved("x," * limits.MAX_COLUMNS + "y\n"))

    EXPECTED.to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(limits, "MAX_CELLS", 16)
    assert read_table(saved(CLEAN)).size == 16
    monkeypatch.setattr(limits, "MAX_CELLS", 15)
    for path in (saved(CLEAN + "ragged\n"), tmp_path / "a.parquet"):
        with pytest.raises(InputError, match="4 rows and 4 columns, past the limit of 15"):
            read_table(path)


def test_a_table_of_several_blocks_with_late_text(saved):
    rows = "0.123456789012345,0.987654321098765\n" * 250_000
    assert read_table(saved(f"x,y\n{rows}")).shape == (250_000, 2)
    with pytest.raises(InputError, match="'oops' in row 250001"):
        read_dataset(saved(f"x,y\n{rows}oops,1\n"), "y")


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=30),
    st.sampled_from([",.", "\t.", ";.", ";,"]),
    st.sampled_from(["{!r}", "{:.17g}", "{:.30e}"]),
)
def test_floats_read_back_exactly(tmp_path_factory, values, marks, form):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    text = "x|y\n" + "".join(f"{form.format(value)}|0.5\n" for value in values)
    path.write_text(text.translate(str.maketrans("|.", marks)))
    assert_array_equal(read_table(path).x.to_numpy().view(int), np.array(values).view(int))


PIECES = [
    *',,,;\t \n\n\n\r".-',
    "y",
    "x",
    "1",
    "2",
    "NA",
    "TRUE",
    "é",
    "\0",
    "\ufeff",
    "x,y\n",
    "1,2\n",
]


@hypothesis_settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes("".join(pieces).encode())
    try:
        dataset = read_dataset(path, "y")
    except InputError:
        return
    assert np.isfinite(dataset.x).all()
    assert dataset.x.shape == (len(dataset.y), len(dataset.names))
