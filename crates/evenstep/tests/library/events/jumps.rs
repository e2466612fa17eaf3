//! Jumps inside conditions, and jumps in the rates at known times.

use evenstep::{Method, Model, Settings};
use proptest::prelude::*;

use crate::{after, assert_near, model, settings, time};

#[test]
fn a_window_of_mod_that_is_shorter_than_a_step_is_found() {
    let model = model(
        "",
        "phi' = 40\nwhen mod(phi, 2*pi) > 6.2: n = n + 1\nwhen phi - floor(phi) < 0.01: m = m + 1",
    );
    let run = after(&model, &settings(Method::Rk4, "0.01"), 999);
    assert_eq!((run.get("n").unwrap(), run.get("m").unwrap()), (63.0, 399.0));
}

#[test]
fn every_method_keeps_its_order_across_a_step_input() {
    // The force cos(2t) acts from t0 on. By Duhamel's integral, x = ∫ sin(t − s)·cos(2s) ds.
    let exact = |t0: f64, t: f64| {
        let primitive = |s: f64| libm::cos(t - 3.0 * s) / 6.0 - libm::cos(t + s) / 2.0;
        primitive(t) - primitive(t0)
    };
    for t0 in [1.0, 1.13] {
        let model = model("", &format!("x'' = -x + if(t < {t0}, 0, cos(2*t))"));
        for method in crate::methods() {
            let per_second = match method.order() {
                // Near 2, its error passes through zero.
                _ if method == Method::Rk8 => 4,
                6.. => 2,
                _ => 20,
            };
            let [coarse, fine] = [per_second, 2 * per_second].map(|rate| {
                let run = after(&model, &settings(method, &format!("1/{rate}")), 4 * rate);
                (run.get("x").unwrap() - exact(t0, 4.0)).abs()
            });
            let order = libm::log2(coarse / fine);
            assert!(
                order > f64::from(method.order()) - 0.5 || fine < 1e-13,
                "{method} from {t0}: {order}"
            );
        }
    }
}

#[test]
fn a_formula_is_not_evaluated_outside_its_own_piece() {
    // The integrals of √(t − 0.3) from 0.3 to 1.2, and of four roots of a sawtooth.
    for (force, expected) in [
        ("if(t >= 3*0.1, sqrt(t - 3*0.1), 0)", libm::pow(0.9, 1.5) / 1.5),
        ("sqrt(mod(t, 0.3))", 4.0 * libm::pow(0.3, 1.5) / 1.5),
    ] {
        for method in [Method::Rk4, Method::Yoshida4] {
            let run =
                after(&model("", &format!("x'' = {force}")), &settings(method, "0.001"), 1200);
            assert_near(run.get("x'").unwrap(), expected, 1e-4);
        }
    }
}

#[test]
fn a_controller_or_an_event_may_set_the_time_of_a_jump() {
    let text = r#"
        system.equations = """
        q' = mod(t, 0.01) < 0.01*duty
        r' = t < since + 0.013
        since(0) = -1
        when q > 0.1: since = t
        """
        blocks.duty = { kind = "equations", period = 0.5, equations = "duty = if(t < 0.5, 0.25, 0.7)" }
    "#;
    let run = after(&Model::parse(text).unwrap(), &Settings::new().dt(time("0.125")), 8);
    assert_near(run.get("q").unwrap(), 0.5 * 0.25 + 0.5 * 0.7, 1e-12);
    assert_near(run.get("r").unwrap(), 0.013, 1e-12);
}

#[test]
fn endless_jumps_fail_the_run() {
    let model = model("", "x' = mod(1e9*t, 1)");
    let error = model.start(&settings(Method::Rk4, "0.1")).unwrap().step(1).unwrap_err();
    assert!(error.message().contains("jump more than 65536 times"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        cases: 60,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_pulse_train_has_its_area_at_any_step_however_it_is_typed(
        duty in 0.001..0.999f64,
        periods in 1..40u64,
        steps in 1..100u64,
        form in prop::sample::select(&[
            "mod(t, T) < D*T",
            "if(t/T - floor(t/T) >= D, 0, 1)",
            "(1 + sign(cos(2*pi*t/T) - cos(pi*D)))/2",
            "abs(mod(t, T) - T/2) < D*T/2",
            "(mod(t, T)/T - 0.5)^2 < (D/2)^2",
            "floor(t/T + D) - floor(t/T)",
        ][..]),
    ) {
        let model = model(&format!("D = {duty:?}\nT = \"1/{periods}\""), &format!("q' = {form}"));
        let run = after(&model, &settings(Method::Rk4, &format!("1/{steps}")), steps);
        assert_near(run.get("q").unwrap(), duty, 1e-11);
    }
}

#[test]
fn a_pulse_lifts_a_resting_state_wherever_its_edges_fall() {
    // Each pulse of width w raises the level at 10 and lets it fall at 1, which adds 55·w² to its integral.
    for (period, width) in [(0.1, 0.005), (0.05, 0.004), (0.25, 0.01), (2.0, 0.1)] {
        let equations =
            format!("L' = if(mod(t, {period}) < {width}, 10, -1)\nQ' = L\nwhen L < 0: L = 0");
        for method in [Method::Rk4, Method::Radau3] {
            let simulation = after(&model("", &equations), &settings(method, "0.1"), 100);
            assert_near(simulation.get("Q").unwrap(), 10.0 / period * 55.0 * width * width, 1e-10);
        }
    }
}
