import csv
import io
import json
import subprocess
import sys

import polars as pl
import pytest

from consumer.errors import BadSettings, Failure
from consumer.files.output import as_csv, check_output, write_output

RULES = [
    {"antecedent": ["tea", "ham, sliced"], "consequent": "007", "count": 2, "lift": -1.5},
    {"antecedent": ["café"], "consequent": "22423", "count": 1, "lift": None},
]


def message(rows, kind="rules", pane=0):
    window = {"first_pane": pane, "last_pane": pane, "start": None, "end": None}
    head = {"query": {"kind": kind}, "window": window, "total": len(rows), "notes": ["No jam."]}
    return json.dumps(head | {"patterns": rows}).encode()


def read_csv(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_each_format_holds_the_rows(tmp_path):
    for name in ("a.parquet", "a.JSON", "a.jsonl", "a.csv"):
        write_output(tmp_path / name, [message(RULES)])
    assert pl.read_parquet(tmp_path / "a.parquet").to_dicts() == RULES
    assert json.loads((tmp_path / "a.JSON").read_text())["patterns"] == RULES
    assert json.loads((tmp_path / "a.jsonl").read_text())["patterns"] == RULES
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert read_csv((tmp_path / "a.csv").read_bytes()) == [
        ["antecedent", "consequent", "count", "lift"],
        ['tea, "ham, sliced"', "'007", "2", "-1.5"],
        ["café", "22423", "1", ""],
    ]
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize(
    "item",
    [
        *("=1+1", " =A1", "+1", "-2", "@SUM(A1)", "\t=1", "#N/A", "'a", "TRUE"),
        *("007", "1e5", "12.50", "1,5", "1-2", "3/4", "10:30", "50%", "MARCH1", "1-Sep"),
        "4006381333931",
    ],
)
def test_text_that_a_spreadsheet_would_change_is_marked(item):
    assert read_csv(as_csv(message([{"item": item}])))[1] == ["'" + item]


@pytest.mark.parametrize("item", ["tea", "85123A", "22423", "status=500", "a;=1", "mayo 2"])
def test_other_text_is_only_quoted(item):
    assert as_csv(message([{"item": item}])).decode() == f'"item"\n"{item}"\n'


def test_windows_are_told_apart(tmp_path):
    messages = [message(RULES[1:]), message([], pane=1), message(RULES, pane=2)]
    write_output(tmp_path / "a.parquet", messages, by_window=True)
    told = write_output(tmp_path / "a.json", messages, by_window=True)
    assert told == ["No jam.", f"Wrote 3 rows to {tmp_path / 'a.json'}."]
    assert pl.read_parquet(tmp_path / "a.parquet").select("last_pane", "lift").rows() == [
        (0, None),
        (2, -1.5),
        (2, None),
    ]
    assert json.loads((tmp_path / "a.json").read_text()) == list(map(json.loads, messages))


def test_an_empty_result_has_its_header():
    assert read_csv(as_csv(message([], "closed"))) == [["items", "count", "support"]]


def test_examples_stay_whole_baskets():
    [_, [cell]] = read_csv(as_csv(message([{"examples": [["a", "b"], ["c"]]}])))
    assert json.loads(cell) == [["a", "b"], ["c"]]


def test_names_that_are_refused(tmp_path):
    (tmp_path / "a.csv").touch()
    for name, cause in [("a.xls", "from the name"), ("b/a.csv", "no folder"), ("a.csv", "being")]:
        with pytest.raises(BadSettings, match=cause):
            check_output(tmp_path / name, [tmp_path / "a.csv"])


def test_a_failed_write_leaves_nothing(tmp_path):
    (tmp_path / "a.csv").mkdir()
    with pytest.raises(Failure, match=r"can't write .*a\.csv"):
        write_output(tmp_path / "a.csv", [message(RULES)])
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_a_client_pays_for_no_kernel_and_a_worker_for_no_table_library():
    program = (
        "import sys, consumer.files.weights, consumer.files.output as output\n"
        "assert 'polars' not in sys.modules\n"
        f"output.as_csv({message([])!r})\n"
        "assert 'numba' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
