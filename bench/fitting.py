"""Fits a heater's four parameters to a real step test, beside SciPy and CasADi.

All three start from the same guess, interpolate the logged power linearly, and count their set-up.
"""

import os
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import casadi
import numpy as np
from chain import Array
from command import ROOT
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import evenstep

MODEL = ROOT / "bench/models/heater.toml"
NAMES = ["K", "tau1", "tau2", "dead_time"]
GUESS = np.array([0.3, 100, 20, 8])
AMBIENT = 299.53
ROUNDS = 5

# Given the log's path: the fitted parameters, and the RMS of the residuals.
Fitter = Callable[[Path], tuple[Array, float]]


def ours(log: Path) -> tuple[Array, float]:
    model = evenstep.load(MODEL, data={"step_test.csv": log.read_bytes()})
    with warnings.catch_warnings(action="ignore", category=evenstep.Note):
        fitted = model.fit(NAMES)
    return np.array([fitted[name] for name in NAMES]), fitted.metric


def with_scipy(log: Path) -> tuple[Array, float]:
    """With solve_ivp's own tolerances, the differences are noise and the fit stops short."""
    times, power, measured = np.loadtxt(log, delimiter=",").T

    def residuals(parameters: Array) -> Array:
        gain, tau1, tau2, dead_time = parameters

        def rates(t: float, state: Array) -> list[float]:
            a, b = state
            return [(gain * np.interp(t - dead_time, times, power) - a) / tau1, (a - b) / tau2]

        solved = solve_ivp(rates, (0, times[-1]), [0, 0], t_eval=times, rtol=1e-8, atol=1e-8)
        return np.asarray(AMBIENT + solved.y[1] - measured)

    found = least_squares(residuals, GUESS, x_scale=GUESS, diff_step=1e-4)
    return found.x, float(np.sqrt(np.mean(found.fun**2)))


def with_casadi(log: Path) -> tuple[Array, float]:
    """One step of RK4 from each stamp to the next, exact derivatives, and halved Gauss-Newton steps."""
    times, power, measured = np.loadtxt(log, delimiter=",").T
    state = casadi.SX.sym("state", 2)
    drive = casadi.SX.sym("drive", 3)
    h = casadi.SX.sym("h")
    own = casadi.SX.sym("own", 4)

    def rates(x: casadi.SX, u: casadi.SX) -> casadi.SX:
        return casadi.vertcat((own[0] * u - x[0]) / own[1], (x[0] - x[1]) / own[2])

    k1 = rates(state, drive[0])
    k2 = rates(state + h / 2 * k1, drive[1])
    k3 = rates(state + h / 2 * k2, drive[1])
    k4 = rates(state + h * k3, drive[2])
    after = state + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    step = casadi.Function("step", [state, drive, h, own], [after])

    parameters = casadi.MX.sym("parameters", 4)
    gaps = np.diff(times)
    stages = (times[:-1, None] + np.outer(gaps, [0, 0.5, 1])).ravel()
    logged = casadi.interpolant("power", "linear", [times], power)
    drives = casadi.reshape(logged.map(stages.size)(stages[None] - parameters[3]), 3, -1)
    states = step.mapaccum(gaps.size)([0, 0], drives, gaps[None], parameters)
    errors = AMBIENT + casadi.vertcat(0, states[1, :].T) - measured
    residuals = casadi.Function("residuals", [parameters], [errors])
    jacobian = casadi.Function("jacobian", [parameters], [casadi.jacobian(errors, parameters)])

    point = GUESS
    current = residuals(point).full().ravel()
    while True:
        change = np.linalg.lstsq(jacobian(point).full(), -current)[0]
        while not np.linalg.norm(
            trial := residuals(point + change).full().ravel()
        ) <= np.linalg.norm(current):
            change /= 2
        point = point + change
        current = trial
        if np.all(np.abs(change) < 1e-5 * np.abs(point)):
            return point, float(np.sqrt(np.mean(current**2)))


def race(peer: Fitter, _: Path) -> str:
    log = Path(os.environ.get("EVENSTEP_DATA", "")) / "logs/tclab_data_step_test.csv"
    if not log.is_file():
        return "skipped, since EVENSTEP_DATA does not name a folder with this log"
    (our_point, our_rms), (peer_point, peer_rms) = ours(log), peer(log)
    # Each has its own error of integration, so the RMS agrees to three digits. The standard deviation of
    # the dead time is nearly a tenth of its value.
    if abs(our_rms - peer_rms) > 5e-4 or not np.allclose(our_point, peer_point, rtol=0.01):
        sys.exit(
            f"fit: the results differ: {our_point}, {our_rms} against {peer_point}, {peer_rms}"
        )

    def seconds(fit: Fitter) -> float:
        began = time.perf_counter()
        fit(log)
        return time.perf_counter() - began

    rounds = [(seconds(ours), seconds(peer)) for _round in range(ROUNDS)]
    our_ms, peer_ms = (1e3 * min(times) for times in zip(*rounds, strict=True))
    return f"{our_ms:.1f} ms against {peer_ms:.0f}: speed-up {peer_ms / our_ms:.1f}; RMS {our_rms:.5f} K"


MEASURES: list[tuple[str, Callable[[Path], str]]] = [
    ("Fitting a heater, against SciPy (at least 50)", partial(race, with_scipy)),
    ("Fitting a heater, against CasADi (at least 2)", partial(race, with_casadi)),
]
