import json
import os
import pickle
import signal
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy
import pandas
import pyarrow.parquet
import pytest
from distributed import Client, LocalCluster

import evenstep

GAINS = {"kp": numpy.linspace(1, 20, 30), "kd": [0.01, 0.1], "noise": [0, 0.01]}


class Inline(Executor):
    """Runs a chunk when it is submitted, and counts those whose results are not yet read."""

    def __init__(self, fails_at=None):
        self.submitted, self.unread, self.most_unread, self.fails_at = 0, 0, 0, fails_at

    def submit(self, work, *arguments):
        self.submitted, self.unread = self.submitted + 1, self.unread + 1
        self.most_unread = max(self.most_unread, self.unread)
        future = Future()
        if self.submitted == self.fails_at:
            future.set_exception(MemoryError("the worker ran out"))
        else:
            future.set_result(work(*arguments))
        read = future.result

        def counted():
            self.unread -= 1
            return read()

        future.result = counted
        return future


def test_a_member_is_its_own_run_and_the_command_agrees(servo, examples, command):
    table = servo.sweep({"kp": "1:20:30", "kd": [0.01, 0.1]})
    assert list(table) == ["kp", "kd", "status", "angle", "volts", "cost", "overshoot"]
    best = servo.run(parameters=table.best("cost"))
    assert best.metrics["cost"] == table["cost"].min()
    flags = ["--vary", "kp=1:20:30", "--vary", "kd=0.01,0.1"]
    assert table.hash == command("sweep", examples / "servo.toml", *flags)["hash"]


def test_rows_come_from_a_data_frame_or_a_file(spring):
    rows = pandas.DataFrame({"k": [1, 4, 9], "m": [1.5, 2, 3]})
    rows.to_csv("rows.csv")
    table = spring.sweep(table=rows)
    assert table.to_pandas()[["k", "m"]].equals(rows.astype(float))
    assert spring.sweep(table="rows.csv").hash == table.hash


def test_files_hold_the_table_with_its_diverged_members(spring):
    with pytest.warns(evenstep.Note, match="with k = 1e7, the step is unstable"):
        table = spring.sweep({"k": [1, 1e7, 4]}, output=["a.parquet", "a.csv"])
    frame = table.to_pandas()
    assert frame["status"].tolist() == ["ok", "diverged", "ok"]
    assert table.ok.tolist() == [True, False, True] and numpy.isnan(table["x"][1])
    assert pandas.read_parquet("a.parquet").equals(frame)
    assert pandas.read_csv("a.csv", engine="pyarrow").equals(frame)
    settings = json.loads(pyarrow.parquet.read_metadata("a.parquet").metadata[b"evenstep.settings"])
    assert (settings["varied"], settings["parameters"]) == (["k"], {"m": 1})
    assert pickle.loads(pickle.dumps(table)).plot() == table.plot()


@pytest.mark.parametrize("size", [None, 1, 7, 1000])
def test_the_division_of_the_work_changes_nothing(servo, size):
    with ThreadPoolExecutor(2) as executor:
        assert (
            servo.sweep(GAINS, executor=executor, chunk_size=size).hash == servo.sweep(GAINS).hash
        )


def test_chunks_in_flight_are_bounded(servo):
    executor = Inline()
    servo.sweep(GAINS, executor=executor, chunk_size=4, max_pending=3)
    assert (executor.submitted, executor.most_unread) == (30, 3)


def test_a_workers_exception_is_raised_and_the_sweep_resumes(servo):
    with pytest.raises(MemoryError, match="ran out"):
        servo.sweep(GAINS, executor=Inline(fails_at=9), chunk_size=10, checkpoint="saved")
    executor = Inline()
    table = servo.sweep(GAINS, executor=executor, chunk_size=10, resume="saved")
    assert (table.hash, executor.submitted) == (servo.sweep(GAINS).hash, 4)


@pytest.fixture
def logged():
    """A model whose data file no worker could find."""
    Path("u.csv").write_text("t,u\n0,1\n5,-2\n10,0\n")
    model = evenstep.loads("""
        run = { dt = 0.001, duration = 10 }
        parameters.k = 1
        system.equations = "x'' = u - k*sin(x)"
        inputs.u = { file = "u.csv", column = "u" }
    """)
    Path("u.csv").unlink()
    return model


def test_processes_get_the_model_with_its_data(logged):
    grid = {"k": "1:9:100"}
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        assert logged.sweep(grid, executor=executor).hash == logged.sweep(grid).hash


def test_a_dask_cluster_gives_the_same_table_even_if_a_worker_is_killed(logged):
    grid, killed = {"k": "1:9:6000"}, []
    expected = logged.sweep(grid).to_pandas()
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        assert logged.sweep(grid, executor=client).to_pandas().equals(expected)
        workers = list(client.run(os.getpid).values())

        def kill_one(done):
            if 0 < done < 1 and not killed:
                killed.append(os.kill(workers[0], getattr(signal, "SIGKILL", signal.SIGTERM)))

        table = logged.sweep(grid, executor=client, chunk_size=20, max_pending=8, progress=kill_one)
    assert len(workers) == 2 and killed
    assert table.to_pandas().equals(expected)


def test_a_member_that_ends_with_an_unstable_step_is_marked(spring):
    # Under rk4, a swing is stable up to a step of 2.83 over its frequency. The second member is at 3.
    with pytest.warns(evenstep.Note, match="unstable"):
        table = spring.sweep({"k": [1, 900]}, method="rk4", dt=0.1, steps=50)
    assert table.to_pandas()["status"].tolist() == ["ok", "unstable"]
    assert table.ok.tolist() == [True, False]
