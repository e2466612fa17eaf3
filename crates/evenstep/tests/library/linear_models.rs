//! The matrices of `linearise`, against calculus done by hand and against differences of the rates.

use evenstep::{Linearisation, Linearise, Model, Settings, Trim};
use evenstep_core::internal::Random;

use crate::{after, assert_all_near, assert_near, assert_refused, example, model_text, time};

fn parse(parameters: &str, equations: &str, more: &str) -> Model {
    Model::parse(&format!("run.dt = 0.01\n{}{more}", model_text(parameters, equations))).unwrap()
}

fn linearise(model: &Model, inputs: &[&str], outputs: &[&str]) -> evenstep::Result<Linearisation> {
    model.linearise(inputs, outputs, &Settings::new())
}

#[test]
fn cutting_the_controller_out_of_the_cart_pole_leaves_its_plant() {
    let model = Model::parse(&example("cart-pole")).unwrap();
    let linear =
        model.linearise(&["force"], &["x", "θ"], &Settings::new().set("tilt", 0.0)).unwrap();
    assert_eq!(linear.states, ["x", "x'", "θ", "θ'"]);
    assert_eq!(linear.dt, None);
    // With M = 1, m = 0.2 and l = 0.5: x″ = F/M − m·g·θ/M, and θ″ = ((M + m)·g·θ − F)/(M·l).
    let expected = [
        [0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, -1.962, 0.0],
        [0.0, 0.0, 0.0, 1.0],
        [0.0, 0.0, 23.544, 0.0],
    ];
    assert_all_near(&linear.a.concat(), &expected.concat(), 1e-14);
    assert_all_near(&linear.b.concat(), &[0.0, 1.0, 0.0, -2.0], 1e-15);
    assert_eq!(linear.c, [[1.0, 0.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]);
    assert_near(linear.poles[0][0], 23.544_f64.sqrt(), 1e-13);
}

#[test]
fn every_function_has_the_slope_of_its_differences() {
    let terms = [
        "sin(x*y)",
        "-cos(x - p)",
        "tan(x/3)",
        "asin(x/4)",
        "acos(y/4)",
        "atan(x*p)",
        "sinh(x)",
        "cosh(y)",
        "tanh(x + y)",
        "exp(-x*q)",
        "log(y)",
        "log10(y*q)",
        "cbrt(x)",
        "sqrt(y)",
        "y^1.5",
        "y^p",
        "p^x",
        "hypot(x, y)",
        "atan2(x, y)",
        "mod(x, y)",
        "abs(x - p)",
        "min(x, y)",
        "max(x*x, p)",
        "wrap(5*x)",
        "if(x > y, x*y, x/y)",
        "curve(x)",
        "root",
        "1/(1 + exp(x))",
        "sign(x)*y",
        "floor(3*x)*p",
    ];
    let table = "[tables.curve]\naxes = [[-3, -1, 0.2, 3]]\nvalues = [0, 1, 4, 5]\ninterpolation = 'monotone-cubic'";
    let mut random = Random::new(20, 0, 0);
    for _ in 0..40 {
        let mut term = || terms[(random.uniform() * terms.len() as f64) as usize];
        let equations = format!(
            "solve root: root + exp(root*p) = x*y\nx' = ({})*({}) - {}\ny' = {} + ({})/(9 + x)\nx(0) = a\ny(0) = b",
            term(),
            term(),
            term(),
            term(),
            term(),
        );
        let point =
            [4.0 * random.uniform() - 2.0, 0.5 + 2.0 * random.uniform(), 0.5 + random.uniform()];
        let model = parse("a = 0\nb = 1\np = 1\nq = 'sqrt(p) + 1'", &equations, table);
        let at = |[a, b, p]: [f64; 3]| Settings::new().set("a", a).set("b", b).set("p", p);
        let linear = model.linearise(&["p"], &[], &at(point)).unwrap();
        for variable in 0..3 {
            let rates = |change: f64| {
                let mut moved = point;
                moved[variable] += change;
                after(&model, &at(moved), 0).rates().unwrap()
            };
            for (row, (above, below)) in rates(1e-6).iter().zip(rates(-1e-6)).enumerate() {
                let exact = [linear.a[row].clone(), linear.b[row].clone()].concat()[variable];
                let difference = (above - below) / 2e-6;
                assert!(
                    (exact - difference).abs() < 1e-7 * (1.0 + exact.abs()),
                    "{equations} at {point:?}"
                );
            }
        }
    }
}

#[test]
fn a_definition_is_cut_out_for_the_plant_and_for_blocks() {
    let model = parse("", "u = -3*x\nx' = x + 2*u\ny = x + 5*u\nx(0) = 1", "");
    let linear = linearise(&model, &["u"], &["y"]).unwrap();
    assert_eq!([linear.a, linear.b, linear.c, linear.d].concat().concat(), [1.0, 2.0, 1.0, 5.0]);
    assert_eq!(linearise(&model, &[], &[]).unwrap().a, [[-5.0]]);

    let model = parse("", "v = 2*x\nx' = u", "[blocks.u]\nkind = 'pid'\nmeasurement = 'v'\nkp = 3");
    let linear = linearise(&model, &["v"], &[]).unwrap();
    assert_all_near(&[linear.a[0][0], linear.b[0][0]], &[1.0, -0.03], 1e-16);
}

#[test]
fn a_jump_a_corner_or_a_limit_is_refused_but_a_smooth_join_is_not() {
    let of = |equations| linearise(&parse("u = 1", equations, ""), &["u"], &[]);
    assert_refused(of("x' = u - sign(x)"), "the rate of `x` jumps");
    assert_refused(of("x' = if(u > 1, 2, 0)"), "jumps");
    assert_refused(of("x' = mod(x, 2)"), "jumps");
    assert_refused(of("x' = -abs(x)"), "corner");
    assert_refused(of("x' = clamp(u, -1, 1)"), "corner");
    assert_refused(of("x' = -sqrt(x)"), "no finite slope");
    assert_refused(of("x'' = -1\nwhen x < 0: x' = -x'"), "threshold");
    assert_eq!(of("x' = -x*abs(x)").unwrap().a, [[0.0]]);
    assert_eq!(of("v(0) = [0, 0]\nv' = -v - norm(v)*v").unwrap().a, [[-1.0, 0.0], [0.0, -1.0]]);
    assert!(of("x' = clamp(u, -0.5, 0.5)").unwrap().notes[0].contains("at its limit"));

    let pid = parse(
        "",
        "x' = u",
        "[blocks.u]\nkind = 'pid'\nsetpoint = 9\nmeasurement = 'x'\nkp = 1\nlimits = [-2, 2]",
    );
    assert_refused(linearise(&pid, &[], &[]), "`u` is at its limit of 2");
    assert!(linearise(&pid, &["u"], &[]).is_ok());
    let later = Linearise::new(&pid, &Settings::new()).at(time("4")).finish().unwrap();
    assert_near(later.a[0][0], 0.99, 1e-15);
    assert_eq!(later.unsteady_state.as_deref(), Some("x"));
    assert_eq!(
        linearise(&pid.trimmed(&Trim::new()).unwrap(), &[], &[]).unwrap().unsteady_state,
        None
    );
    let own = parse(
        "",
        "x' = u\nx(0) = 9",
        "[blocks.u]\nkind = 'equations'\nequations = 'u = clamp(-x, -2, 2)'",
    );
    assert_refused(linearise(&own, &[], &[]), "the block `u` is at the limit");

    let ball = parse("", "h'' = -10\nh(0) = 1\nwhen h < 0: h' = -0.5*h'", "");
    assert_refused(Linearise::new(&ball, &Settings::new()).at(time("5")).finish(), "rests");
}

#[test]
fn a_continuous_delay_has_its_own_frequency_response_and_its_own_roots() {
    let model = parse("u = 0", "x' = -x + delay(u, 2)", "");
    let linear = linearise(&model, &["u"], &["x"]).unwrap();
    for (frequency, tolerance) in [(0.1, 1e-13), (2.0, 1e-12), (5.0, 1e-6)] {
        // e^(−2·i·ω)/(1 + i·ω)
        let phase = -2.0 * frequency - libm::atan(frequency);
        let expected =
            [libm::cos(phase), libm::sin(phase)].map(|part| part / libm::hypot(1.0, frequency));
        assert_all_near(&linear.frequency_response(frequency)[0][0], &expected, tolerance);
    }
    // y′ = −y(t − π/2) has the roots ±i.
    let edge = linearise(&parse("", "y' = -delay(y, pi/2)", ""), &[], &[]).unwrap();
    assert_all_near(&edge.poles[0], &[0.0, 1.0], 1e-11);
}

#[test]
fn noise_rounding_and_counters_have_no_part_in_it() {
    let text = r#"
        blocks.y = { kind = "sensor", signal = "x", rate = "10 Hz", noise = 1, resolution = 0.5, dropout = 0.5 }
        blocks.u = { kind = "equations", rate = "10 Hz", equations = "n = previous(n) + 1\nu = -2*y" }
        run.dt = 0.01
        system.equations = "x' = u - x + noise()"
    "#;
    let noisy = Model::parse(text).unwrap();
    let linear = linearise(&noisy, &[], &[]).unwrap();
    assert_eq!((linear.states, linear.dt), (vec!["x".to_owned()], Some(0.1)));
    assert_near(linear.a[0][0], 3.0 * libm::exp(-0.1) - 2.0, 1e-15);
}

#[test]
fn a_parameter_that_was_set_or_trimmed_no_longer_follows_its_formula() {
    let model = parse("a = 1\nb = '2*a'", "x' = a - b*x\nx(0) = 0.2", "");
    let set = Settings::new().set("b", 5.0);
    let trimmed = model.trimmed(&Trim::new().hold("x", 0.2).free("b")).unwrap();
    for linear in [model.linearise(&["a"], &[], &set), linearise(&trimmed, &["a"], &[])] {
        let linear = linear.unwrap();
        assert_all_near(&[linear.a[0][0], linear.b[0][0]], &[-5.0, 1.0], 1e-14);
    }
    let freed = model.trim(&Trim::new().hold("x", 1.0).free("a"), &set).unwrap();
    assert_near(freed.get("a").unwrap(), 5.0, 1e-14);
}
