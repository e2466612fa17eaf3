"""Checks `linearise` against python-control, on seeded random loops.

Each has a random plant, sampled through a late sensor by a PID and a lead or lag filter, or closed
by that filter alone in continuous time.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import control
import numpy as np
from scipy import optimize

TOLERANCE = 1e-8
LOOPS = 120


def linearise(model, *flags):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.toml")
        path.write_text(model)
        found = json.loads(
            subprocess.check_output([sys.argv[1], "linearise", path, "--json", *flags])
        )
    return control.ss(*(found[name] for name in "ABCD"), dt=found["dt"] or 0), found


def random_plant(random):
    order = random.integers(2, 6)
    a = random.normal(0, 1.5, (order, order)) - random.uniform(0.5, 4) * np.eye(order)
    plant = control.ss(a, random.normal(size=(order, 1)), random.normal(size=(1, order)), 0)
    model = f"""
        parameters = {{ A = {a.tolist()}, B = {plant.B[:, 0].tolist()}, C = {plant.C[0].tolist()} }}
        run.dt = "2 ms"
        system.equations = "x(0) = 0*B \\n x' = A @ x + B*u \\n y = dot(C, x)"
    """
    return plant, model


def random_loop(random):
    """The plant, the loop's gain, and the model."""
    plant, model = random_plant(random)
    zero, pole = random.uniform(1, 20, 2)
    sign = np.sign(plant.dcgain())
    filtering = f'kind = "linear", transfer = "{sign}*(s + {zero})/(s + {pole})"'
    lead = control.ss(sign * control.tf([1, zero], [1, pole]))
    kp, ki, kd = random.uniform([0.5, 0.2, 0], [6, 4, 0.2])
    if random.random() < 0.25:
        model += f'blocks.u = {{ {filtering}, input = "-{kp}*y" }}'
        return plant, plant * lead * kp, model

    period = random.choice([0.01, 0.02, 0.05])
    late = random.integers(0, 4)
    method = random.choice(["tustin", "zoh"])
    sampling = f"period = {period}"
    model += f"""
        blocks.m = {{ kind = "sensor", signal = "y", delay = "{late}*{period}", {sampling} }}
        blocks.f = {{ {filtering}, input = "m", discretise = "{method}", {sampling} }}
        [blocks.u]
        kind = "pid"
        measurement = "f"
        kp = {kp}
        ki = {ki}
        kd = {kd}
        derivative_filter = 0.03
        {sampling}
    """
    z = control.tf([1, 0], [1], period)
    weight = period / (period + 0.03)
    derivative = kd * weight * (z - 1) / (period * (z - 1 + weight))
    pid = control.ss(kp + ki * period * z / (z - 1)) + control.ss(derivative)
    gain = pid * lead.sample(period, method) * plant.sample(period, "zoh")
    return plant, gain * control.ss(z ** -int(late)) if late else gain, model


def response(system, frequency):
    return system(np.exp(1j * frequency * system.dt) if system.dt else 1j * frequency)


def growth(gain, factor):
    """It is positive if the closed loop is unstable, with its gain multiplied by the factor."""
    poles = control.feedback(factor * gain).poles()
    return max(abs(poles)) - 1 if gain.dt else max(poles.real)


def differences(random):
    plant, gain, model = random_loop(random)
    cut, _ = linearise(model, "--inputs", "u", "--outputs", "y")
    order = plant.nstates
    yield "matrices", abs(cut.A[:order, :order] - plant.A).max()
    yield "matrices", abs(cut.B[:order] - plant.B).max() + abs(cut.C[:, :order] - plant.C).max()

    ours, found = linearise(model, "--open", "u")
    frequencies = np.geomspace(0.03, 60, 20)
    yield "responses", abs(response(ours, frequencies) / response(gain, frequencies) - 1).max()
    margins = found["margins"]
    assert margins["stable"] == (growth(gain, 1) < 0), model

    # python-control reads its margins off a fitted curve, so each is polished on its exact response.
    grid = np.geomspace(1e-4, np.pi / gain.dt * (1 - 1e-9) if gain.dt else 1e4, 1500)
    with warnings.catch_warnings(action="ignore"):
        _, phase, _, _, crossover, _ = control.stability_margins(
            control.frd(gain, grid, smooth=True)
        )
    assert np.isfinite(phase) == (margins["crossover"] is not None), model
    if np.isfinite(phase):
        crossover = optimize.newton(lambda at: abs(response(gain, at)) - 1, crossover, tol=1e-13)
        yield "crossovers", abs(margins["crossover"] / crossover - 1)
        phase = np.degrees(np.angle(-response(gain, crossover)))
        yield "phase margins", abs(margins["phase_degrees"] - phase)
    for bound, end in zip(margins["gain"] or [], [1e-4, 1e4], strict=False):
        inside = np.geomspace(1, bound or end, 30)[:-1]
        assert all(growth(gain, factor) < 0 for factor in inside), model
        if bound:
            edge = optimize.brentq(
                lambda k: growth(gain, k), bound / 1.001, bound * 1.001, xtol=1e-14
            )
            yield "gain margins", abs(bound / edge - 1)


def main():
    found = {}
    for seed in range(LOOPS):
        for name, difference in differences(np.random.default_rng(seed)):
            assert difference < TOLERANCE, f"seed {seed}: {name} differ by {difference:.1e}"
            found.setdefault(name, []).append(difference)
    for name, all_ in found.items():
        assert len(all_) >= LOOPS / 3, f"only {len(all_)} loops had {name}"
        print(f"{len(all_)} {name}: the largest difference is {max(all_):.1e}")


main()
