//! Events: when they fire, and what they leave.

mod holds;
mod jumps;
mod particles;
mod refused;
mod rest;
mod rows;
mod same_bits;
mod triggers;

use evenstep::{Method, Model, Settings, Simulation};

use crate::{after, assert_all_near, assert_near, model, model_text, settings, time};

const G: f64 = 9.81;
const RATES: [u64; 5] = [30, 60, 144, 333, 1000];

fn ball(e: f64) -> Model {
    let equations = "h'' = -g\nh(0) = 1\npeak = h + h'^2/(2*g)\n\
                     when h < 0: h' = -e*h', n = n + 1, last = t";
    model(&format!("g = {G}\ne = {e:?}"), equations)
}

fn at_rate(rate: u64) -> Settings {
    Settings::new().dt(time(&format!("1/{rate}")))
}

fn read<const N: usize>(simulation: &Simulation, signals: [&str; N]) -> [f64; N] {
    signals.map(|signal| simulation.get(signal).unwrap())
}

/// After one step of a second.
fn outcome<const N: usize>(equations: &str, signals: [&str; N]) -> [f64; N] {
    read(&after(&model("", equations), &at_rate(1), 1), signals)
}

#[test]
fn a_ball_lands_on_time_and_peaks_at_the_square_of_its_restitution() {
    for rate in RATES {
        let simulation = after(&ball(0.8), &at_rate(rate), rate);
        assert_eq!(simulation.method(), Method::Verlet);
        let expected = [0.64, (2.0 / G).sqrt(), 1.0];
        assert_all_near(&read(&simulation, ["peak", "last", "n"]), &expected, 1e-12);
    }
}

#[test]
fn an_elastic_ball_keeps_its_energy_even_when_flights_are_shorter_than_steps() {
    for dt in ["1/30", "1/1000", "3", "45"] {
        let settings = settings(Method::Verlet, dt);
        let simulation = after(&ball(1.0), &settings, (90.0 / time(dt).to_f64()).round() as u64);
        assert_all_near(&read(&simulation, ["peak", "n"]), &[1.0, 100.0], 1e-10);
    }
}

#[test]
fn every_method_keeps_its_order() {
    // The wall cuts an arc out of each turn. The motion resumes as cos(t + 2π/3).
    let model = model("", "x'' = -x\nx(0) = 1\nwhen x < -0.5: x' = -x'");
    let phase = 4.0 + 2.0 * std::f64::consts::FRAC_PI_3;
    for method in crate::methods() {
        // The worst of several steps, since the error depends on where in a step the event falls.
        let error = |fewest: u64| {
            let errors = (fewest..2 * fewest).step_by(fewest.div_ceil(8) as usize).map(|steps| {
                let simulation = after(&model, &settings(method, &format!("4/{steps}")), steps);
                let [x, v] = read(&simulation, ["x", "x'"]);
                libm::hypot(x - libm::cos(phase), v + libm::sin(phase))
            });
            errors.fold(0.0, f64::max)
        };
        let steps = match method.order() {
            // With more, its error is that of rounding.
            _ if method == Method::BlanesCasas8 => 4,
            5.. => 6,
            order => 160 / u64::from(order),
        };
        let order = libm::log2(error(steps) / error(4 * steps)) / 2.0;
        assert!(order > f64::from(method.order()) - 0.25, "{method}: {order}");
    }
}

#[test]
fn events_fire_in_time_order_and_ties_as_written() {
    let digits = "when t > 0.7: n = 10*n + 4\nwhen x > 0.5: n = 10*n + 2\n\
                  when x > 0.5: n = 10*n + 3, x = 0\nwhen t > 0.25: n = 10*n + 1\nx' = 0.8";
    assert_all_near(&outcome(digits, ["n", "x"]), &[1234.0, 0.3], 1e-15);
}

#[test]
fn right_sides_read_the_old_values() {
    assert_eq!(outcome("a(0) = 1\nb(0) = 2\nwhen t >= 1: a = b, b = a", ["a", "b"]), [2.0, 1.0]);
}

#[test]
fn only_a_condition_that_turns_true_fires() {
    assert_eq!(outcome("x' = 1\nx(0) = 1\nwhen x >= 0: n = n + 1", ["n"]), [0.0]);
    let chain = "when a == 1: b = t\nwhen t > 0.5: a = 1\nwhen b: c = c + 1";
    assert_all_near(&outcome(chain, ["b", "c"]), &[0.5, 1.0], 1e-15);
}

#[test]
fn a_condition_that_is_true_only_within_a_step_fires() {
    let window = "x' = 1\ninside = x > 0.4 and not x > 0.41\nwhen inside or x > 2: at = t";
    assert_near(outcome(window, ["at"])[0], 0.4, 1e-15);
    // x = t − t² peaks at 0.25.
    let graze = |level| format!("x'' = -2\nx'(0) = 1\nwhen x > {level}: at = t");
    assert_near(outcome(&graze("0.249999"), ["at"])[0], 0.499, 1e-12);
    assert_eq!(outcome(&graze("0.250001"), ["at"]), [0.0]);
    assert_near(outcome("x'' = -2\nx'(0) = 1\nwhen x < 0.24: at = t", ["at"])[0], 0.6, 1e-14);
}

#[test]
fn a_pulse_that_is_narrower_than_a_step_fires() {
    for (pulse, half_width) in [
        ("exp(-((x - 0.53)/0.02)^2) > 0.5", 0.02 * std::f64::consts::LN_2.sqrt()),
        ("1/(1e-6 + (x - 0.53)^2) > 1e4", 99e-6f64.sqrt()),
        ("((x - 0.53)^2)^-0.5 > 1e4", 1e-4),
    ] {
        let model = model("", &format!("x' = 1\nwhen {pulse}: n = n + 1, at = t"));
        let found = read(&after(&model, &at_rate(10), 10), ["n", "at"]);
        assert_all_near(&found, &[1.0, 0.53 - half_width], 1e-14);
    }
}

#[test]
fn forces_may_read_what_only_events_assign() {
    let model = model("", "x'' = push\npush(0) = 2\nwhen x > 1: push = -2");
    assert_eq!(model.signals(), ["x", "x'", "push"]);
    assert_eq!(after(&model, &at_rate(1), 0).method(), Method::Verlet);
    let simulation = after(&model, &settings(Method::Yoshida4, "0.4"), 5);
    assert_all_near(&read(&simulation, ["x", "x'"]), &[2.0, 0.0], 1e-14);
}

#[test]
fn inputs_and_blocks_make_conditions_true() {
    let text = model_text("", "x' = 1\nwhen u > 0: n = n + 1, at = t\nwhen x > limit: x = 0")
        + "[inputs.u]\ndefault = 1\n[blocks.limit]\nkind = 'equations'\nperiod = 0.5\n\
           equations = 'limit = if(t < 1, 5, 0.25)'";
    let mut simulation = after(&Model::parse(&text).unwrap(), &at_rate(10), 2);
    for u in [1.0, -1.0, 1.0, 2.0] {
        simulation.set("u", u).unwrap();
        simulation.step(3).unwrap();
    }
    // The block resets x at t = 1, and x resets itself at 1.25.
    assert_all_near(&read(&simulation, ["n", "at", "x"]), &[1.0, 0.8, 0.15], 1e-14);
}

#[test]
fn a_condition_follows_a_linear_input_within_the_step() {
    let text = model_text("", "when u > 0.37: at = t")
        + "[inputs.u]\nfile = 'u.csv'\ninterpolation = 'linear'";
    let (model, _folder) = crate::with_files(&text, &[("u.csv", "t,u\n0,0\n1,1\n")]);
    assert_near(after(&model.unwrap(), &at_rate(4), 3).get("at").unwrap(), 0.37, 1e-15);
}
