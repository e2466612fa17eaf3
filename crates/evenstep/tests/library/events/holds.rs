//! What a rest holds: at limits, at stops, and where holding cannot give the right motion.

use evenstep::ErrorKind;

use super::{G, RATES, at_rate, read};
use crate::{after, assert_all_near, assert_near, backends, model, settings};

fn at_time<const N: usize>(equations: &str, seconds: u64, signals: [&str; N]) -> Vec<[f64; N]> {
    let model = model("", equations);
    RATES.map(|rate| read(&after(&model, &at_rate(rate), seconds * rate), signals)).to_vec()
}

#[track_caller]
fn assert_ends<const N: usize>(equations: &str, seconds: u64, expected: [(&str, f64); N]) {
    for found in at_time(equations, seconds, expected.map(|signal| signal.0)) {
        assert_all_near(&found, &expected.map(|signal| signal.1), 1e-11);
    }
}

#[track_caller]
fn assert_halts(equations: &str, words: &str) {
    for rate in RATES {
        let error = after(&model("", equations), &at_rate(rate), 0).step(5 * rate).unwrap_err();
        assert!(error.message().contains(words), "{error}");
        assert_eq!((error.kind(), error.position()), (ErrorKind::NoConvergence, Some((5, 1))));
    }
}

#[test]
fn at_a_speed_limit_the_position_moves_on() {
    assert_ends("x'' = 1\nwhen x' > 2: x' = 2", 4, [("x", 6.0), ("x'", 2.0)]);
    assert_ends("x' = v\nv' = 1\nwhen v > 2: v = 2", 4, [("x", 6.0), ("v", 2.0)]);
    let braked = "x'' = a\na(0) = 1\nwhen x' > 2: x' = 2\nwhen t > 3: a = -1";
    assert_ends(braked, 4, [("x", 5.5), ("x'", 1.0)]);
    let model = model("", "x'' = 1\nwhen x' > 2: x' = 2");
    for method in crate::methods() {
        let mut simulation = after(&model, &settings(method, "0.03"), 100);
        let before = simulation.get("x").unwrap();
        simulation.step(100).unwrap();
        assert_all_near(&read(&simulation, ["x", "x'"]), &[before + 6.0, 2.0], 1e-12);
    }
}

#[test]
fn a_speed_limit_that_varies_with_the_place_fails() {
    assert_halts("when x' > 1 + x/9: x' = 1 + x/9\nx'' = 1", "contact that moves");
    assert_halts("when x' > 2 - x: x' = 2 - x\nx'' = 1", "contact that moves");
}

#[test]
fn a_rest_fails_if_a_free_state_reads_a_held_derivative() {
    let cart = "when x > 0: x' = 0\n2.5*x'' + 0.35*cos(a)*a'' = 0.35*a'^2*sin(a) + 20\n\
                0.7*a'' + cos(a)*x'' = -9.81*sin(a)";
    assert_halts(cart, "another equation reads");
    assert_halts("when x > 1: x' = 0\nx'' = 1\ny'' = -y - x''", "another equation reads");
    // The other way round, the held state is only pushed.
    assert_ends("when x > 1: x' = 0\nx'' = y''\ny'' = 2", 3, [("x", 1.0), ("y", 9.0)]);
}

#[test]
fn a_body_whose_mass_changes_comes_to_rest() {
    let rocket = "h' = p/m\np' = -9.81*m\nm' = -0.01\nm(0) = 1\nh(0) = 1\nwhen h < 0: p = -0.5*p";
    assert_ends(rocket, 5, [("h", 0.0), ("p", 0.0), ("m", 0.95)]);
}

#[test]
fn bounces_that_cannot_be_held_fail() {
    let ball = "h'' = -9.81\nh(0) = 1";
    for e in [0.0, 0.5] {
        let relayed = format!("when h < 0: hit = 1\nwhen hit == 1: h' = -{e}*h', hit = 0\n{ball}");
        assert_halts(&relayed, "cannot come to rest");
    }
    let drifting = "when h < 0: v = -0.5*v\nh' = v + 1e-9\nv' = -9.81\nh(0) = 1";
    assert_halts(drifting, "cannot come to rest");
}

#[test]
fn a_floor_that_rises_through_a_resting_ball_fails() {
    for rise in ["0.001*(t - 3)", "(t - 3)^2", "0.1"] {
        for and in ["", "and h' < 0"] {
            let event = format!("when h < if(t > 3, {rise}, 0) {and}: h' = -0.5*h'");
            assert_halts(&format!("{event}\nh'' = -9.81\nh(0) = 1"), "contact that moves");
        }
    }
    let sinking = "when h < if(t > 3, -1, 0): h' = -0.5*h'\nh'' = -9.81\nh(0) = 1";
    assert_ends(sinking, 5, [("h", -1.0), ("h'", 0.0)]);
}

#[test]
fn an_event_that_only_watches_the_bounces_leaves_them_alone() {
    let ball = "h'' = -9.81\nh(0) = 1\nwhen 3*h < 0: last = t\nwhen h < 0: h' = -0.5*h'";
    for [h, last] in at_time(ball, 3, ["h", "last"]) {
        assert_near(h, 0.0, 1e-15);
        assert_near(last, 3.0 * (2.0 / G).sqrt(), 1e-7);
    }
}

#[test]
fn a_stop_fires_once_and_leaves_its_condition_true() {
    for reached in ["x >= 1", "x > 1"] {
        let train = format!("x'' = 0\nx'(0) = 0.7\nwhen {reached}: x' = 0, n = n + 1");
        assert_ends(&format!("{train}\nwhen t > 3: x' = 0.7"), 5, [("x", 2.4), ("n", 1.0)]);
        assert_ends(&format!("{train}\nwhen {reached} and t > 3: x' = -0.7"), 5, [("x", -0.4)]);
        // What else it assigns runs on.
        let timed = format!("{train}, clock = 0\nclock' = 1\nwhen n == 1 and clock > 2: x' = 0.7");
        assert_ends(&timed, 5, [("x", 2.1)]);
        assert_ends(&format!("{train}, y' = 0.7\ny'' = 0"), 5, [("x", 1.0), ("y", 2.5)]);
        let geared = format!("x' = u\nu(0) = 0.7\nwhen {reached}: u = 0\nwhen t > 3: u = 0.7");
        assert_ends(&geared, 5, [("x", 2.4)]);
    }
    for wall in [0.0, 1.0] {
        let driven = format!(
            "x'' = 1\nx(0) = {wall} - 0.7\nwhen x >= {wall}: x' = 0\n\
             when x >= {wall} and t > 3: x' = -2"
        );
        assert_ends(&driven, 5, [("x", wall - 2.0)]);
    }
}

#[test]
fn a_stop_holds_against_a_later_push_and_yields_to_a_pull() {
    for reached in ["x >= 1", "x > 1", "x > 1 and x' > 0"] {
        let wall = |force: i32| {
            format!("x'' = f\nx'(0) = 0.7\nwhen {reached}: x' = 0\nwhen t > 3: f = {force}")
        };
        assert_ends(&wall(1), 5, [("x", 1.0), ("x'", 0.0)]);
        assert_ends(&wall(-1), 5, [("x", -1.0), ("x'", -2.0)]);
    }
}

#[test]
fn limits_and_stops_keep_their_bits_in_a_batch_and_through_checkpoints() {
    let model = model(
        "top = 1",
        "x'' = f\nf(0) = 1\nclock' = 1\nwhen x' > top: x' = top\nwhen t > 1.5: f = 0\n\
         when x >= 2: x' = 0, clock = 0\nwhen t > 4: f = sin(clock)\n\
         when exp(-((x - 0.3)/0.005)^2) > 0.5: n = n + 1",
    );
    let settings = at_rate(50);
    let tops = [0.7, 0.9, 1.3];
    let resumed = tops.map(|top| {
        let mut simulation = after(&model, &settings.clone().set("top", top), 0);
        for _ in 0..300 {
            simulation.step(1).unwrap();
            let checkpoint = simulation.checkpoint();
            simulation.restore(&checkpoint).unwrap();
        }
        simulation.hash()
    });
    for backend in backends() {
        let settings = settings.clone().backend(backend);
        let mut batch = model.start_batch(&settings, &[("top", &tops)]).unwrap();
        batch.step(300).unwrap();
        assert_eq!(batch.hashes(), resumed, "{backend}");
    }
}
