"""Settling spheres against LAMMPS, and the growth of contacts and of fluids with their size."""

import re
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from command import output_of, peak_megabytes
from particle_peers import Array
from particles import MODELS, best, frame, seconds, words
from scipy.spatial import KDTree

SETTLING, WATER = MODELS / "settling.toml", MODELS / "water.toml"
STEPS, DURATION, RADIUS, SIDE = 240, 2.0, 0.05, 25 * 0.11
RESTITUTION, FRICTION = 0.5, 0.4
# Few, to LAMMPS's advantage.
STEPS_IN_CONTACT = 15


def deepest_overlap(positions: Array) -> float:
    """As a part of a radius, between spheres or with the floor."""
    nearest = KDTree(positions).query(positions, k=2)[0][:, 1]
    return float(max(2 * RADIUS - nearest.min(), RADIUS - positions[:, 2].min()) / RADIUS)


def run_lammps(folder: Path, state: Array, stiffness: float) -> tuple[float, Array]:
    """The seconds of its loop, and the final positions."""
    rows, density = list(enumerate(state.tolist(), start=1)), 3 / (4 * np.pi * RADIUS**3)
    lines = ["spheres", "", f"{len(rows)} atoms", "1 atom types"]
    lines += [f"0 {SIDE} xlo xhi", f"0 {SIDE} ylo yhi", "0 2 zlo zhi", "", "Atoms", ""]
    lines += [f"{id} 1 {2 * RADIUS} {density} {s[0]!r} {s[1]!r} {s[2]!r}" for id, s in rows]
    lines += ["", "Velocities", "", *(f"{id} {s[3]!r} {s[4]!r} {s[5]!r} 0 0 0" for id, s in rows)]
    (folder / "spheres.data").write_text("\n".join(lines) + "\n")
    # Two unit masses: the time of a contact, and the damping that gives the restitution.
    contact = np.hypot(np.pi, np.log(RESTITUTION)) / np.sqrt(2 * stiffness)
    law = f"{stiffness} NULL {-2 * np.log(RESTITUTION) / contact} NULL {FRICTION} 1"
    steps = round(DURATION / contact * STEPS_IN_CONTACT)
    script = f"""
        units si
        atom_style sphere
        boundary f f f
        newton off
        comm_modify vel yes
        read_data spheres.data
        pair_style gran/hooke/history {law}
        pair_coeff * *
        neighbor {0.3 * RADIUS} bin
        neigh_modify delay 0 every 1 check yes
        fix 1 all nve/sphere
        fix 2 all gravity 9.81 vector 0 0 -1
        fix 3 all wall/gran hooke/history {law} xplane 0 {SIDE}
        fix 4 all wall/gran hooke/history {law} yplane 0 {SIDE}
        fix 5 all wall/gran hooke/history {law} zplane 0 NULL
        timestep {DURATION / steps}
        run {steps}
        write_dump all custom settled.txt x y z modify format float %.12g
    """
    said = subprocess.run(
        ["lmp", "-log", "none"],
        input=script,
        cwd=folder,
        check=True,
        capture_output=True,
        text=True,
    ).stdout
    loop = float(re.findall(r"Loop time of (\S+)", said)[0])
    return loop, np.loadtxt(folder / "settled.txt", skiprows=9)


def settling(folder: Path) -> str:
    start, ours = frame(folder, words(SETTLING, 0))[1], words(SETTLING, STEPS)
    settled = frame(folder, ours)[1][:, :3]
    overlap, stiffness = deepest_overlap(settled), 3e5
    # An overlap at rest falls as the stiffness rises, so a soft run tells the stiffness that matches.
    stiffness *= deepest_overlap(run_lammps(folder, start, stiffness)[1]) / overlap
    before = seconds(ours)
    peer, theirs = run_lammps(folder, start, stiffness)
    time = min(before, seconds(ours))
    return (
        f"{time / DURATION:.2f} against {peer / DURATION:.2f} s per simulated second;"
        f" speed-up {peer / time:.1f} (at least 4); deepest overlaps {overlap:.2%} and"
        f" {deepest_overlap(theirs):.2%}, at stiffness {stiffness:.3g};"
        f" mean heights {settled[:, 2].mean():.3f} and {theirs[:, 2].mean():.3f}"
    )


def growth(_: Path) -> str:
    lines = []
    for name, small, large, ratio in [
        ("spheres", words(SETTLING, 60), words(SETTLING, 60, side=79), (79 / 25) ** 2),
        ("fluid", words(WATER, 20, side=22), words(WATER, 20, side=47), (47 / 22) ** 3),
    ]:
        times = best(partial(seconds, small), partial(seconds, large))
        sizes = [peak_megabytes(small), peak_megabytes(large)]
        time, size = (10 / ratio * after / before for before, after in (times, sizes))
        each = 1e9 * times[0] / output_of(*small)["steps"]
        lines.append(
            f"\n  {name}: {time:.1f} and {size:.1f} times, to {sizes[1]:.0f} MB; from {each / 1e6:.1f} ms a step"
        )
    return "time (at most 13) and memory (at most 11)" + "".join(lines)


MEASURES: list[tuple[str, Callable[[Path], str]]] = [
    ("Settling spheres, against LAMMPS", settling),
    ("From 10,000 to 100,000 spheres and fluid particles", growth),
]
