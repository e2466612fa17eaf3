//! Metrics, between ticks, at every tick and at a log's stamps.

use evenstep::{Method, Model, Settings, Trajectory};

use crate::{assert_all_near, assert_near, model_text, run, settings, time, with_files};

fn values(rows: &Trajectory) -> Vec<f64> {
    rows.summary().metrics.iter().map(|metric| metric.1).collect()
}

#[test]
fn each_kind_follows_the_whole_motion_whatever_is_recorded() {
    let rows = run(r#"
        run = { dt = 0.5, duration = 2, every = 100 }
        system.equations = "x' = -1\nx(0) = 1.5"
        [metrics]
        a = { max = "x" }
        b = { min = "x" }
        c = { mean = "x" }
        d = { rms = "x" }
        e = { integral = "x" }
        f = { settling_time = "max(x, 0)", within = 0.6 }
        g = { max = "x", from = 1 }
        h = { integral = "x", from = 1.5 }
    "#);
    assert_all_near(
        &values(&rows),
        &[1.5, -0.5, 0.5, (3.5f64 / 6.0).sqrt(), 1.0, 0.9, 0.5, -0.125],
        1e-15,
    );
}

#[test]
fn a_metric_with_no_answer_is_nan() {
    let rows = run(
        "run = { dt = 1, steps = 3 }\n[metrics]\na = { settling_time = 't' }\nb = { max = 'sqrt(t - 1)' }\nc = { mean = 1, from = 9 }",
    );
    assert!(values(&rows).len() == 3 && values(&rows).iter().all(|value| value.is_nan()));
    assert!(matches!(&rows.summary().warnings[..], [note] if note.contains("`b` met a value")));
}

#[test]
fn a_long_sum_loses_no_digits_and_a_metric_changes_no_bit() {
    let plant = "run = { dt = 0.001, steps = 2e6, every = 1e6 }\n\
                 system.equations = \"x'' = -sin(x)\\nx(0) = 3\"\n";
    let scored = run(&format!("{plant}metrics.tenth = {{ mean = 0.1 }}"));
    assert_near(values(&scored)[0], 0.1, 1e-16);
    assert_eq!(scored.summary().hash, run(plant).summary().hash);
}

#[test]
fn a_model_is_scored_at_a_logs_own_stamps() {
    // x = 2t. The samples miss it by 1, −1 and 3, however late they arrive; two are outside the run.
    let text = r#"
        run = { dt = 1, duration = 4 }
        system.equations = "x' = 2\nmiss = log.x - x"
        inputs.log = { file = "a", delay = 10 }
        [metrics]
        fit = { rms = "log.x - x", at = "log" }
        defined = { max = "miss", at = "log" }
        area = { integral = "t", at = "log" }
    "#;
    let (model, _folder) = with_files(
        text,
        &[("a", "t,x,y\n-1,50,0\n0.25,1.5,0\n0.75,0.5,0\n2,,0\n4,11,0\n4.5,50,0\n")],
    );
    let model: Model = model.unwrap();
    assert_all_near(
        &values(&model.run(&Settings::new()).unwrap()),
        &[(11.0f64 / 3.0).sqrt(), 3.0, (16.0 - 0.0625) / 2.0],
        1e-14,
    );
}

#[test]
fn means_and_integrals_have_the_methods_order_across_events() {
    // x = |cos t|, since the wall reverses it. Its integral to t = 3 is 2 − sin 3.
    let text = r#"
        system.equations = "x'' = -x\nx(0) = 1\nwhen x < 0: x' = -x'"
        [metrics]
        area = { integral = "x" }
        late = { mean = "x", from = 1.13 }
        power = { rms = "x" }
    "#;
    let model = Model::parse(text).unwrap();
    let area = 2.0 - libm::sin(3.0);
    let exact = [area, (area - libm::sin(1.13)) / 1.87, libm::sqrt(0.5 + libm::sin(6.0) / 12.0)];
    for method in crate::methods() {
        // The sum of the errors at several steps, since one may be small by luck.
        let error = |rates: [u64; 3]| -> f64 {
            let of_rate = |rate: u64| {
                let settings = settings(method, &format!("1/{rate}")).steps(3 * rate);
                let found = values(&model.run(&settings).unwrap());
                found.iter().zip(exact).map(|(found, exact)| (found - exact).abs()).sum::<f64>()
            };
            rates.map(of_rate).iter().sum()
        };
        let rates = if method.order() > 5 { [1, 2, 3] } else { [10, 11, 12] };
        let fine = error(rates.map(|rate| 2 * rate));
        let order = libm::log2(error(rates) / fine);
        // The highest orders meet rounding before their steps are short enough to show a power exactly.
        let slack = if method.order() > 5 { 1.0 } else { 0.4 };
        assert!(order > f64::from(method.order()) - slack, "{method}: {order}");
    }
}

#[test]
fn a_converters_metrics_do_not_depend_on_how_its_pwm_is_typed_or_stepped() {
    // A lossless buck converter: the mean output is 12·D, and the power in is the power out.
    let duty = 0.437;
    let vout = 12.0 * duty;
    let ripple = (12.0 - vout) * duty * 1e-5 / 47e-6;
    for switching in [
        "on = mod(t, T) < D*T",
        "on(0) = 1\nwhen t >= (n + D)*T: on = 0\nwhen t >= (n + 1)*T: on = 1, n = n + 1",
        "when mod(t, T) > D*T: on = 0\nwhen mod(t, T) < D*T: on = 1",
    ] {
        let equations = format!("47e-6*i' = 12*on - v\n47e-6*v' = i - v/2\n{switching}");
        let text = model_text("D = 0.437\nT = 1e-5", &equations)
            + "[metrics]\nvout = { mean = 'v', from = '8 ms' }\npeak = { max = 'i', from = '8 ms' }
            iin = { mean = 'on*i', from = '8 ms' }";
        for dt in ["1 us", "10 us", "25 us"] {
            let settings = Settings::new().dt(time(dt)).duration(time("10 ms"));
            let found = values(&Model::parse(&text).unwrap().run(&settings).unwrap());
            assert_near(found[0], vout, 1e-5);
            assert_near(found[1], vout / 2.0 + ripple / 2.0, 1e-3);
            assert_near(found[2], vout * vout / 2.0 / 12.0, 1e-4);
        }
    }
}

#[test]
fn extremes_are_found_at_impacts_and_inside_steps() {
    let rows = run(r#"
        run = { dt = 0.1, duration = 1 }
        system.equations = "h'' = -9.81\nh(0) = 1\nwhen h < 0: h' = -0.5*h'"
        [metrics]
        impact = { min = "h'" }
        rebound = { max = "h", from = 0.5 }
        floor = { min = "sqrt(h)" }
    "#);
    assert_all_near(&values(&rows), &[-libm::sqrt(2.0 * 9.81), 0.25, 0.0], 1e-7);

    // A peak is never more than the expression can be, and a stiff decay never undershoots.
    for method in ["rk4", "gauss4", "radau5"] {
        let rows = run(&format!(
            r#"
            run = {{ dt = 0.2, duration = 3, method = "{method}" }}
            system.equations = "x'' = -x\nx'(0) = 1"
            metrics = {{ peak = {{ max = "x" }}, clipped = {{ max = "min(x, 0.7)" }} }}
            "#
        ));
        assert_near(values(&rows)[0], 1.0, 2e-5);
        assert_eq!(values(&rows)[1], 0.7);
    }
    let decay = run(r#"
        run = { dt = 1, duration = 3, method = "backward-euler" }
        system.equations = "x' = -1e6*x\nx(0) = 1"
        metrics.least = { min = "x" }
    "#);
    assert!(values(&decay)[0] > 0.0);
}

#[test]
fn a_metric_of_several_independent_parts_follows_them_all_and_changes_no_bit() {
    let plant = r#"
        run = { dt = 0.25, duration = 1, method = "rk4" }
        system.equations = "a' = 1\nb' = 1\nc' = 1\nwhen a > 0.3: a = 0\nwhen b > 0.35: b = 0"
    "#;
    let scored = run(&format!(
        "{plant}metrics = {{ area = {{ integral = 'a + b + c*(t > 0.6)' }}, most = {{ max = 'a + b' }} }}"
    ));
    let area = (3.0 * 0.09 + 0.01) / 2.0 + (2.0 * 0.1225 + 0.09) / 2.0 + (1.0 - 0.36) / 2.0;
    assert_all_near(&values(&scored), &[area, 0.6], 1e-14);
    assert_eq!(scored.summary().hash, run(plant).summary().hash);
}

#[test]
fn a_sensor_is_compared_with_the_plant_at_the_ticks() {
    let rows = run(r#"
        run = { dt = 0.5, duration = 2 }
        system.equations = "x' = 1"
        blocks.y = { kind = "sensor", signal = "x" }
        metrics = { miss = { rms = "y - x" }, level = { mean = "y^2" } }
    "#);
    assert_eq!(values(&rows), [0.0, 1.5]);
}

#[test]
fn a_swing_that_ends_inside_its_band_has_not_settled() {
    let settled = |equations: &str, signal: &str, method: Method, duration: f64| {
        let text = format!(
            "system.equations = \"{equations}\"\nblocks.y = {{ kind = 'sensor', signal = 'x' }}
            metrics.settled = {{ settling_time = '{signal}' }}"
        );
        let settings = settings(method, "0.01").steps((100.0 * duration).round() as u64);
        values(&Model::parse(&text).unwrap().run(&settings).unwrap())[0]
    };
    for signal in ["x - 1", "y - 1"] {
        // 1 − cos t passes through 1 at π/2, and again at 7π/2.
        for duration in [1.56, 1.58, 11.0] {
            assert!(
                settled("x'' = 1 - x", signal, Method::Rk4, duration).is_nan(),
                "{signal} at {duration}"
            );
        }
        // 1 − exp(−t) is within 0.02 from ln 50 on.
        for method in [Method::Rk4, Method::BackwardEuler] {
            assert_near(settled("x' = 1 - x", signal, method, 4.5), libm::log(50.0), 0.03);
        }
    }
    assert_near(settled("x' = 1 - x", "x - 1", Method::Rk4, 9.0), libm::log(50.0), 1e-7);

    // A wait before a disturbance is no swing. The response 10·(g(t − 4) − g(t − 4.5)), with
    // g(s) = 1 − (1 + s)·exp(−s), last falls through 0.02 at the time that is found.
    let disturbed = "x'' = -2*x' - x + if(t > 4 and t < 4.5, 10, 0)";
    let tail = |s: f64| 10.0 * (1.0 + s) * libm::exp(-s);
    let time = settled(disturbed, "x", Method::Rk4, 19.0);
    assert_near(tail(time - 4.5) - tail(time - 4.0), 0.02, 1e-7);

    // It also comes back to 0, and turns there.
    for duration in [6.1, 6.3, 6.47, 12.5] {
        assert!(settled("x'' = 1 - x", "x", Method::Rk4, duration).is_nan(), "{duration}");
    }
}

#[test]
fn a_transient_that_the_step_passes_over_is_not_counted_for_the_whole_step() {
    // A capacitor charges in a hundred-thousandth of a step, and takes C·V.
    let inrush = Model::parse(
        "system.equations = \"i = (5 - v)/0.1\\n1e-5*v' = i\"\nmetrics.charge = { integral = 'i' }",
    )
    .unwrap();
    for method in [Method::BackwardEuler, Method::Radau3, Method::Radau5] {
        let settings = settings(method, "0.1").steps(30);
        let error = (values(&inrush.run(&settings).unwrap())[0] / 5e-5 - 1.0).abs();
        assert!(
            error < if method == Method::BackwardEuler { 1e-6 } else { 20.0 },
            "{method}: {error}"
        );
        let found = evenstep::Check::new(&inrush, &settings).without_advice().finish().unwrap();
        assert!(found.verdict != evenstep::Verdict::Trusted || error < 1e-3, "{error}: {found}");
    }
}
