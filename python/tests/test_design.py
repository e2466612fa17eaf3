"""From a model to a controller: trim, linearise and fit."""

import os
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize
from scipy import signal as scipy_signal

import evenstep

PENDULUM = """
run = { dt = 0.01, duration = 10 }
parameters = { K = [0, 0], tilt = 0, load = 0 }
system.equations = "θ'' = 4*sin(θ) + u + load \\n u = -K @ [θ, θ'] \\n θ(0) = tilt"
"""


def test_an_lqr_gain_goes_straight_back_in():
    model = evenstep.loads(PENDULUM)
    plant = model.linearise("u", "θ")
    assert plant.A.tolist() == [[0, 1], [4, 0]]
    gain = plant.B.T @ linalg.solve_continuous_are(plant.A, plant.B, np.eye(2), 1)
    assert gain.shape == (1, 2)

    closed = model.linearize(parameters={"K": gain})
    assert closed.B.shape == (2, 0)
    assert np.sort(closed.poles) == pytest.approx(np.sort(linalg.eigvals(plant.A - plant.B @ gain)))
    assert abs(model.run(parameters={"K": gain, "tilt": 0.3}).final["θ"]) < 1e-6
    margins = model.linearise(open="u", parameters={"K": gain[0]}).margins
    assert margins["phase_degrees"] > 60
    assert np.sort(margins["closed_loop_poles"]) == pytest.approx(np.sort(closed.poles))
    assert margins["gain"] == [pytest.approx(4 / gain[0, 0]), None]

    response = plant.frequency_response([1, 2])
    assert response.shape == (1, 1, 2)
    assert response[0, 0] == pytest.approx([-1 / 5, -1 / 8])
    assert isinstance(plant.to_scipy(), scipy_signal.lti)


def test_a_trimmed_model_pickles_and_its_state_can_be_set():
    model = evenstep.loads(PENDULUM)
    with pytest.warns(evenstep.Note, match="another steady state"):
        assert model.trim(parameters={"load": 2})["θ"] == pytest.approx(-np.pi / 6)
    assert "load" in model.trim({"θ": 0.5}, "load")
    assert model.trim({"θ": 0.5}, "load")["load"] == pytest.approx(-4 * np.sin(0.5))
    assert model.linearise(hold={"θ": 0.5}, free="load").A[1, 0] == pytest.approx(4 * np.cos(0.5))

    simulation = pickle.loads(pickle.dumps(model.trimmed({"θ": 0.5}, ["load"]))).start()
    assert simulation.rates() == pytest.approx({"θ": 0, "θ'": 0})
    simulation.set_state("θ'", 2)
    assert simulation.rates()["θ"] == 2


def decay():
    t = np.arange(200) / 20
    y = 3 * np.exp(-0.7 * t) + np.random.default_rng(1).normal(0, 0.05, t.size)
    model = {
        "run": {"dt": 0.01, "duration": 9.95},
        "parameters": {"k": 1, "y0": 1},
        "inputs": {"log": {"file": {"t": t, "y": y}}},
        "system": {"equations": "y' = -k*y\ny(0) = y0"},
        "metrics": {"error": {"rms": "y - log", "at": "log"}},
    }
    return evenstep.from_dict(model), t, y


def test_a_fit_agrees_with_scipy_and_warns_of_a_bound():
    model, t, y = decay()
    fitted = model.fit({"k": (0, None), "y0": None})
    # By default SciPy stops early, with the covariance of its last point but one.
    values, covariance = optimize.curve_fit(
        lambda t, k, y0: y0 * np.exp(-k * t), t, y, ftol=1e-14, xtol=1e-14
    )
    assert fitted
    assert list(fitted.values.values()) == pytest.approx(values, rel=1e-6)
    deviations = [estimate["deviation"] for estimate in fitted.parameters.values()]
    assert deviations == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-5)
    correlation = covariance[0, 1] / np.prod(deviations)
    assert fitted.parameters["k"]["correlations"]["y0"] == pytest.approx(correlation, rel=1e-4)
    assert model.run(parameters=fitted.values).metrics["error"] == fitted.metric
    with pytest.warns(evenstep.Note, match="on a bound"):
        assert not model.fit({"k": (0.9, 2), "y0": None})


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_ctrl_c_returns_the_best_so_far(usual_interrupt):
    model = evenstep.loads("""
        run = { dt = 1e-5, duration = 20 }
        parameters.K = [1, 1, 1, 1, 1, 1]
        system.equations = "x'' = 1 - K[0]*x - K[1]*x' + K[2]*sin(x) - K[3]*x^3 + K[4] - K[5]"
        metrics.cost = { rms = "x - sin(t)" }
    """)
    threading.Timer(3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.warns(evenstep.Note, match="best values so far"):
        fitted = model.fit("K")
    assert fitted.verdict == "interrupted"
    assert fitted.metric == model.run(parameters=fitted.values, every=10**6).metrics["cost"]


def test_a_tables_labels_stay_with_their_members(tmp_path):
    labels = ['light, "cold"', "=1+1", "ρ"]
    table = pd.DataFrame({"case": labels, "load": [1.0, 2.0, 3.0]})
    files = [tmp_path / f"members.{extension}" for extension in ["csv", "json", "parquet"]]
    with pytest.warns(evenstep.Note, match="label"):
        swept = evenstep.loads(PENDULUM).sweep({"tilt": [0, 1]}, table=table, output=files)
    expected = np.repeat(labels, 2).tolist()
    assert swept["case"].tolist() == expected
    assert pd.read_parquet(files[2])["case"].tolist() == expected
    assert [row[-1] for row in pd.read_json(files[1], typ="series")["rows"]] == expected
    # A spreadsheet would run the formula.
    assert pd.read_csv(files[0])["case"].tolist() == [it.replace("=", "'=") for it in expected]


def test_an_exported_fmu_runs_as_a_block_and_travels_in_a_pickle(tmp_path):
    plant = evenstep.loads(PENDULUM)
    exported = plant.export(tmp_path / "plant.fmu", fmi=2, duration=1)
    assert exported.has_model_exchange and exported.dt == 0.01 and "plant.fmu" in repr(exported)
    block = {"kind": "fmu", "file": str(tmp_path / "plant.fmu"), "parameters": {"tilt": 0.1}}
    model = evenstep.from_dict({"run": {"dt": 0.01, "duration": 1}, "blocks": {"p": block}})
    copy = pickle.loads(pickle.dumps(model))
    expected = plant.run(duration=1, parameters={"tilt": 0.1})["θ"]
    assert copy.run()["p.θ"].tolist() == expected.tolist()
    assert len(plant.export(tmp_path / "plant.c", float32=True).files) == 3
    with pytest.raises(evenstep.InputError, match="unknown block"):
        plant.export(tmp_path / "plant.c", blocks="nav")
