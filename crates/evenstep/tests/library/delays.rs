//! `delay(signal, time)`: earlier values, at the method's order.

use evenstep::{Method, Model, Settings, Verdict};
use libm::{cos, exp, pow};

use crate::bad_input::assert_refused;
use crate::{after, assert_near, assert_same_bits, model, model_text, settings};

/// A signal at t = `end`, after `per_second` steps in each second.
fn value_at(model: &Model, method: Method, per_second: u64, end: u64, signal: &str) -> f64 {
    let settings = settings(method, &format!("1/{per_second}"));
    after(model, &settings, per_second * end).get(signal).unwrap()
}

/// Each error must be within `constant`·dt^order, over a range of steps that parts the orders.
#[track_caller]
fn assert_order(model: &Model, method: Method, end: u64, exact: f64, order: f64, constant: f64) {
    for per_second in [10, 23, 47, 100, 203] {
        let error = value_at(model, method, per_second, end, "x") - exact;
        let scaled = error * pow(per_second as f64, order);
        assert!(scaled.abs() < constant, "{method}: {scaled}·dt^{order} at dt = 1/{per_second}");
    }
}

/// The solution of x' = −x(t − τ) from 1, by the method of steps.
fn lagging_decay(tau: f64, t: f64) -> f64 {
    let term = |k: i32| {
        let factorial: f64 = (1..=k).map(f64::from).product();
        pow(-(t - f64::from(k - 1) * tau).max(0.0), k.into()) / factorial
    };
    1.0 + (1..60).map(term).sum::<f64>()
}

#[test]
fn any_fixed_time_keeps_the_methods_order() {
    for tau in [1.0, 0.37, 0.613_7, 0.250_000_1, std::f64::consts::FRAC_1_SQRT_2] {
        let lagging = model(&format!("tau = {tau}"), "x' = -delay(x, tau)\nx(0) = 1");
        let exact = lagging_decay(tau, 6.0);
        assert_order(&lagging, Method::Rk4, 6, exact, 4.0, 0.2);
        assert_order(&lagging, Method::Gauss4, 6, exact, 4.0, 0.2);
        assert_order(&lagging, Method::Euler, 6, exact, 1.0, 1.0);
    }
}

#[test]
fn mackey_glass_has_its_known_value() {
    let blood = model("", "x' = 0.2*delay(x, 17)/(1 + delay(x, 17)^10) - 0.1*x\nx(0) = 1.2");
    for (dt, steps) in [("0.1", 1000), ("100/777", 777)] {
        let simulation = after(&blood, &settings(Method::Rk4, dt), steps);
        assert_near(simulation.get("x").unwrap(), 1.013724, 1e-6);
    }
}

#[test]
fn a_time_that_varies_keeps_fourth_order() {
    // y is sin(t) from the start, and the delay reaches that at t = 0.3. It then gives sin(0.6·(t − 0.3)).
    let stretched = model("", "y' = cos(t)\nx' = delay(y, 0.4*t + 0.18, 3)");
    let exact = (1.0 - cos(0.6 * 4.7)) / 0.6;
    assert_order(&stretched, Method::Rk4, 5, exact, 4.0, 0.01);
}

#[test]
fn jumps_and_kinks_arrive_on_time() {
    // A step input, a reset by an event, and a time that jumps. x is the integral of each.
    for (equations, exact) in [
        ("x' = delay(if(t > 0.123, 2, 0), 0.456)", 2.0 * (2.0 - 0.579)),
        ("y' = 1\nwhen y > 0.77: y = 0\nx' = delay(y, 0.456)", 0.77 * 0.77 + 0.004 * 0.004 / 2.0),
        ("y' = 1\nx' = delay(y, if(t < 1.5031, 0.25, 1.25), 2)", {
            (1.2531 * 1.2531 + 0.75 * 0.75 - 0.2531 * 0.2531) / 2.0
        }),
    ] {
        for per_second in [4, 30, 100] {
            let found = value_at(&model("", equations), Method::Rk4, per_second, 2, "x");
            assert!((found - exact).abs() < 1e-11, "{equations}: {found} at 1/{per_second}");
        }
    }
}

#[test]
fn a_signal_that_saturates_or_flips_inside_a_step_stays_in_its_range() {
    // Each leaves 0 at t = 1.03, and arrives 0.33 later. x is the integral of the root of that.
    for (signal, exact) in [
        ("clamp(10*(y - 1.03), 0, 1)^2", 0.59),
        ("y > 1.03", 0.64),
        ("clamp(10*(y - 1.03), 0, 1)", 0.54 + 0.2 / 3.0),
    ] {
        let equations = format!("y' = 1\nlate = delay({signal}, 0.33)\nx' = sqrt(late)");
        let text =
            model_text("", &equations) + "[metrics]\nlow.min = \"late\"\nhigh.max = \"late\"";
        let model = Model::parse(&text).unwrap();
        for per_second in [4, 5, 10, 20, 37, 50, 200] {
            let end =
                after(&model, &settings(Method::Rk4, &format!("1/{per_second}")), 2 * per_second);
            assert_eq!(end.metrics(), [0.0, 1.0], "{signal} at 1/{per_second}");
            // Simpson's rule misses 4.3% of the area under a root.
            assert_near(end.get("x").unwrap(), exact, if exact == 0.64 { 1e-9 } else { 0.003 });
        }
    }
}

#[test]
fn fast_pwm_keeps_its_mean() {
    let pwm = model("", "x' = delay(mod(t, 0.01) < 0.003, 0.333)");
    // It is 1 before the start, and then has 366 periods and 0.007 of another.
    assert_near(value_at(&pwm, Method::Rk4, 10, 4, "x"), 0.333 + 367.0 * 0.003, 1e-10);
}

#[test]
fn a_delay_shorter_than_the_step_is_as_accurate_as_a_step_of_that_length() {
    for tau in [0.11, 0.125, 0.2999] {
        let lagging = model(&format!("tau = {tau}"), "x' = -delay(x, tau)\nx(0) = 1");
        let found = value_at(&lagging, Method::Rk4, 1, 3, "x");
        assert_near(found, lagging_decay(tau, 3.0), 0.01 * pow(tau, 4.0));
    }
}

#[test]
fn a_short_delay_of_a_stiff_signal_is_stable() {
    // x follows 1 + 0.9·x(t − τ), so it settles at 10 with a time constant of about 10τ.
    let stiff = model("k = 0.02", "1e-4*x' = 1 + 0.9*delay(x, k) - x");
    assert_near(value_at(&stiff, Method::Radau5, 4, 6, "x"), 10.0, 1e-9);
    let text = model_text("k = 0.63", "x'' = -x - delay(x', k/50)\nx(0) = 1\nwhen x < 0: x' = -x'");
    let bouncing = Model::parse(&(text + "[metrics]\nsize.rms = 'x'")).unwrap();
    assert_same_bits(&bouncing, &settings(Method::Rk4, "0.1"), 40, "k", 0.63);
}

#[test]
fn a_stiff_loop_forgets_the_jump_at_its_start() {
    for (tau, method, tolerance) in
        [(0.13, Method::Radau5, 1e-6), (1.03, Method::Radau5, 1e-6), (0.137, Method::Radau3, 1e-4)]
    {
        let equations = format!("x' = 1000*(cos(t) + 0.5*delay(x, {tau}) - x)\nx(0) = 1");
        // The steady motion is the real part of 1000·e^(it)/(i + 1000 − 500·e^(−iτ)).
        let real = 1000.0 - 500.0 * cos(tau);
        let imaginary = 1.0 + 500.0 * libm::sin(tau);
        let exact = 1000.0 * (real * cos(60.0) + imaginary * libm::sin(60.0))
            / (real * real + imaginary * imaginary);
        assert_near(value_at(&model("", &equations), method, 10, 60, "x"), exact, tolerance);
    }
}

#[test]
fn substeps_count_once_in_a_metric_and_are_refined_by_a_check() {
    let text = model_text("", "x' = 1\ny' = -delay(y, 0.3)\ny(0) = 1")
        + "[metrics]\nmiddle.mean = 'x'\narea.integral = 'x^2'";
    let model = Model::parse(&text).unwrap();
    let metrics = after(&model, &settings(Method::Rk4, "1"), 3).metrics();
    assert_near(metrics[0], 1.5, 1e-13);
    assert_near(metrics[1], 9.0, 1e-13);
    let coarse = model.check(&settings(Method::Euler, "3").steps(2)).unwrap();
    assert_ne!(coarse.verdict, Verdict::Trusted);
}

#[test]
fn only_a_delay_that_no_substep_resolves_gets_a_note() {
    let notes = |time: &str| {
        let lagging = model("", &format!("x' = -delay(x, {time})"));
        lagging.start(&settings(Method::Rk4, "0.1")).unwrap().notes().concat()
    };
    assert!(notes("0.001").contains("extrapolated"));
    assert_eq!([notes("0.002"), notes("0")], ["", ""]);
}

#[test]
fn a_short_delay_in_a_metric_leaves_the_motion_as_it_was() {
    let plain = model_text("", "x'' = -x\nx(0) = 1");
    let measured = format!("{plain}\n[metrics]\nlate = {{ max = 'delay(x, 0.01)' }}");
    let [plain, measured] = [plain, measured]
        .map(|text| value_at(&Model::parse(&text).unwrap(), Method::Rk4, 10, 3, "x"));
    assert_eq!(plain, measured);
}

#[test]
fn blocks_metrics_and_filters_can_delay() {
    let text = "system.equations = \"x' = 1\"
        blocks.lagged = { kind = 'equations', equations = \"e = 2*x\\nlagged = delay(e, 0.5) + delay([x, t], 0.25)[1]\" }
        blocks.seen = { kind = 'sensor', signal = 'delay(x, 0.33)' }
        metrics.area = { integral = 'delay(x, 1)' }
        [blocks.nav]
        kind = 'kalman'
        equations = \"p' = delay(x, 1)\"
        initial_deviation = 1
        measurements = []";
    let model = Model::parse(text).unwrap();
    assert!(model.signals().iter().all(|name| !name.contains("delay")));
    let end = after(&model, &settings(Method::Rk4, "0.1"), 30);
    assert_eq!(end.values().len(), model.signals().len());
    assert_near(end.get("lagged").unwrap(), 5.0 + 2.75, 1e-12);
    assert_near(end.get("seen").unwrap(), 2.67, 1e-12);
    assert_near(end.metrics()[0], 2.0, 1e-12);
    // A filter holds what it reads through each step, so it sums 0.1·(0 + 0.1 + … + 1.9).
    assert_near(end.get("nav.p").unwrap(), 1.9, 1e-12);

    let head = "run = { dt = 0.1, steps = 1 }\nsystem.equations = \"x' = 1\"\n";
    assert_refused(&format!("{head}metrics.a.max = '1 + delay(§y, 1)'"), &["unknown name `y`"]);
    assert_refused(&format!("{head}metrics.a.max = '1 + §delay(x, -1)'"), &["not negative"]);
    assert_refused(&format!("{head}metrics.a.max = 'delay(x, 1) + §z'"), &["unknown name `z`"]);
    assert_refused(
        &format!("{head}metrics.a.max = 'sum(§delay(x, i) for i in 1..2)'"),
        &["in a loop"],
    );
}

#[test]
fn particles_can_read_their_past_to_second_order() {
    // Until t = 1 the pull is −1, and then it is −(1 − (t − 1)²/2).
    let text = "particles = [{ name = 'bob', table = \"x y\\n1 0\" }]
        forces = [{ kind = 'field', acceleration = ['-delay(bob[0].x, 1)', 0, 0] }]";
    let lagging = Model::parse(text).unwrap();
    for per_second in [10, 23, 100, 203] {
        let error =
            value_at(&lagging, Method::Verlet, per_second, 2, "bob[0].x") - (1.0 / 24.0 - 1.0);
        assert!(error.abs() * pow(per_second as f64, 2.0) < 0.1, "{error} at 1/{per_second}");
    }
    let own = settings(Method::Verlet, "0.03");
    let mut resumed = lagging.start(&own).unwrap();
    resumed.restore(&after(&lagging, &own, 50).checkpoint()).unwrap();
    resumed.step(50).unwrap();
    assert_eq!(resumed.hash(), after(&lagging, &own, 100).hash());
    let each = text.replace("-delay(bob[0].x", "-§delay(x");
    assert_refused(&format!("run = {{ dt = 1, steps = 1 }}\n{each}"), &["each particle"]);
}

#[test]
fn a_controllers_output_can_be_late_by_part_of_a_step() {
    // u is the tick's number, so it adds 0.1·(1 + … + 8), and 9 for what is left of the last step.
    for (tau, exact) in [(0.03, 3.6 + 9.0 * 0.07), (0.0, 4.5), (0.1, 3.6), (0.25, 2.1 + 7.0 * 0.05)]
    {
        let text = format!(
            "system.equations = \"x' = delay(u, {tau})\"\n\
             blocks.u = {{ kind = \"equations\", equations = \"u = round(10*t)\" }}"
        );
        assert_near(value_at(&Model::parse(&text).unwrap(), Method::Rk4, 10, 1, "x"), exact, 1e-13);
    }
}

#[test]
fn a_block_sees_a_whole_number_of_samples_back() {
    let text = "system.equations = \"late = delay(u, 0.3)\"\n\
                blocks.u = { kind = \"equations\", equations = \"u = 5 + round(10*t)\" }\n\
                blocks.seen = { kind = \"sensor\", signal = \"late\" }";
    let rows = Model::parse(text).unwrap().run(&settings(Method::Rk4, "0.1").steps(40)).unwrap();
    let expected: Vec<f64> = (0..=40).map(|tick| f64::from(5 + (tick - 3).max(0))).collect();
    assert_eq!(rows.signal("seen").unwrap(), expected);
    assert!(rows.signal("delay(0).0").is_err());
}

#[test]
fn vectors_nested_delays_and_dead_time_in_a_linear_block() {
    let text = "system.equations = \"\"\"\n\
                v' = -delay(v, [0.37, 1])\nv(0) = [1, 1]\n\
                x' = -delay(delay(x, 0.25), 0.12)\nx(0) = 1\"\"\"\n\
                blocks.lag = { kind = \"linear\", transfer = \"1/(s + 1)\", input = \"delay(t > 1, 0.505)\" }";
    let model = Model::parse(text).unwrap();
    let end = after(&model, &settings(Method::Rk4, "0.02"), 200);
    assert_near(end.get("v[0]").unwrap(), lagging_decay(0.37, 4.0), 1e-8);
    assert_near(end.get("v[1]").unwrap(), lagging_decay(1.0, 4.0), 1e-8);
    assert_near(end.get("x").unwrap(), lagging_decay(0.37, 4.0), 1e-8);
    assert_near(end.get("lag").unwrap(), 1.0 - exp(1.505 - 4.0), 1e-8);
}

#[test]
fn delays_have_the_same_bits_everywhere_and_through_a_checkpoint() {
    let text =
        model_text("k = 0.63", "x'' = -x - 0.2*delay(x', k)\nx(0) = 1\nwhen x < -0.5: x' = -x'")
            + "[metrics]\nsize = { rms = \"x\" }";
    let model = Model::parse(&text).unwrap();
    let settings = settings(Method::Rk4, "0.05");
    assert_same_bits(&model, &settings, 300, "k", 0.63);

    let mut resumed = model.start(&settings).unwrap();
    resumed.restore(&after(&model, &settings, 111).checkpoint()).unwrap();
    resumed.step(189).unwrap();
    assert_eq!(resumed.hash(), after(&model, &settings, 300).hash());
}

#[test]
fn a_time_can_change_in_a_run_up_to_its_longest() {
    let mut ramp = after(&model("k = 1", "y = delay(t, k, 2)"), &settings(Method::Rk4, "0.1"), 30);
    ramp.set_parameter("k", 1.75).unwrap();
    assert_near(ramp.get("y").unwrap(), 1.25, 1e-13);
    assert!(ramp.set_parameter("k", 2.5).is_err());
    let mut fixed = after(&model("k = 1", "y = delay(t, k)"), &settings(Method::Rk4, "0.1"), 30);
    assert!(fixed.set_parameter("k", 2.0).unwrap_err().message().contains("length of a delay"));
}

#[test]
fn a_check_refines_the_past_too() {
    let lagging = model("", "x' = -1.5*delay(x, 0.93)\nx(0) = 1");
    let verdict = |settings: Settings| lagging.check(&settings).unwrap().verdict;
    assert_eq!(verdict(settings(Method::Rk4, "0.1").steps(200)), Verdict::Trusted);
    assert_ne!(verdict(settings(Method::Euler, "0.1").steps(200)), Verdict::Trusted);
}

#[test]
fn faults_name_their_place() {
    for (equations, words) in [
        ("x' = -§delay(x, 1 + sin(t))", &["can vary", "longest"][..]),
        ("x' = -§delay(x, -1)", &["not negative"]),
        ("x' = -§delay(x, 3, 2)", &["more than its longest"]),
        ("x' = -§delay(x, 1e12)", &["too many steps"]),
        ("x' = -§delay(x)", &["`delay(signal, time)`"]),
        ("x' = 1\ny = §(delay(x, 1))'", &["delay the derivative"]),
        ("x[i]' = §delay(x[i], 1) for i in 1..5000", &["more than 1000"]),
    ] {
        assert_refused(
            &format!("run = {{ dt = 0.1, steps = 1 }}\n{}", model_text("", equations)),
            words,
        );
    }
    let mut runaway = after(&model("", "x' = delay(x, t, 1)"), &settings(Method::Rk4, "0.1"), 10);
    let error = runaway.step(5).unwrap_err();
    assert_eq!(error.message(), "the time of this delay is 1.1 at t = 1.1");
    assert_eq!(error.position(), Some((5, 6)));
}

/// By the method of steps, x(t) is the sum of (−1)ᵏ·(t − (k − 1)·τ)ᵏ/k! over the terms that have begun.
#[test]
fn a_check_finds_no_pulse_in_the_substeps_of_a_short_delay() {
    let model = model("", "x' = -delay(x, 0.03)\nx(0) = 1");
    let term = |k: i32| {
        let k = f64::from(k);
        pow(0.03 * (k - 1.0) - 0.5, k) / libm::tgamma(k + 1.0)
    };
    let settings = settings(Method::Rk8, "0.125").steps(4);
    assert_near(after(&model, &settings, 4).get("x").unwrap(), (0..18).map(term).sum(), 1e-9);
    assert!(model.check(&settings).unwrap().error.unwrap() < 1e-8);
}
