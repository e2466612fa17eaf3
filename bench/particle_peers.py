"""REBOUND, LAMMPS and numba on the particle workloads, from states that Evenstep wrote."""

import re
import subprocess
import time
from pathlib import Path

import numba
import numpy as np
import rebound  # type: ignore[import-untyped]
from numpy.typing import NDArray

Array = NDArray[np.float64]


def rebound_simulation(
    masses: Array, state: Array, dt: float, g: float, tree: bool
) -> rebound.Simulation:
    simulation = rebound.Simulation()
    simulation.G, simulation.dt, simulation.integrator = g, dt, "leapfrog"
    if tree:
        simulation.root_size = 4 * float(np.abs(state[:, :3]).max())
        simulation.gravity, simulation.opening_angle2 = "tree", 0.5**2
    for mass, (x, y, z, vx, vy, vz) in zip(masses, state, strict=True):
        simulation.add(m=mass, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    return simulation


def run_rebound(simulation: rebound.Simulation, steps: int) -> tuple[float, Array]:
    began = time.perf_counter()
    simulation.steps(steps)
    simulation.synchronize()
    seconds = time.perf_counter() - began
    state = np.zeros((simulation.N, 6))
    simulation.serialize_particle_data(xyzvxvyvz=state)
    return seconds, state


def pull(masses: Array, positions: Array, body: int) -> Array:
    """One body's exact acceleration, with G = 1."""
    d = np.delete(positions, body, axis=0) - positions[body]
    return np.asarray((np.delete(masses, body) / np.sum(d * d, axis=1) ** 1.5) @ d)


def morton_order(positions: Array) -> NDArray[np.intp]:
    """REBOUND's tree is twice as quick when neighbours in memory are neighbours in space."""
    cells = ((positions - positions.min(axis=0)) / np.ptp(positions) * (2**20 - 1)).astype(np.int64)
    keys = sum(
        ((cells[:, axis] >> bit) & 1) << (3 * bit + axis) for bit in range(20) for axis in range(3)
    )
    return np.argsort(keys)


def run_lammps(folder: Path, state: Array, side: float, steps: int) -> tuple[float, float]:
    """The seconds of its loop, and its final potential energy."""
    rows = list(enumerate(state.tolist(), start=1))
    lines = ["melt", "", f"{len(rows)} atoms", "1 atom types"]
    lines += [f"0 {side!r} {axis}lo {axis}hi" for axis in "xyz"]
    lines += ["", "Atoms", "", *(f"{id} 1 {s[0]!r} {s[1]!r} {s[2]!r}" for id, s in rows)]
    lines += ["", "Velocities", "", *(f"{id} {s[3]!r} {s[4]!r} {s[5]!r}" for id, s in rows)]
    (folder / "melt.data").write_text("\n".join(lines) + "\n")
    script = f"""
        units lj
        read_data melt.data
        mass 1 1
        pair_style lj/cut 2.5
        pair_coeff 1 1 1 1
        neighbor 0.3 bin
        neigh_modify delay 0 every 1 check yes
        fix 1 all nve
        timestep 0.005
        thermo_modify norm no
        run {steps}
        print "potential $(pe:%.17g)"
    """
    command = ["lmp", "-sf", "opt", "-log", "none"]
    said = subprocess.run(
        command, input=script, cwd=folder, check=True, capture_output=True, text=True
    ).stdout
    return float(re.findall(r"Loop time of (\S+)", said)[0]), float(
        re.findall(r"potential (-\S+)", said)[0]
    )


def cloth_springs(n: int) -> NDArray[np.int32]:
    """Structural, shear and bending springs, sorted so that they sweep the sheet once."""
    ids = np.arange(n * n, dtype=np.int32).reshape(n, n)
    ends = [
        (ids[:, :-1], ids[:, 1:]),
        (ids[:-1], ids[1:]),
        (ids[:-1, :-1], ids[1:, 1:]),
        (ids[:-1, 1:], ids[1:, :-1]),
        (ids[:, :-2], ids[:, 2:]),
        (ids[:-2], ids[2:]),
    ]
    springs = np.concatenate([np.stack([a.ravel(), b.ravel()], axis=1) for a, b in ends])
    return springs[np.argsort(springs[:, 0], kind="stable")]


def step_cloth(
    x: Array, v: Array, springs: NDArray[np.uint32], rests: Array, free: Array, steps: int
) -> None:
    force = np.zeros_like(x)
    for _ in range(steps):
        for spring in range(len(springs)):
            i, j = springs[spring, 0], springs[spring, 1]
            dx, dy, dz = x[j, 0] - x[i, 0], x[j, 1] - x[i, 1], x[j, 2] - x[i, 2]
            inverse = 1 / np.sqrt(dx * dx + dy * dy + dz * dz)
            parting = (v[j, 0] - v[i, 0]) * dx + (v[j, 1] - v[i, 1]) * dy + (v[j, 2] - v[i, 2]) * dz
            scale = 1e4 * (1 - rests[spring] * inverse) + parting * inverse * inverse
            force[i, 0] += scale * dx
            force[i, 1] += scale * dy
            force[i, 2] += scale * dz
            force[j, 0] -= scale * dx
            force[j, 1] -= scale * dy
            force[j, 2] -= scale * dz
        for i in range(len(x)):
            force[i, 2] -= 9.81
            for axis in range(3):
                v[i, axis] += 1e-3 * free[i] * force[i, axis]
                x[i, axis] += 1e-3 * v[i, axis]
                force[i, axis] = 0


compiled_cloth = numba.njit(fastmath=True, error_model="numpy")(step_cloth)


def run_cloth(n: int, state: Array, steps: int) -> tuple[float, Array]:
    x, v, springs = state[:, :3].copy(), state[:, 3:].copy(), cloth_springs(n).astype(np.uint32)
    rests = np.linalg.norm(x[springs[:, 1]] - x[springs[:, 0]], axis=1)
    free = np.ones(n * n)
    free[[0, n - 1]] = 0
    compiled_cloth(x, v, springs, rests, free, 0)
    began = time.perf_counter()
    compiled_cloth(x, v, springs, rests, free, steps)
    return time.perf_counter() - began, np.hstack([x, v])
