//! Steady states, and the runs that start from them.

use evenstep::{Model, Settings, SteadyState, Trim};

use crate::{
    after, assert_all_near, assert_near, assert_refused, assert_same_bits, example, model_text,
};

fn parse(parameters: &str, equations: &str, more: &str) -> Model {
    let text =
        format!("run = {{ dt = 0.01, duration = 5 }}\n{}{more}", model_text(parameters, equations));
    Model::parse(&text).unwrap()
}

fn trim(model: &Model, trim: Trim) -> evenstep::Result<SteadyState> {
    model.trim(&trim, &Settings::new())
}

fn tank() -> Model {
    parse(
        "inflow = { value = 1, min = 0, max = 5 }\nk = 0.5\nlevel = 2",
        "2*h' = inflow - k*sqrt(h)",
        "",
    )
}

/// Every signal of a run must stay where it starts.
#[track_caller]
fn assert_stays(model: &Model) {
    let first = after(model, &Settings::new(), 0).values();
    for steps in [1, 7, 500] {
        assert_all_near(&after(model, &Settings::new(), steps).values(), &first, 1e-9);
    }
}

#[test]
fn a_tank_settles_where_its_flows_match_even_from_empty() {
    assert_near(trim(&tank(), Trim::new()).unwrap().get("h").unwrap(), 4.0, 1e-14);
    let held = trim(&tank(), Trim::new().hold("h", 2.0).free("inflow")).unwrap();
    assert_near(held.get("inflow").unwrap(), 0.5_f64.sqrt(), 1e-15);
    assert_eq!(held.get("h").unwrap(), 2.0);
}

#[test]
fn a_definition_is_held_by_an_input_through_a_parameter_that_follows_a_free_one() {
    let model = parse("a = 1\nb = '2*a'", "x' = u - b*x\ny' = x^2 - y\nsum = x + y", "[inputs.u]");
    let both = Trim::new().hold("sum", 6.0).hold("x", 2.0);
    assert_near(trim(&model, both.clone().free("u")).unwrap().get("u").unwrap(), 4.0, 1e-14);
    assert_stays(&model.trimmed(&both.free("u")).unwrap());
    let model = parse("a = 1\nb = '2*a'", "x' = 3 - b*x", "");
    let found = trim(&model, Trim::new().hold("x", 0.5).free("a")).unwrap();
    assert_near(found.get("a").unwrap(), 3.0, 1e-14);
}

#[test]
fn units_do_not_matter() {
    for size in [1e-12, 1e-3, 1e9] {
        let equations = format!(
            "x' = 1e6*(3 - x/{size:e} - y)\ny' = 1e-7*((x/{size:e})^2 - 4*y)\nx(0) = {size:e}"
        );
        let found = trim(&parse("", &equations, ""), Trim::new()).unwrap();
        assert_near(found.get("x").unwrap() / size, 2.0, 1e-13);
    }
}

#[test]
fn no_solution_and_many_are_refused() {
    let of = |equations| trim(&parse("", equations, ""), Trim::new());
    for equations in ["x' = 1", "x' = 1 + x^2", "x' = exp(-x)", "x'' = -9.81", "x' = 2 + sin(x)"] {
        assert_refused(of(equations), "no steady state");
    }
    assert_refused(of("x'' = -x'"), "nothing settles `x`");
    assert_refused(of("a' = b - a\nb' = a - b\na(0) = 1"), "nothing settles `a` and `b`");
    assert_refused(of("x' = 1 - x^2"), "several steady states");
    assert_refused(of("x' = x(0) - x"), "nothing settles `x`");
    assert_refused(of("x' = 3 - x\nwhen x > 1: x = 0"), "beyond this event");
    assert_refused(trim(&tank(), Trim::new().hold("h", 2.0)), "holds 1 value and frees 0");
    assert_refused(trim(&tank(), Trim::new().free("inflow")), "many steady states");
    assert_refused(trim(&tank(), Trim::new().hold("h", 400.0).free("inflow")), "at most 5");
    assert_refused(trim(&tank(), Trim::new().free("inflo")), "did you mean `inflow`");
    assert_refused(trim(&tank(), Trim::new().free("h")), "the model computes `h`");

    // A singular Jacobian is not enough to make a family.
    for equations in ["x' = -x^3", "x' = -x*abs(x)\nx(0) = 1"] {
        assert_near(of(equations).unwrap().get("x").unwrap(), 0.0, 1e-12);
    }
    let hanging = of("x'' = -sin(x)\nx(0) = 1.5").unwrap();
    assert_eq!(hanging.get("x").unwrap(), 0.0);
    assert!(hanging.notes[0].contains("another steady state"));
}

#[test]
fn a_position_that_nothing_reads_keeps_moving() {
    let car = parse("force = 0", "1000*x'' = force - 0.4*x'^2", "");
    let cruising = trim(&car, Trim::new().hold("x'", 30.0).free("force")).unwrap();
    assert_near(cruising.get("force").unwrap(), 360.0, 1e-12);
    assert_eq!(cruising.moving, [("x".to_owned(), 30.0)]);
    let wheel = trim(&parse("", "w' = 1 - w\nx' = w/4", ""), Trim::new()).unwrap();
    assert_eq!(wheel.moving, [("x".to_owned(), 0.25)]);
}

#[test]
fn a_thermostat_is_steady_only_if_its_heater_is_too_weak_to_switch_off() {
    let of = |power: f64, on: u8| {
        let equations = format!(
            "T' = 10 - T + {power}*on\nT(0) = 15\non(0) = {on}\nwhen T < 19: on = 1\nwhen T > 21: on = 0"
        );
        trim(&parse("", &equations, ""), Trim::new())
    };
    assert_refused(of(20.0, 0), "beyond this event");
    assert_refused(of(20.0, 1), "beyond this event");
    assert_near(of(8.0, 1).unwrap().get("T").unwrap(), 18.0, 1e-13);
}

#[test]
fn an_attitude_keeps_its_length() {
    let model = Model::parse(&example("quadrotor")).unwrap();
    let hover = trim(&model, Trim::new()).unwrap();
    let attitude = [0, 1, 2, 3].map(|element| hover.get(&format!("q[{element}]")).unwrap());
    assert_all_near(&attitude, &[1.0, 0.0, 0.0, 0.0], 1e-9);
    assert!(hover.notes.iter().any(|note| note.contains("change with `t`")));
}

const LOOP: &str = r#"
    [blocks.y]
    kind = "sensor"
    signal = "delay(x, 0.035)"
    rate = "50 Hz"
    delay = "30 ms"
    bias = 0.1
    [blocks.smooth]
    kind = "linear"
    input = "y"
    transfer = "400/(s^2 + 30*s + 400)"
    rate = "50 Hz"
    [blocks.c]
    kind = "pid"
    rate = "25 Hz"
    setpoint = "goal"
    measurement = "smooth"
    kp = 2
    ki = "ki"
    kd = 0.05
    limits = [0, 10]
    [blocks.u]
    kind = "equations"
    equations = "u = clamp(0.5*previous(u) + 0.5*c, 0, most)"
"#;

fn controlled() -> Model {
    parse("goal = 2.1\nki = 1\nmost = 9", "x' = delay(u, 0.015) - x^2", LOOP)
}

#[test]
fn controllers_already_hold_the_point_that_a_run_starts_from() {
    let found = trim(&controlled(), Trim::new()).unwrap();
    assert_all_near(&["x", "u"].map(|name| found.get(name).unwrap()), &[2.0, 4.0], 1e-12);
    assert_stays(&controlled().trimmed(&Trim::new()).unwrap());

    // With no integral action there is an offset: x² = 2·(2 − x).
    let proportional = controlled().trim(&Trim::new(), &Settings::new().set("ki", 0.0)).unwrap();
    assert_near(proportional.get("x").unwrap(), 5.0_f64.sqrt() - 1.0, 1e-12);
    let with = |goal, most| {
        controlled().trim(&Trim::new(), &Settings::new().set("goal", goal).set("most", most))
    };
    assert_refused(with(4.1, 99.0), "needs `c` = 16, outside its limits of 0 and 10");
    assert_refused(with(2.1, 3.0), "`clamp`, `min` or `max`");
}

#[test]
fn a_filter_starts_from_the_steady_estimate() {
    let blocks = r#"
        [blocks.y]
        kind = "sensor"
        signal = "x"
        rate = "20 Hz"
        delay = "70 ms"
        [blocks.f]
        kind = "kalman"
        equations = "p' = u - p + load\nload' = 0"
        process_noise = 1
        measurements = [{ source = "y", predicted = "p", noise = 0.1 }]
        [blocks.u]
        kind = "equations"
        equations = "u = 3 - f.load + 2*(3 - f.p)"
    "#;
    let model = parse("", "x' = u - x + 0.7", blocks).trimmed(&Trim::new()).unwrap();
    for steps in [0, 300] {
        let run = after(&model, &Settings::new(), steps);
        assert_all_near(
            &["x", "f.load", "u"].map(|name| run.get(name).unwrap()),
            &[3.0, 0.7, 2.3],
            1e-12,
        );
    }
}

#[test]
fn each_member_is_trimmed_as_its_own_run_is_and_a_changed_parameter_is_not() {
    let model = parse(
        "inflow = 1\nlevel = 2",
        "h' = inflow*if(t < 1, 1, 1.1) - sqrt(h)\nflow = inflow",
        "[trim]\nhold.h = '1 + level'\nfree = ['inflow']",
    );
    assert_same_bits(&model, &Settings::new(), 200, "level", 2.0);
    assert_refused(
        model.start_batch(&Settings::new(), &[("inflow", &[1.0, 2.0])]),
        "solves for `inflow`",
    );

    let mut run = after(&model, &Settings::new().set("level", 8.0), 10);
    run.set_parameter("level", 15.0).unwrap();
    assert_eq!(run.get("flow").unwrap(), 3.0);
    run.set_parameter("inflow", 0.5).unwrap();
    run.set_parameter("level", 3.0).unwrap();
    assert_eq!(run.get("flow").unwrap(), 0.5);

    let saved = after(&model, &Settings::new(), 150).checkpoint();
    let mut resumed = after(&model, &Settings::new(), 0);
    resumed.restore(&saved).unwrap();
    resumed.step(50).unwrap();
    assert_eq!(resumed.hash(), after(&model, &Settings::new(), 200).hash());
}

#[test]
fn a_state_is_set_and_its_rates_are_read() {
    let model = parse("", "x'' = -4*sin(x) - x'\nwhen x > 2: x' = -x'", "");
    let mut run = after(&model, &Settings::new(), 0);
    run.set_state("x", 0.5).unwrap();
    run.set_state("x'", 3.0).unwrap();
    assert_all_near(&run.rates().unwrap(), &[3.0, -4.0 * libm::sin(0.5) - 3.0], 1e-15);
    run.step(300).unwrap();
    let started =
        parse("", "x'' = -4*sin(x) - x'\nx(0) = 0.5\nx'(0) = 3\nwhen x > 2: x' = -x'", "");
    assert_eq!(run.hash(), after(&started, &Settings::new(), 300).hash());
    assert_refused(run.set_state("y", 1.0), "unknown state");

    let ball = parse("", "h'' = -10\nh(0) = 1\nwhen h < 0: h' = -0.5*h'", "");
    assert_eq!(after(&ball, &Settings::new(), 500).rates().unwrap(), [0.0, 0.0]);
}
