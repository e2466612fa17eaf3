import gc
import json
import math
import os
import pickle
import re
import subprocess
from datetime import timedelta
from fractions import Fraction
from xml.etree import ElementTree

import numpy
import pandas
import pyarrow.parquet
import pytest

import evenstep

DRIVEN = 'run.dt = 0.5\nsystem.equations = "x\' = u"\ninputs.u.default = 0'


def test_a_run_follows_the_exact_solution(spring):
    result = spring.run(dt=0.01, method="rk4", parameters={"k": numpy.int64(9)})
    assert list(result) == ["t", "x", "x'", "energy"]
    assert result["t"][[3, -1]].tolist() == [0.03, 11]
    assert result["x"] == pytest.approx(numpy.cos(3 * result["t"]), abs=1e-6)
    assert (result.steps, result.method, result.final["x"]) == (1100, "rk4", result["x"][-1])


@pytest.mark.parametrize("name", ["spring", "lorenz", "bouncing-ball", "servo", "cradle"])
def test_rust_the_command_and_python_give_one_hash(name, examples, command):
    gallery = (examples.parent / "crates/evenstep-cli/tests/command/gallery.rs").read_text("utf-8")
    path = examples / f"{name}.toml"
    binary = os.environ.get("EVENSTEP", examples.parent / "target/debug/evenstep")
    model = evenstep.load(path)
    simulation = model.start()
    simulation.step(simulation.steps)
    hashes = {
        re.search(f'"{name}", "([0-9a-f]{{16}})"', gallery)[1],
        json.loads(subprocess.check_output([binary, "run", path, "--json"]))["hash"],
        command("run", path)["hash"],
        model.run().hash,
        pickle.loads(pickle.dumps(model)).run(backend="portable").hash,
        simulation.hash,
    }
    assert len(hashes) == 1


def test_times_may_be_written_in_many_ways(spring):
    steps = [
        1 / 50,
        "20 ms",
        "50 Hz",
        Fraction(1, 50),
        timedelta(milliseconds=20),
        numpy.timedelta64(20, "ms"),
    ]
    assert spring.run(dt=pandas.Timedelta("1500ns"), steps=1).dt == 1.5e-6
    assert len({spring.run(dt=dt, steps=1e2).hash for dt in steps}) == 1
    assert spring.run(dt=1 / 60, steps=60).time == 1


def test_arrays_are_not_copied_and_outlive_their_result(spring):
    result = spring.run()
    x, frame, first = result["x"], result.to_pandas(), result["x"].copy()
    assert not x.flags.owndata and numpy.shares_memory(x, frame["x"].to_numpy())
    assert (pickle.loads(pickle.dumps(result))["x"] == first).all()
    del result, frame
    gc.collect()
    spring.run(parameters={"k": 1})
    assert (x == first).all()


def test_a_loop_of_ones_own_sets_inputs_and_reads_signals():
    simulation = evenstep.loads(DRIVEN).start()
    simulation["u"] = 1.0
    simulation.step(10)
    saved = simulation.checkpoint()
    simulation["u"] = numpy.array([-2])
    simulation.step()
    assert (simulation["x"], simulation.tick, simulation["t"]) == (4, 11, 5.5)
    simulation.restore(saved)
    assert simulation.values() == {"x": 5, "u": 1}
    assert "x" in simulation and "y" not in simulation


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("container", [numpy.array, numpy.matrix, pandas.Series])
def test_an_input_takes_a_container_of_one_number(container):
    simulation = evenstep.loads(DRIVEN).start()
    simulation["u"] = container([2.5])
    assert simulation["u"] == 2.5


def test_check_and_compare_agree_with_the_command(spring, examples, command):
    found = spring.check()
    assert vars(found) == command("check", examples / "spring.toml")
    assert (found.verdict, found.stable_dt) == ("inaccurate", pytest.approx(1, rel=0.01))
    assert spring.check(dt=found.suggested_dt).verdict == "trusted"
    assert spring.check(dt=1.5, steps=2000).error == math.inf
    table = spring.compare(["euler", "verlet"], [0.05, "1/2"])
    flags = ["--methods", "euler,verlet", "--dts", "0.05,0.5"]
    assert table.entries == command("compare", examples / "spring.toml", *flags)["entries"]
    assert table.to_pandas()["dt"].tolist() == [0.05, 0.5, 0.05, 0.5]


def test_pandas_and_pyarrow_read_what_is_written(spring, examples):
    frame = spring.run(parameters={"k": 9}, output=["a.parquet", "a.csv", "a.json"]).to_pandas()
    assert pandas.read_parquet("a.parquet").equals(frame)
    assert pandas.read_csv("a.csv", engine="pyarrow").equals(frame)
    metadata = pyarrow.parquet.read_metadata("a.parquet").metadata
    settings = json.loads(metadata[b"evenstep.settings"])
    again = evenstep.loads(metadata[b"evenstep.model"].decode()).run(
        **{key: settings[key] for key in ["dt", "steps", "method", "every", "parameters"]}
    )
    assert again.to_pandas().equals(frame)

    result = evenstep.load(examples / "cloth.toml").run(steps=5, output="b.parquet")
    frames = pandas.read_parquet("b.parquet")
    assert frames["id"].dtype == "int64"
    assert (frames[["x", "y", "z"]].to_numpy() == result.positions.reshape(-1, 3)).all()

    spring.compare(["euler", "rk4"], output="c.parquet")
    assert set(pandas.read_parquet("c.parquet")["method"]) == {"euler", "rk4"}


def test_a_long_parquet_file_has_several_groups_of_rows(spring):
    result = spring.run(steps=600_000, output="a.parquet")
    assert pyarrow.parquet.read_metadata("a.parquet").num_row_groups > 1
    assert pandas.read_parquet("a.parquet").equals(result.to_pandas())


def test_a_run_resumes(spring):
    spring.run(steps=100, checkpoint="saved")
    rest = spring.run(resume="saved")
    assert (rest.hash, len(rest["t"])) == (spring.run().hash, 120)


def test_plots_are_svg_with_the_names_of_their_signals(spring):
    def texts(figure):
        return set(ElementTree.fromstring(figure._repr_svg_()).itertext())

    assert {"t", "x", "x'", "energy"} <= texts(spring.run().plot())
    assert "t" not in texts(spring.run().plot("x'", against="x"))
    assert "x against k" in texts(spring.sweep({"k": range(1, 9)}).plot())


def test_notes_are_warnings(spring):
    with pytest.warns(evenstep.Note, match="rounded up") as caught:
        assert len(spring.run(duration=0.12).notes) == 1
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["positions", "velocities"])
def test_a_write_that_could_change_nothing_is_an_error(name, examples):
    model = evenstep.load(examples / "cradle.toml")
    simulation = model.start()
    with pytest.raises(ValueError, match="read-only"):
        getattr(simulation, name)[0, 0] = 1
    with pytest.raises(AttributeError):
        setattr(simulation, name, 0)
    with pytest.raises(AttributeError):
        model.dt = 0.1
    result = model.run(steps=1)
    getattr(result, name)[0, 0, 0] = 7
    assert getattr(result, name)[0, 0, 0] == 7


def test_spins_come_with_the_positions(examples):
    """The cue ball ends rolling, so its spin is its velocity over its radius."""
    model = evenstep.load(examples / "billiards.toml")
    result = model.run(duration=0.5, parameters={"speed": 1})
    assert result.spins.shape == result.positions.shape
    assert result.spins[-1, 15, 1] * 0.028575 == pytest.approx(result.velocities[-1, 15, 0])
    assert result.velocities[-1, 15, 0] > 0.5
    assert model.start().spins.shape == (16, 3)


def test_arrays_go_in_as_parameters_and_come_out_as_results():
    model = evenstep.from_dict(
        {
            "run": {"dt": 0.5, "steps": 2},
            "parameters": {"A": numpy.eye(2), "v": [1, 2]},
            "system": {"equations": "x' = A @ v\nM = t*A\ny[i] = i for i in 3..4"},
        }
    )
    gain = numpy.arange(6.0).reshape(3, 2)
    result = model.run(parameters={"A": gain, "v": numpy.array([1, 10])})
    assert numpy.array_equal(result["x"], numpy.outer(result["t"], gain @ [1, 10]))
    assert numpy.array_equal(result["M"][-1], gain)
    assert result["y"][0].tolist() == [3, 4]
    assert "x[2]" in result.plot("x").svg
    assert model.start(parameters={"A": gain}).values()["M[2,1]"] == 0
