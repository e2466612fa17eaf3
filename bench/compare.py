"""Runs Evenstep and its peers in turn, and prints the ratios of their best times.

`bench/run` builds everything and then calls this. Arguments keep only the rows that mention them.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import accuracy
import bags
import chain
import checks
import contacts
import fitting
import live
import loops
import ordinary
import particles
import sweeps
import wave_equation
from command import EVENSTEP, ROOT, output_of

PEERS = ROOT / "target/bench"
ROUNDS = 9
# Short enough that chaos has not yet magnified the differences in rounding.
CHECKED_STEPS = 500

# Given a number of steps: the seconds that they took, and the final state.
Contender = Callable[[int], tuple[float, list[float]]]


@dataclass
class Workload:
    name: str
    ours: Contender
    peer_name: str
    peer: Contender
    steps: int
    target: float | None
    members: int = 1


def program(*words: object) -> tuple[float, list[float]]:
    result = output_of(*words)
    return result["seconds"], result["state"]


def command(model: Path, steps: int, every: int | None = None) -> tuple[float, list[float]]:
    """Like the peers, it records only the end, unless `every` says otherwise."""
    flags = ["--json", "--steps", steps, "--every", every or steps]
    result = output_of(EVENSTEP, "run", model, *flags)
    state = [value for name, value in result["final"].items() if name != "energy"]
    return result["seconds"]["stepping"] + result["seconds"]["writing"], state


def chain_file(folder: Path, masses: int) -> Path:
    path = folder / f"chain-{masses}.toml"
    path.write_text(chain.model(masses))
    return path


def workloads(folder: Path) -> Iterator[Workload]:
    henon, lorenz = ROOT / "examples/henon-heiles.toml", ROOT / "examples/lorenz.toml"
    pendulum = ROOT / "bench/models/pendulum.toml"
    for name, model, every, steps, target in [
        ("Hénon-Heiles, verlet", henon, None, 20_000_000, 0.9),
        ("Hénon-Heiles, energy at every tick", henon, 1, 20_000_000, None),
        ("Lorenz, rk4", lorenz, None, 10_000_000, 0.9),
        ("Driven pendulum, rk4", pendulum, None, 2_000_000, 1.2),
    ]:
        odeint = partial(program, PEERS / "odeint", model.stem)
        ours = partial(command, model, every=every)
        yield Workload(name, ours, "Boost.odeint", odeint, steps, target)
    ours, numba = partial(command, chain_file(folder, 64)), partial(chain.run_numba, 64)
    yield Workload("64-mass chain, verlet", ours, "numba", numba, 2_000_000, 0.3)
    for name, key, steps, target in [
        ("4,096 Lorenz runs", "lorenz", 100_000, 1.0),
        ("4,096 pendulum runs", "pendulum", 4_000, 0.7),
    ]:
        sweep, arrays = partial(sweeps.ours, key), partial(program, PEERS / "arrays", key)
        yield Workload(name, sweep, "C++ over arrays", arrays, steps, target, sweeps.MEMBERS)
        for peer_name, peer in sweeps.PEERS.items():
            yield Workload(name, sweep, peer_name, partial(peer, key), steps, None, sweeps.MEMBERS)


def race(workload: Workload) -> str:
    ours, theirs = workload.ours(CHECKED_STEPS)[1], workload.peer(CHECKED_STEPS)[1]
    if not all(abs(a - b) < 1e-9 for a, b in zip(ours, theirs, strict=True)):
        sys.exit(f"{workload.name}: the results differ: {ours} against {theirs}")
    rounds = [
        (workload.ours(workload.steps)[0], workload.peer(workload.steps)[0]) for _ in range(ROUNDS)
    ]
    scale = 1e9 / (workload.steps * workload.members)
    our_ns, peer_ns = (scale * min(times) for times in zip(*rounds, strict=True))
    return (
        f"{workload.name:36}{our_ns:8.2f}{peer_ns:9.2f}  {workload.peer_name:16}"
        f"{peer_ns / our_ns:8.2f}{workload.target or '':>8}"
    )


def start_up(_: Path) -> str:
    def once() -> float:
        began = time.perf_counter()
        output_of(EVENSTEP, "run", ROOT / "examples/spring.toml", "--steps", 1, "--json")
        return time.perf_counter() - began

    return f"{1e3 * min(once() for _ in range(ROUNDS)):.1f} ms (at most 20)"


def set_up_growth(folder: Path) -> str:
    models = [chain_file(folder, masses) for masses in (10, 100, 1000, 10_000)]
    rounds = [
        [output_of(EVENSTEP, "run", m, "--steps", 0, "--json")["seconds"]["setup"] for m in models]
        for _ in range(ROUNDS)
    ]
    best = [min(times) for times in zip(*rounds, strict=True)]
    times = ", ".join(f"{1e3 * seconds:.2f}" for seconds in best)
    growth = ", ".join(f"{b / a:.1f}" for a, b in pairwise(best))
    return f"{times} ms; each {growth} times the last (at most 15)"


def csv_speed(folder: Path) -> str:
    path = folder / "rows.csv"

    def once() -> float:
        path.unlink(missing_ok=True)
        began = time.perf_counter()
        flags = ["--steps", 1_000_000, "--json", "-o", path]
        output_of(EVENSTEP, "run", ROOT / "examples/lorenz.toml", *flags)
        return path.stat().st_size / (time.perf_counter() - began)

    return f"{max(once() for _ in range(ROUNDS)) / 1e6:.0f} MB/s (at least 100)"


def main() -> None:
    def is_wanted(name: str) -> bool:
        return all(word.lower() in name.lower() for word in sys.argv[1:])

    backend = output_of(EVENSTEP, "run", ROOT / "examples/spring.toml", "--json")["backend"]
    print(f"Nanoseconds a step on one thread, best of {ROUNDS}, on the {backend} back end")
    print(f"{'workload':36}{'ours':>8}{'peer':>9}  {'':16}{'speed-up':>8}{'target':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for workload in workloads(Path(folder)):
            if is_wanted(workload.name):
                print(race(workload), flush=True)
        for name, measure in [
            ("Start, one step and exit", start_up),
            ("Set-up of 10, 100, 1,000 and 10,000 equations", set_up_growth),
            ("Writing CSV", csv_speed),
            *ordinary.MEASURES,
            *accuracy.MEASURES,
            *wave_equation.MEASURES,
            *sweeps.MEASURES,
            *loops.MEASURES,
            *bags.MEASURES,
            *particles.MEASURES,
            *contacts.MEASURES,
            *checks.MEASURES,
            *fitting.MEASURES,
            *live.MEASURES,
        ]:
            if is_wanted(name):
                print(f"{name}: {measure(Path(folder))}", flush=True)


if __name__ == "__main__":
    main()
