//! Repeats that accumulate, and friction that sticks.

use evenstep::Method;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{G, RATES, at_rate, ball, read};
use crate::{after, assert_all_near, assert_near, model, settings};

#[test]
fn a_ball_comes_to_rest_on_time_and_never_sinks() {
    for rate in RATES {
        let mut simulation = after(&ball(0.5), &at_rate(rate), 0);
        for _ in 0..3 * rate {
            simulation.step(1).unwrap();
            assert!(simulation.get("h").unwrap() >= 0.0);
        }
        let [h, speed, last, bounces] = read(&simulation, ["h", "h'", "last", "n"]);
        assert!(h < 1e-15 && speed == 0.0 && bounces < 40.0, "{h}, {speed}, {bounces}");
        assert_near(last, 3.0 * (2.0 / G).sqrt(), 1e-7);
    }
}

#[test]
fn a_plastic_impact_is_one_event() {
    let simulation = after(&ball(0.0), &at_rate(60), 100);
    assert_all_near(&read(&simulation, ["h", "h'", "n"]), &[0.0, 0.0, 1.0], 1e-15);
}

#[test]
fn no_method_sinks_and_each_lifts_off_when_the_force_reverses() {
    let model = model("", "h'' = 10*(t - 3)\nh(0) = 1\nwhen h < 0: h' = -0.5*h'");
    for method in crate::methods() {
        let mut simulation = after(&model, &settings(method, "0.007"), 0);
        for _ in 0..600 {
            simulation.step(1).unwrap();
            assert!(simulation.get("h").unwrap() >= 0.0, "{method}");
        }
        // 10·1.2³/6, which methods of order 3 and more get exactly.
        let tolerance = [0.06, 2e-4, 1e-11][method.order().min(3) as usize - 1];
        let h = simulation.get("h").unwrap();
        assert!((h - 2.88).abs() < tolerance, "{method}: {h}");
    }
}

#[test]
fn a_resting_ball_rolls_off_its_table_and_can_be_kicked() {
    let table = "x' = 1\nh'' = -2\nwhen h < 0 and x < 1.03: h' = -0.5*h'";
    let simulation = after(&model("", table), &at_rate(10), 20);
    assert_near(simulation.get("h").unwrap(), -0.97 * 0.97, 1e-12);
    for kick in [4, -8] {
        let kicked = format!("h'' = -2\nwhen h < 0: h' = -0.5*h'\nwhen t > 1.03: h' = {kick}");
        let simulation = after(&model("", &kicked), &at_rate(10), 20);
        assert_near(simulation.get("h").unwrap(), 0.97 * (4.0 - 0.97), 1e-12);
    }
}

#[test]
fn rounding_at_a_curved_or_moving_wall_lets_nothing_through() {
    // Chords of 0.28 at a speed of 1, several to a step.
    let billiard = "x'' = 0\ny'' = 0\nx(0) = 0.99\ny'(0) = 1\nout = (x*x' + y*y')/(x^2 + y^2)\n\
                    when x^2 + y^2 > 1: x' = x' - 2*out*x, y' = y' - 2*out*y, n = n + 1";
    let chord = 2.0 * (1.0 - 0.99f64 * 0.99).sqrt();
    let bounces = after(&model("", billiard), &at_rate(1), 500).get("n").unwrap();
    assert_eq!(bounces, (500.0 / chord).round());

    let table = "h'' = -10\nh(0) = 1\ngap = h - 0.01*sin(5*t)\n\
                 when gap < 0: h' = 1.5*0.05*cos(5*t) - 0.5*h'";
    for rate in RATES {
        let mut simulation = after(&model("", table), &at_rate(rate), 0);
        let error = simulation.step(2 * rate).unwrap_err();
        assert!(error.message().contains("contact that moves"), "{error}");
        assert!(simulation.get("gap").unwrap() >= 0.0);
    }
}

#[test]
fn a_tank_stays_empty_until_it_is_filled() {
    let tank = model("", "level' = t - 2\nlevel(0) = 1\nwhen level < 0: level = 0");
    for method in [Method::Rk4, Method::Radau3] {
        let mut simulation = after(&tank, &settings(method, "0.3"), 6);
        assert_eq!(simulation.get("level").unwrap(), 0.0);
        simulation.step(4).unwrap();
        assert_near(simulation.get("level").unwrap(), 0.5, 1e-14);
    }
}

#[test]
fn a_shaft_sticks_stops_dead_and_breaks_away() {
    let shaft = model(
        "",
        "torque = if(t < 3, 0.5, 0.5*(t - 2))\nw' = abs(slip)*(torque - 0.8*slip)\nangle' = w\n\
         w(0) = 0.5\nslip(0) = 1\nwhen slip*w < 0: w = 0, slip = 0, stopped = t\n\
         when slip == 0 and abs(torque) > 1: slip = sign(torque)",
    );
    for rate in RATES {
        let mut simulation = after(&shaft, &at_rate(rate), 2 * rate);
        let stuck = read(&simulation, ["w", "angle", "stopped"]);
        assert_all_near(&stuck, &[0.0, 0.25 / 0.6, 0.5 / 0.3], 1e-12);
        simulation.step(2 * rate).unwrap();
        assert_eq!(read(&simulation, ["w", "angle"]), [0.0, stuck[1]]);
        simulation.step(rate).unwrap();
        assert_near(simulation.get("w").unwrap(), 0.2 + 0.25, 1e-12);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_ball_stays_above_its_floor_gains_no_energy_and_rests(
        e in prop_oneof![Just(0.0), 0.0..0.95],
        height in prop_oneof![Just(0.0), 1e-6..2.0],
        floor in select(&[0.0, 1.0, -300.0][..]),
        rate in select(&[1u64, 7, 30, 100][..]),
        method in select(&[Method::Verlet, Method::Leapfrog, Method::Yoshida4, Method::Rk4, Method::Gauss4][..]),
        event in select(&["h < floor_:", "h < floor_ and h' < 0:", "h <= floor_: h = floor_,", "not h > floor_:"][..]),
    ) {
        // These are true at the start.
        prop_assume!(height > 0.0 || event.starts_with("h < "));
        let e: f64 = e;
        let height: f64 = height;
        let parameters = format!("e = {e:?}\nfloor_ = {floor:?}\ntop = {:?}", floor + height);
        let model = model(&parameters, &format!("h'' = -{G}\nh(0) = top\nwhen {event} h' = -e*h'"));
        let mut simulation = after(&model, &at_rate(rate).method(method), 0);
        let mut peak = height;
        let resting = (2.0 * height / G).sqrt() * (1.0 + e) / (1.0 - e);
        while simulation.time() < resting + 0.1 {
            simulation.step(1)?;
            let [h, speed] = read(&simulation, ["h", "h'"]);
            let next_peak = h - floor + speed * speed / (2.0 * G);
            prop_assert!(h >= floor && next_peak <= peak + 1e-12, "{h}, {speed}");
            peak = next_peak;
        }
        prop_assert!(peak < 1e-12 && simulation.get("h'")? == 0.0, "{peak}");
    }
}
