//! Tables of orbital elements, and what `check` advises for planets.

use std::f64::consts::TAU;

use evenstep::{Check, Method, Model, Settings, Verdict};
use evenstep_core::internal::Random;
use libm::{cos, sin};

use crate::{after, assert_all_near, assert_near, assert_refused, example, model, settings, time};

fn text(table: &str) -> String {
    format!(
        "run.dt = 1\n[[particles]]\ntable = '''\n{table}'''\n[[forces]]\nkind = 'gravity'\nG = 2"
    )
}

/// The position and then the velocity of the second body.
fn motion(table: &str) -> evenstep::Result<Vec<f64>> {
    let simulation = Model::parse(&text(table))?.start(&Settings::new())?;
    let world = simulation.particles().unwrap();
    Ok(world.positions().iter().chain(&world.velocities()).map(|axis| axis[1]).collect())
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn cross(a: &[f64], b: &[f64]) -> [f64; 3] {
    [0, 1, 2].map(|k| a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3])
}

/// The elements come back from the energy, the angular momentum and the Laplace-Runge-Lenz vector.
#[test]
fn random_elements_are_those_of_the_motion_that_they_give() {
    for seed in 0..200 {
        let mut random = Random::new(seed, 0, 0);
        let [size, e, tilt, node, periapsis, anomaly] =
            [0; 6].map(|_| 0.01 + 0.98 * random.uniform());
        let (a, e) = if seed % 4 == 0 { (-5.0 * size, 1.0 / e) } else { (5.0 * size, e) };
        let angles = [0.5 * tilt, node - 0.5, periapsis - 0.5, anomaly - 0.5];
        let [i, node, periapsis, anomaly] = angles.map(|turns| 360.0 * turns);
        let found = motion(&format!(
            "mass a e i node periapsis anomaly\n3 0 0 0 0 0 0\n0.5 {a} {e} {i} {node} {periapsis} {anomaly}"
        ));
        let found = found.unwrap();
        let (x, v) = found.split_at(3);

        let mu = 2.0 * 3.5;
        let r = dot(x, x).sqrt();
        let momentum = cross(x, v);
        let apse: Vec<f64> = (0..3).map(|k| cross(v, &momentum)[k] / mu - x[k] / r).collect();
        let normal = momentum.map(|part| part / dot(&momentum, &momentum).sqrt());
        let ascending = [-normal[1], normal[0], 0.0];
        let e_sine = dot(x, v) / (mu * a.abs()).sqrt();
        let mean_anomaly = match a > 0.0 {
            true => libm::atan2(e_sine, 1.0 - r / a) - e_sine,
            false => e_sine - libm::asinh(e_sine / e),
        };
        let measured = [
            libm::acos(normal[2]),
            libm::atan2(ascending[1], ascending[0]),
            libm::atan2(dot(&cross(&ascending, &apse), &normal), dot(&ascending, &apse)),
            mean_anomaly,
        ];
        assert_near(1.0 / (2.0 / r - dot(v, v) / mu), a, 1e-10);
        assert_near(dot(&apse, &apse).sqrt(), e, 1e-10);
        assert_all_near(&measured.map(|angle| angle / TAU), &angles, 1e-10);
    }
}

#[test]
fn each_way_to_write_the_elements_gives_one_orbit() {
    let star = "3 0 0 0 0 0 0";
    let expected =
        motion(&format!("mass a e i node periapsis anomaly\n{star}\n1 2 0.3 10 20 30 40"));
    let in_radians = [10.0, 20.0, 30.0, 40.0].map(|angle: f64| angle.to_radians().to_string());
    for (header, angles) in [
        ("m a e inc Omega omega M", "10 20 30 40".to_owned()),
        ("mass a e I long.node. long.peri. L", "10 20 50 90".to_owned()),
        ("mass a e i[rad] Ω[rad] ω[rad] M[rad]", in_radians.join(" ")),
    ] {
        let found = motion(&format!("{header}\n{star}\n1 2 0.3 {angles}")).unwrap();
        assert_all_near(&found, expected.as_ref().unwrap(), 1e-14);
    }
    // Angles that are left out are 0, and half a turn of inclination stays in the plane.
    assert_eq!(motion("mass a e i\n1 0 0 0\n1 4 0 180").unwrap(), [4.0, 0.0, 0.0, 0.0, -1.0, 0.0]);
}

#[test]
fn elements_that_are_unclear_or_impossible_are_refused() {
    for (table, words) in [
        ("mass a e\n1 1 0.1\n1 2 0.1", "the first row must be the body that the others orbit"),
        ("mass a e\n1 0 0\n1 2 1.5", "no orbit has a = 2.0 and e = 1.5"),
        ("mass a e\n1 0 0\n1 2 1", "no orbit has"),
        ("mass a e\n0 0 0\n1 2 0", "nothing holds these bodies"),
        ("mass a e i Omega omega f\n1 0 0 0 0 0 0\n1 2 0 0 0 0 50", "there is no column `anomaly`"),
        ("mass a e period\n1 0 0 0\n1 2 0 9", "`period` is unknown"),
        ("mass a e i[rad] node\n1 0 0 0 0\n1 2 0 1 1", "`node` has no unit"),
        ("M a e\n1 0 0\n1 2 0", "`M` may be the mass or the mean anomaly"),
        ("mass a e anomaly L\n1 0 0 0 0\n1 2 0 5 5", "`anomaly` is given twice"),
        ("mass a e i[km]\n1 0 0 0\n1 2 0 0", "not in a unit of angle"),
    ] {
        assert_refused(motion(table), words);
    }
}

#[test]
fn equations_refuse_the_method_for_orbits() {
    let started = model("", "x'' = -x").start(&settings(Method::WisdomHolman, "1"));
    assert_refused(started, "is for particles under gravity");
}

#[test]
fn check_recommends_wisdom_and_holman_for_planets() {
    let planets = Model::parse(&example("solar-system")).unwrap();
    let settings = settings(Method::Verlet, "0.1").duration(time("1000"));
    let found = planets.check(&settings).unwrap();
    assert_eq!(found.cheapest.unwrap().method, Method::WisdomHolman);
}

#[test]
fn check_trusts_two_bodies_at_a_step_of_several_orbits() {
    let pair = Model::parse(&text("mass a e\n1 0 0\n0.1 1 0.5")).unwrap();
    let found = pair.check(&settings(Method::WisdomHolman, "15").steps(20)).unwrap();
    assert_eq!((found.verdict, found.stable_dt), (Verdict::Trusted, None));
}

#[test]
fn a_circle_stays_a_circle_about_a_pin_and_under_two_gravities() {
    let free = text("mass a e\n1 0 0\n0.5 1 0");
    let pinned = free.replace("[[particles]]", "[[particles]]\npinned = 'mass == 1'");
    let doubled = format!("{free}\n[[forces]]\nkind = 'gravity'\nG = 4");
    // Kepler's third law gives the angular speed, as the root of G·M or of G·(M + m).
    for (text, speed) in [(pinned, f64::sqrt(2.0)), (doubled, 3.0)] {
        let model = Model::parse(&text).unwrap();
        let simulation = after(&model, &settings(Method::WisdomHolman, "1"), 7);
        let [x, y, _] = simulation.particles().unwrap().positions().map(|axis| axis[1] - axis[0]);
        assert_all_near(&[x, y], &[cos(7.0 * speed), sin(7.0 * speed)], 1e-11);
    }
}

/// The last body passes within 1e-4 of the planet, in 1/3,000 of a step. REBOUND's IAS15 shows that
/// the step's positions are then off by 0.55% of their span.
#[test]
fn check_finds_an_encounter_that_every_refinement_steps_over() {
    let table = "mass x y z vx vy vz
        1 1.1336437465210468e-8 -2.826572973234606e-7 0 3.0024559821941966e-8 1.1336437722707741e-8 0
        4.542824921422873e-8 0.7504540090957379 0.6609224036283864 0 -0.6609226712734038 0.7504540261416432 0
        0 -0.3051034884186207 0.8202356223862122 0.6242527133584186 -0.9647459986469158 -0.14040375657028237 -0.10681170157634354";
    let model = Model::parse(&text(table).replace("G = 2", "G = 1")).unwrap();
    let check = Check::new(&model, &settings(Method::WisdomHolman, "0.5").steps(20));
    let found = check.without_advice().finish().unwrap();
    assert_eq!(found.verdict, Verdict::Inaccurate);
    assert_near(found.error.unwrap(), 0.0055, 0.0005);
}

/// With a small budget, and with no advice.
fn judged(text: &str, settings: &Settings) -> evenstep::Assessment {
    let model = Model::parse(text).unwrap();
    Check::new(&model, settings).budget(300.0).without_advice().finish().unwrap()
}

/// A push sends a probe past a mass at 1e-6, near the end. That turns it by 2·G·m/(b·v²), or 0.02 rad.
#[test]
fn check_finds_an_encounter_of_bodies_that_start_at_rest() {
    let scene = text("mass x y\n1e-20 0 0\n5e-9 1.2345 1e-6");
    let push = "if(id == 0, exp(-((t - 7.5)/0.4)^2)/(0.4*sqrt(pi)), 0)";
    let scene = format!("{scene}\n[[forces]]\nkind = 'field'\nacceleration = ['{push}', 0, 0]");
    for steps in [90, 100] {
        let found = judged(&scene, &settings(Method::Rk4, "0.1").steps(steps));
        assert_ne!(found.verdict, Verdict::Trusted);
    }
}

/// The field turns the orbit by 6π·k/(μ·p²), or 0.014 rad, and a body falls through a softened centre. A
/// Kepler drift does neither.
#[test]
fn check_doubts_a_brief_periapsis_unless_the_orbit_is_keplers() {
    let comet = text("mass a e anomaly\n0.5 0 0 0\n0 1 0.999 180");
    let field = "[[forces]]\nkind = 'field'\npotential = '-mass*3e-9/(x^2 + y^2 + 1e-30)^1.5'";
    let pinned = comet.replace("[[particles]]", "[[particles]]\npinned = [0]");
    let falling = text("mass x\n0.5 0\n0 1");
    for (scene, is_trusted) in [
        (format!("{pinned}\n{field}"), false),
        (format!("{falling}\nsoftening = 1e-6"), false),
        (format!("{comet}\nsoftening = 1e-12"), true),
        (comet, true),
    ] {
        let found = judged(&scene, &settings(Method::WisdomHolman, "1").steps(6));
        assert_eq!(found.verdict == Verdict::Trusted, is_trusted, "{scene}");
    }
}

/// Two bodies are exact at any step, though the runs of the second opinion step over the periapsis.
#[test]
fn check_trusts_an_exact_orbit_that_other_methods_cannot_follow() {
    for (table, dt, steps) in [
        ("mass a e anomaly\n0.5 0 0 0\n0 -0.01 3 -1180000", "10", 4),
        ("mass a e anomaly\n0.5 0 0 0\n0.0005 1 0.99999 180", "0.1", 200),
    ] {
        let found = judged(&text(table), &settings(Method::WisdomHolman, dt).steps(steps));
        assert_eq!(found.verdict, Verdict::Trusted, "{table}");
    }
}

/// The Sun, Didymos and its moon, in kilometres and seconds. The moon's period is 44,000 s, and its orbit is
/// 1e-8 of the scene.
#[test]
fn check_judges_a_moon_against_its_own_orbit() {
    let table = "mass x y vy\n1.327e11 0 0 0\n3.5e-8 246000000 0 23.2\n0 246000001.2 0 23.20017";
    let scene = text(table).replace("G = 2", "G = 1");
    for (dt, steps, is_trusted) in
        [("20000", 100, false), ("100000", 20, false), ("500", 400, true)]
    {
        let found = judged(&scene, &settings(Method::Rk8, dt).steps(steps));
        assert_eq!(found.verdict == Verdict::Trusted, is_trusted, "{dt}");
    }
}
