"""Tables as pandas, Polars and spreadsheets write them."""

import datetime
import gzip
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy
import openpyxl
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
import scipy.io
import xlsxwriter

import evenstep

START = datetime.datetime(2025, 8, 28, 23, 59, 59, 250_000)
HALF_SECONDS = [datetime.timedelta(seconds=0.5 * row) for row in range(4)]
VALUES = [1.234, -1e-300, 0.1 + 0.2, 7e22]


def read(path, dt=0.5, steps=3, origin=None, **keys):
    run = {"dt": dt, "steps": steps} | ({"origin": origin} if origin else {})
    model = evenstep.from_dict({"run": run, "inputs": {"u": {"file": path, **keys}}})
    return list(model.run()["u"])


def workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def stamps_of_each_kind():
    moments = pandas.Series([START + offset for offset in HALF_SECONDS])
    yield pandas.Series([0, 0.5, 1, 1.5], dtype="float32")
    for unit in ["ms", "us", "ns"]:
        yield moments.astype(f"datetime64[{unit}]")
        yield pandas.Series(HALF_SECONDS).astype(f"timedelta64[{unit}]")
    yield moments.dt.tz_localize("Asia/Kolkata")


WRITERS = {
    "pandas.parquet": lambda frame, path: frame.to_parquet(path),
    "indexed.parquet": lambda frame, path: frame.set_index("t").to_parquet(path),
    "unnamed.parquet": lambda frame, path: frame.set_index("t").rename_axis(None).to_parquet(path),
    "polars.parquet": lambda frame, path: polars.from_pandas(frame).write_parquet(path),
    "pandas.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_stamp_keeps_its_meaning(name):
    for stamps in stamps_of_each_kind():
        WRITERS[name](pandas.DataFrame({"t": stamps, "u": VALUES}), name)
        assert read(name) == VALUES, stamps.dtype


def test_no_time_unit_can_scale_a_duration():
    frame = pandas.DataFrame({"t": HALF_SECONDS, "u": VALUES})
    frame.to_parquet("a.parquet")
    for table in [frame, "a.parquet"]:
        assert read(table, time_unit="ms") == VALUES


def test_an_index_that_pandas_stores_in_its_own_way_is_the_clock():
    frame = pandas.DataFrame({"T": VALUES, "P": [5, 6, 7, 8]})
    for index, dt in [
        (pandas.RangeIndex(0, 8, 2, name="t"), 2),
        (pandas.period_range("2025-01-01", periods=4, freq="5min"), 300),
    ]:
        frame.set_axis(index).to_parquet("a.parquet", row_group_size=3)
        assert read("a.parquet", dt=dt, column="T") == VALUES
    frame.set_axis(pandas.period_range("2025-01", periods=4, freq="M")).to_parquet("a.parquet")
    with pytest.raises(evenstep.Error, match="to_timestamp"):
        read("a.parquet", column="T")


def test_a_single_precision_index_falls_on_its_ticks():
    index = numpy.array([0, 0.1, 0.2, 0.3], dtype="float32")
    pandas.DataFrame({"u": VALUES}, index=index).to_parquet("a.parquet")
    assert read("a.parquet", dt=0.1) == VALUES


def test_a_moment_is_the_same_in_any_zone_and_format():
    local = pandas.Series([START + offset for offset in HALF_SECONDS]).dt.tz_localize("+02:00")
    table = pyarrow.table({"t": local, "u": VALUES})
    pyarrow.parquet.write_table(table, "a.parquet")
    pyarrow.parquet.write_table(table, "spark.parquet", use_deprecated_int96_timestamps=True)
    for name in ["a.parquet", "spark.parquet"]:
        assert read(name, steps=2, origin="2025-08-28T21:59:59.75Z") == VALUES[1:]


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_random_parquet_keeps_every_bit(compression):
    random = numpy.random.default_rng(14)
    values = random.normal(size=5000) * 10.0 ** random.integers(-300, 300, size=5000)
    table = pyarrow.table({"t": numpy.arange(5000), "text": ["a\tb\n"] * 5000, "u": values})
    pyarrow.parquet.write_table(table, "a.parquet", compression=compression, row_group_size=777)
    assert read("a.parquet", dt=1, steps=4999, column="u") == list(values)


@pytest.mark.parametrize("kind", ["float16", "float32", "int8", "uint32", "uint64", "bool"])
def test_every_type_of_number_is_exact(kind):
    largest = numpy.iinfo(kind).max if "int" in kind else 1
    values = numpy.array([0, 1, largest, 0.1 if "float" in kind else 1], dtype=kind)
    pandas.DataFrame({"t": [0, 0.5, 1, 1.5], "u": values}).to_parquet("a.parquet")
    assert read("a.parquet") == [float(value) for value in values]


def test_a_null_is_a_missing_sample():
    polars.DataFrame({"t": [0.0, 0.5, 1, 1.5], "u": [1, None, 3, 4]}).write_parquet("a.parquet")
    with pytest.warns(evenstep.Note, match="1 row with a missing sample"):
        assert read("a.parquet") == [1, 1, 3, 4]


def test_damaged_parquet_is_refused_or_read(capfd):
    pandas.DataFrame({"t": HALF_SECONDS, "u": VALUES, "s": list("abab")}).to_parquet("a.parquet")
    whole = Path("a.parquet").read_bytes()
    random = numpy.random.default_rng(14)
    refused = 0
    for place in random.integers(len(whole), size=300):
        Path("b.parquet").write_bytes(whole[:place] + random.bytes(1) + whole[place + 1 :])
        try:
            evenstep.from_dict({"run": {"dt": 1}, "inputs": {"u": {"file": "b.parquet"}}})
        except evenstep.Error as error:
            refused += 1
            assert "b.parquet" in str(error)
    assert refused > 0
    assert "panicked" not in capfd.readouterr().err


@pytest.mark.parametrize("epoch", [datetime.datetime(1899, 12, 30), datetime.datetime(1904, 1, 1)])
def test_a_workbooks_dates_keep_their_meaning(epoch):
    rows = [
        [START + offset, value] for offset, value in zip(HALF_SECONDS, [1, 2, 3, 4], strict=True)
    ]
    book = workbook({"log": [["When", "Level"], *rows]})
    book.epoch = epoch
    book.save("a.xlsx")
    assert read("a.xlsx", steps=2, origin="2025-08-28 23:59:59.75") == [2, 3, 4]


def test_a_workbook_may_have_durations_or_times_of_day():
    clock = [(datetime.datetime(2025, 1, 1, 9) + offset).time() for offset in HALF_SECONDS]
    for stamps in [HALF_SECONDS, clock]:
        workbook({"log": [["t", "u"], *zip(stamps, [1, 2, 3, 4], strict=True)]}).save("a.xlsx")
        assert read("a.xlsx") == [1, 2, 3, 4]


def test_a_sheet_is_read_as_people_lay_it_out():
    table = [
        ["Step test, rig 2"],
        [],
        [None, "Time", "T (°C)", None, "remarks at the side"],
        [None, "ms", "°C"],
        [None, 0, 1.234, None, 99],
        [None, 500, "2.5"],
        [],
        [None, 1000, 3, None, None, "see above"],
    ]
    workbook({"Notes": [["nothing here"]], "Data": table}).save("a.xlsx")
    for sheet in ["Data", "data", 2]:
        assert read("a.xlsx", steps=2, sheet=sheet, column="T") == [1.234, 2.5, 3]
    with pytest.raises(evenstep.Error, match="`Notes`, `Data`"):
        read("a.xlsx", sheet="Dta")
    with pytest.raises(evenstep.Error, match="`Notes`, `Data`"):
        read("a.xlsx")


def test_a_workbooks_errors_name_its_own_rows():
    workbook({"log": [["t", "u"], [], [0, 1], [1, "=B3*2"], [2, 3]]}).save("a.xlsx")
    with pytest.raises(evenstep.Error, match=r"row 4, column `u`.*never calculated"):
        read("a.xlsx")
    with xlsxwriter.Workbook("b.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["t", "u"], [0, "=1+1"], [1, "=B2*2"]]):
            sheet.write_row(row, 0, cells)
    with pytest.raises(evenstep.Error, match=r"row 2, column `u`.*never calculated"):
        read("b.xlsx")


def test_a_column_beside_the_table_needs_no_heading():
    workbook({"log": [["t", "P"], [0, 1, 20], [0.5, 1, 21]]}).save("a.xlsx")
    assert read("a.xlsx", steps=1, column=3) == [20, 21]


def test_particles_springs_and_members_come_from_any_format(spring):
    particles = pandas.DataFrame({"x": [0, 1.25], "y": [0, 0.5], "mass": [1, 2]})
    edges = pandas.DataFrame({"i": [0], "j": [1], "rest": [1.0]})
    members = pandas.DataFrame({"k": [1.125, 2.5]})
    outcomes = set()
    for suffix, write in [
        ("csv", lambda frame, path: frame.to_csv(path, index=False)),
        ("parquet", lambda frame, path: frame.to_parquet(path)),
        ("xlsx", lambda frame, path: frame.to_excel(path, sheet_name="S")),
    ]:
        for name, frame in [("p", particles), ("e", edges), ("m", members)]:
            write(frame, f"{name}.{suffix}")
        keys = {"sheet": "S"} if suffix == "xlsx" else {}
        springs = {"kind": "springs", "stiffness": 3, "file": f"e.{suffix}", **keys}
        scene = {"particles": [{"file": f"p.{suffix}", **keys}], "forces": [springs]}
        moved = evenstep.from_dict({"run": {"dt": 0.1, "steps": 9}, **scene}).run()
        outcomes.add((moved.hash, tuple(spring.sweep(table=f"m.{suffix}")["x"])))
    assert len(outcomes) == 1


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat"])
def test_the_python_in_an_error_makes_a_table(name):
    columns = {"t": numpy.array([0, 0.5, 1, 1.5]), "u": numpy.array(VALUES)}
    numpy.save("a.npy", numpy.column_stack(list(columns.values())))
    numpy.savez("a.npz", **columns)
    scipy.io.savemat("a.mat", columns)
    with pytest.raises(evenstep.Error, match="lines of Python") as refusal:
        read(name)
    exec("import" + str(refusal.value).split("\nimport", 1)[1], {})  # noqa: S102 (it tries our own advice)
    assert read(f"{name}.csv") == VALUES


def refusal_within_memory(path):
    import resource

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))

    line = [sys.executable, "-m", "evenstep", "inspect", path]
    ended = subprocess.run(
        line, capture_output=True, text=True, preexec_fn=limit_memory, check=False
    )
    assert ended.returncode == 2, ended.stderr
    return ended.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces that limit")
def test_a_small_file_cannot_fill_the_memory():
    Path("a.csv.gz").write_bytes(gzip.compress(b"t,u\n") + gzip.compress(b" " * 2**20) * 4096)
    assert "is too large" in refusal_within_memory("a.csv.gz")

    workbook({"log": [["t", "u"], [0, 1]]}).save("honest.xlsx")
    with (
        zipfile.ZipFile("honest.xlsx") as honest,
        zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for part in honest.namelist():
            with packed.open(part, "w") as written:
                written.write(honest.read(part))
                if "worksheets/" in part:
                    written.writelines([b" " * 2**20] * 500)
    assert "is too large" in refusal_within_memory("a.xlsx")

    sparse = workbook({"log": [["t", "u"], [0, 1]]})
    sparse["log"]["XFD1048576"] = 1
    sparse.save("b.xlsx")
    assert "is too large" in refusal_within_memory("b.xlsx")
