"""Draws the figure of docs/fluids.md: `fluid_figures.py FOLDER [EVENSTEP]`.

The folder holds Martin and Moyce's measurements of a dam break.
"""

import json
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from command import EVENSTEP, ROOT, output_of
from matplotlib.axes import Axes
from numpy.typing import NDArray

G = 9.81
# Of the column in examples/dam-break.toml.
WIDTH, ACROSS = 0.05715, 16
# In scaled time, for the release of the experiment's gate.
GATE_DELAY = 0.2

# A column 1.5 m high collapses in a tank, and settles 1 m deep.
PARTICLES = 16 * 60
STILL_WATER = """
space.dimensions = 2
obstacles = [{ kind = "box", min = [0, 0], max = [0.6, 3], inside = true }]
forces = [
  { kind = "fluid", spacing = 0.025, sound_speed = 44, viscosity = 0.2 },
  { kind = "field", acceleration = [0, -9.81] },
]

[[particles]]
name = "water"
block = { points = [16, 60], spacing = 0.025 }
offset = [0.0125, 0.0125]
mass = 0.625

[run]
dt = 5e-4
steps = 20000
every = 20000
method = "symplectic-euler"
"""


def rows_of(program: Path, model: Path, folder: Path, *flags: object) -> NDArray[np.float64]:
    output_of(program, "run", model, "--json", "-o", folder / "rows.json", *flags)
    return np.array(json.loads((folder / "rows.json").read_text())["rows"])


def still_water(panel: Axes, program: Path, folder: Path) -> None:
    signals = [f"water[{id}].{name}" for name in ("y", "pressure") for id in range(PARTICLES)]
    model = folder / "still.toml"
    model.write_text(f"{STILL_WATER}record = {json.dumps(signals)}")
    height, pressure = rows_of(program, model, folder)[-1, 1:].reshape(2, PARTICLES)
    error = pressure / (1000 * G) - (1 - height)
    print(
        f"still water, as parts of the floor's pressure: mean {error.mean():.3f},",
        f"RMS {np.sqrt(np.mean(error**2)):.3f}, worst {np.abs(error).max():.3f}",
    )
    bands = [np.floor(10 * height) == band for band in range(10)]
    means = np.array([(pressure[band].mean() / 1000, height[band].mean()) for band in bands])
    print("means of bands, over theory:", np.round(means[:, 0] / (G * (1 - means[:, 1])), 3))
    # Markers of their own would make the file several times as large.
    dots = np.stack([pressure / 1000, height, pressure / 1000 + 1e-3, height], axis=1)
    strokes = np.pad(dots, ((0, 0), (0, 2)), constant_values=np.nan).reshape(-1, 2)
    panel.plot(*strokes.T, color="0.75", lw=2, solid_capstyle="round", label="particles")
    panel.plot(*means.T, "o", markersize=5, label="their mean over 0.1 m")
    panel.plot([G, 0], [0, 1], color="black", lw=1, label="density · g · depth")
    panel.set(xlabel="pressure (kPa)", ylabel="height (m)", xlim=(0, 12), ylim=(0, 1))
    panel.set_title("Still water, after a collapse", loc="left")
    panel.legend(frameon=False)


def dam_break(panel: Axes, program: Path, folder: Path, data: Path) -> None:
    rows = rows_of(program, ROOT / "examples/dam-break.toml", folder, "--steps", 1800)
    frames = rows.reshape(-1, 2 * ACROSS**2, rows.shape[1])
    time = frames[:, 0, 0] * np.sqrt(2 * G / WIDTH)
    front = frames[:, :, 2].max(axis=1) / WIDTH + 0.5 / ACROSS
    panel.plot(time + GATE_DELAY, front, label=f"simulated, {GATE_DELAY} later")
    panel.plot(time, front, ":", color="C0", lw=1, label="simulated")
    for inches, marker in (("1.125", "o"), ("2.25", "s")):
        when, where = np.loadtxt(data / f"martin_moyce_a{inches}in.txt").T
        label = f"measured, a = {inches} in"
        panel.plot(when, where, marker, color="black", markersize=4, fillstyle="none", label=label)
        for delay in (0, GATE_DELAY):
            errors = (np.interp(when, time + delay, front) / where - 1)[when < 4.05]
            print(f"a = {inches} in, {delay} later: {errors.min():+.3f} to {errors.max():+.3f}")
    panel.set(xlabel="t·√(2g/a)", ylabel="front / a", xlim=(0, 5), ylim=(0, 8))
    panel.set_title("The front of a dam break", loc="left")
    panel.legend(frameon=False)


def main() -> None:
    program = Path(sys.argv[2]) if len(sys.argv) > 2 else EVENSTEP
    plt.rc("svg", fonttype="none", hashsalt="evenstep")
    plt.rc("font", size=9)
    plt.rc("axes", titlesize=9)
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    with tempfile.TemporaryDirectory() as folder:
        still_water(left, program, Path(folder))
        dam_break(right, program, Path(folder), Path(sys.argv[1]))
    plt.savefig(ROOT / "docs/fluids.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
