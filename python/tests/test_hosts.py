"""Living in an interpreter: its threads, its signals, its forks, and its other libraries."""

import ctypes
import ctypes.util
import multiprocessing
import os
import platform
import re
import signal
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import evenstep

FOREVER = 10**14


def on_threads(model):
    with ThreadPoolExecutor(2) as executor:
        model.sweep({"k": [1, 2, 3]}, steps=FOREVER, executor=executor)


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
@pytest.mark.parametrize(
    "work",
    [
        lambda model: model.run(steps=FOREVER, every=FOREVER),
        lambda model: model.start().step(FOREVER),
        lambda model: model.check(steps=10**12),
        lambda model: model.compare(steps=10**12),
        lambda model: model.sweep({"k": [1, 2, 3]}, steps=FOREVER),
        on_threads,
    ],
)
def test_other_threads_run_and_ctrl_c_is_answered(spring, work, usual_interrupt):
    # The timer's thread can send the signal only if the work lets go of the interpreter.
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        work(spring)
    assert spring.run().steps == 220


@contextmanager
def flush_to_zero():
    """MXCSR is the last word of glibc's fenv_t."""
    library, mode = ctypes.CDLL(ctypes.util.find_library("m")), (ctypes.c_uint32 * 8)()
    library.fegetenv(mode)
    library.fesetenv((ctypes.c_uint32 * 8)(*mode[:7], mode[7] | 0x8040))
    try:
        yield
    finally:
        library.fesetenv(mode)


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="MXCSR")
def test_flush_to_zero_changes_no_bit():
    text = """
        run = { dt = 0.5, steps = 10 }
        parameters.a = 1
        system.equations = "x' = -a*x\\nx(0) = 1e-300 / 1e10"
        particles = [{ block = { points = [30, 30, 2], spacing = 1 }, velocity = [0, 0, 1e-310] }]
    """

    def hashes():
        found = []
        for model in map(evenstep.loads, [text, text.split("particles")[0]]):
            simulation = model.start(threads=2)
            for _ in range(10):
                simulation.step()
            table = model.sweep({"a": [1, 2, 3]}, threads=2)
            found += [model.run(threads=2).hash, simulation.hash, table.hash]
        return found

    expected, smallest = hashes(), sys.float_info.min
    with flush_to_zero():
        assert hashes() == expected
        assert smallest / 4 == 0
    assert smallest / 4 > 0


@pytest.mark.skipif(os.name != "posix", reason="it forks")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_simulation_with_threads_goes_on_in_a_fork(examples):
    simulation = evenstep.load(examples / "melt.toml").start(threads=2)
    simulation.step(2)
    receiver, sender = multiprocessing.Pipe()

    def go_on():
        simulation.step(2)
        sender.send(simulation.hash)

    multiprocessing.get_context("fork").Process(target=go_on, daemon=True).start()
    simulation.step(2)
    assert receiver.poll(120) and receiver.recv() == simulation.hash


def test_the_module_asks_for_the_gil(examples):
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        assert sys._is_gil_enabled()
    # No other interpreter shows what the module declares.
    source = (examples.parent / "crates/evenstep-py/src/lib.rs").read_text("utf-8")
    assert re.findall(r"#\[pymodule\b.*", source) == ["#[pymodule(gil_used = true)]"]
