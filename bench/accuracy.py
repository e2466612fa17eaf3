"""The time to a given accuracy, with each side's best method. Run alone, it draws the manual's figure."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import accuracy_problems as problems
import figures
import matplotlib.pyplot as plt
import numpy as np
from accuracy_problems import Contender, Problem, Run

ROUNDS = 7
# An error can pass through zero by luck, so a rung counts only if so many in a row are accurate.
IN_A_ROW = 3

# It is given a scratch folder.
Maker = Callable[[Path], Problem]


@dataclass
class Rung:
    run: Run
    seconds: float
    error: float


def climb(problem: Problem, contender: Contender, wanted: float) -> list[Rung]:
    """Up the ladder, until the error stays under `wanted` or the ladder ends."""
    rungs: list[Rung] = []
    for run in contender.ladder:
        seconds, points = run()
        rungs.append(Rung(run, seconds, np.linalg.norm(points - problem.truth, axis=1).max()))
        if has_settled(rungs, wanted):
            break
    return rungs


def has_settled(rungs: list[Rung], wanted: float) -> bool:
    return len(rungs) >= IN_A_ROW and all(rung.error <= wanted for rung in rungs[-IN_A_ROW:])


def race(make: Maker, wanted: float, folder: Path) -> str:
    problem = make(folder)
    cheapest = {}
    for contender in problem.ours + problem.peers:
        rungs = climb(problem, contender, wanted)
        if has_settled(rungs, wanted):
            cheapest[contender.name] = rungs[-IN_A_ROW].run
    rounds = [{name: run()[0] for name, run in cheapest.items()} for _ in range(ROUNDS)]
    best = {name: min(times[name] for times in rounds) for name in cheapest}
    ours = min(best.get(contender.name, np.inf) for contender in problem.ours)
    times = ", ".join(f"{name} {1e3 * seconds:.3g} ms" for name, seconds in best.items())
    peers = [peer.name for peer in problem.peers if peer.name in best]
    return f"{times}; speed-up " + ", ".join(
        f"{best[name] / ours:.2f} over {name}" for name in peers
    )


def draw(folder: Path) -> None:
    _, panels = plt.subplots(2, 2, figsize=(9, 8), layout="constrained")
    floors: list[tuple[Maker, float]] = [
        (problems.kepler, 2e-8),
        (problems.oscillator, 1e-10),
        (problems.outer_planets, 3e-6),
        (problems.all_planets, 3e-6),
    ]
    for panel, (make, floor) in zip(panels.flat, floors, strict=True):
        problem = make(folder)
        for contender in problem.ours + problem.peers:
            rungs = climb(problem, contender, floor)
            times = [1e3 * min(rung.seconds, rung.run()[0], rung.run()[0]) for rung in rungs]
            style = "o-" if contender in problem.ours else "s--"
            errors = [rung.error for rung in rungs]
            panel.loglog(times, errors, style, markersize=3, label=contender.name)
        panel.set(title=problem.title, xlabel="milliseconds", ylabel="final error")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
        panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=3, fontsize="small")
    figures.save("work-precision.svg")


RACES: list[tuple[str, Maker, float]] = [
    ("Kepler", problems.kepler, 1e-6),
    ("Kepler", problems.kepler, 2e-8),
    ("the outer planets", problems.outer_planets, 1e-5),
    ("all planets", problems.all_planets, 1e-5),
    ("the oscillator", problems.oscillator, 1e-9),
]
MEASURES: list[tuple[str, Callable[[Path], str]]] = [
    (f"Accuracy: {name} to {wanted:g}", partial(race, make, wanted)) for name, make, wanted in RACES
]

if __name__ == "__main__":
    plt.rcParams["svg.fonttype"] = "none"
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch))
