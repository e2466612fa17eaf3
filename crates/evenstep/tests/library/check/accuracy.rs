//! Errors, phases and energies of oscillators, against their closed forms.

use evenstep::{Check, Method, Model, Settings, Verdict};

use super::{check, over};
use crate::{assert_near, example, model, model_text, time};

const SPRING: &str = "x'' = -x\nx(0) = 1\nenergy = (x^2 + x'^2) / 2";

#[test]
fn the_error_is_the_largest_of_the_whole_run_with_or_without_a_known_solution() {
    let text = example("spring");
    let unknown = text.split("[exact]").next().unwrap();
    for (text, tolerance) in [(&text[..], 1e-7), (unknown, 3e-3)] {
        let found = check(&Model::parse(text).unwrap(), Settings::new());
        assert_near(found.states[0].absolute, 0.0585676, tolerance);
        assert_near(found.error.unwrap(), 0.0585676 / 2.0, 1e-4 + tolerance);
        assert_near(found.order.unwrap(), 1.0, 0.2);
    }
}

#[test]
fn a_bounded_energy_does_not_excuse_a_lost_phase() {
    let found = check(&model("", SPRING), over("10000", Method::Verlet, "0.1"));
    let state = &found.states[0];
    let energy = found.energy.unwrap();
    assert_eq!(found.verdict, Verdict::Inaccurate);
    assert_near(state.phase.unwrap(), 4.17, 0.02);
    assert_near(state.amplitude.unwrap(), 0.0, 1e-4);
    assert_near(energy.run.min, 0.5 * (1.0 - 0.0025), 1e-6);
    assert!(!energy.run.is_drifting && energy.is_conserved == Some(true));
}

#[test]
fn a_loss_of_amplitude_is_told_from_a_lag_and_is_a_drift() {
    // Backward Euler multiplies the swing by 1/(1 + i·dt) in each step.
    let found = check(&model("", SPRING), over("100", Method::BackwardEuler, "0.002"));
    let state = &found.states[0];
    let energy = found.energy.unwrap();
    assert_near(state.amplitude.unwrap(), libm::exp(-0.1) - 1.0, 5e-3);
    assert_near(state.phase.unwrap(), 0.0, 2e-3);
    assert!(energy.run.is_drifting && energy.modified.is_none());
    assert_near(energy.run.scaled_drift.unwrap(), libm::exp(-0.2) - 1.0, 5e-3);
    assert_near(energy.run.drift, 0.5 * energy.run.scaled_drift.unwrap(), 1e-12);
}

#[test]
fn each_method_shows_its_order() {
    let pendulum = model("", "x'' = -sin(x)\nx(0) = 2");
    for method in crate::methods() {
        let dt =
            ["0.001", "0.01", "0.05", "0.1", "0.1", "0.25", "", "0.5"][method.order() as usize - 1];
        let order =
            Check::new(&pendulum, &over("10", method, dt)).budget(8.0).finish().unwrap().order;
        match method {
            // Their leading terms are tuned to be so small that the next ones show, down to rounding.
            Method::Rk8 | Method::BlanesCasas8 => assert!((7.75..9.25).contains(&order.unwrap())),
            _ => assert_near(order.unwrap(), method.order().into(), 0.25),
        }
    }
}

#[test]
fn the_modified_energy_is_conserved_even_by_an_unstable_step() {
    let spring = Model::parse(&example("spring")).unwrap();
    for (dt, rounding) in [("0.05", 1e-13), ("1.1", 1e-6)] {
        let modified =
            check(&spring, Settings::new().dt(time(dt))).energy.unwrap().modified.unwrap();
        assert_near(modified.min, 2.0, rounding);
        assert_near(modified.max, 2.0, rounding);
    }
}

#[test]
fn the_modified_energy_of_a_pendulum_is_of_a_higher_order() {
    let pendulum = model("m = 3", "m*x'' = -m*sin(x)\nx(0) = 2\nenergy = m*(x'^2 / 2 - cos(x))");
    for (method, order) in [
        (Method::SymplecticEuler, 2.0),
        (Method::SymplecticEulerPositionFirst, 2.0),
        (Method::Verlet, 4.0),
        (Method::Leapfrog, 4.0),
    ] {
        let [coarse, fine] = ["0.1", "0.05"].map(|dt| {
            let modified =
                check(&pendulum, over("20", method, dt)).energy.unwrap().modified.unwrap();
            modified.max - modified.min
        });
        assert_near(libm::log2(coarse / fine), order, 0.1);
    }
}

#[test]
fn damping_is_not_called_a_drift_of_the_method() {
    let damped = model("", &SPRING.replace("-x\n", "-x - 0.2*x'\n"));
    let found = check(&damped, over("10", Method::Verlet, "0.01"));
    let energy = found.energy.unwrap();
    assert_eq!((found.verdict, energy.is_conserved), (Verdict::Trusted, Some(false)));
    assert!(energy.modified.is_none() && !found.to_string().contains("drifts"));
}

#[test]
fn states_with_no_span_or_no_size_are_scaled_sensibly() {
    let system = model("", "x'' = -x\nx(0) = 1\nstill' = 0\nstill(0) = 5\nzero' = 0");
    let found = check(&system, over("10", Method::Rk4, "0.01"));
    assert_eq!(found.verdict, Verdict::Trusted);
    assert!(
        found.states.iter().all(|state| (state.relative == 0.0) != state.name.starts_with('x'))
    );
}

fn with_exact(exact: &str) -> evenstep::Result<Model> {
    Model::parse(&format!("{}[exact]\n{exact}", model_text("w = 1", SPRING)))
}

#[test]
fn a_wrong_exact_solution_is_not_blamed_on_the_step() {
    let found =
        check(&with_exact("x = \"cos(1.1*w*t)\"").unwrap(), over("10", Method::Rk4, "0.01"));
    assert_eq!(found.verdict, Verdict::Inconclusive);
    assert!(found.reason.unwrap().contains("`x` under [exact]"));
}

#[test]
fn an_exact_solution_is_of_a_signal_in_time_and_parameters() {
    for (exact, words) in
        [("y = \"t\"", "`y`"), ("x = \"cos(x)\"", "`x`"), ("x = \"cos(t\"", "bracket")]
    {
        let error = with_exact(exact).unwrap_err();
        assert!(error.to_string().contains(words) && error.position().is_some(), "{error}");
    }
}

#[test]
fn a_trusted_step_costs_under_twenty_runs_in_memory_that_does_not_grow() {
    let pendulum = model("", "x'' = -sin(x)\nx(0) = 1\nenergy = x'^2 / 2 - cos(x)");
    let [short, long] = ["100", "1000"].map(|duration| {
        let counted = allocation_counter::measure(|| {
            let found = check(&pendulum, over(duration, Method::Verlet, "0.001"));
            assert!(found.verdict == Verdict::Trusted && found.runs <= 20.0, "{found}");
        });
        counted.bytes_max as f64
    });
    assert!(long < 1.1 * short, "{long} bytes against {short}");
}

#[test]
fn a_small_motion_far_from_zero_has_a_span_and_may_be_lost_to_rounding() {
    let offset = model("", "x' = 1e11 - x\nx(0) = 1e11 + 1");
    assert_eq!(check(&offset, over("5", Method::Euler, "0.5")).verdict, Verdict::Inaccurate);
    let found = check(&offset, over("5", Method::Euler, "1e-5"));
    assert!(found.reason.is_some_and(|reason| reason.contains("rounding")));
}
