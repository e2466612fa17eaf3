//! Small problems with known answers.

use evenstep::{Method, Model, Settings, Trajectory};
use std::f64::consts::PI;

use crate::{after, assert_near, model, model_text, settings, time};

const SPRING: &str = "m*x'' = -k*x\nx(0) = 1\nenergy = m*x'^2/2 + k*x^2/2";

fn spring(method: Method, dt: &str) -> Trajectory {
    model("m = 1\nk = 4", SPRING).run(&settings(method, dt).duration(time("11"))).unwrap()
}

fn columns<'a, const N: usize>(run: &'a Trajectory, names: [&str; N]) -> [&'a [f64]; N] {
    names.map(|name| run.signal(name).unwrap())
}

#[test]
fn the_spring_ends_where_the_table_says() {
    for (method, dt, expected) in [
        (Method::Euler, "0.05", [-2.98167167, -0.38244553, 2.0, 17.8538642]),
        (Method::SymplecticEuler, "0.05", [-0.99893499, 0.03610004, 1.90476193, 2.10524812]),
        (Method::SymplecticEuler, "0.5", [0.0, 2.0, 2.0, 4.0]),
        (Method::SymplecticEuler, "1", [-23.0, -44.0, 2.0, 2026.0]),
        (Method::SymplecticEuler, "1.1", [12113.9145, 15548.0257, 2.0, 4.14364399e8]),
    ] {
        let run = spring(method, dt);
        let values = &run.summary().values;
        let energy = run.summary().energy.unwrap();
        for (value, expected) in
            [values[0].1, values[1].1, energy.min, energy.max].into_iter().zip(expected)
        {
            assert_near(value, expected, 5e-9 * f64::max(expected.abs(), 1.0));
        }
    }
}

#[test]
fn the_spring_takes_the_expected_first_step_and_rows() {
    let mut rows = 0;
    for (method, first) in [(Method::Euler, 1.0), (Method::SymplecticEuler, 0.99)] {
        let run = spring(method, "0.05");
        assert_eq!(columns(&run, ["x", "x'"]).map(|column| column[1]), [first, -0.2]);
        rows += ["0.05", "0.5", "1", "1.1"]
            .iter()
            .map(|dt| spring(method, dt).times().len())
            .sum::<usize>();
    }
    assert_eq!(rows, 534);
}

#[test]
fn euler_gains_energy_by_the_same_factor_at_every_step_however_small() {
    for dt in [0.001, 0.05] {
        let run = spring(Method::Euler, &dt.to_string());
        for (n, &energy) in (0..).zip(run.signal("energy").unwrap()) {
            assert_near(energy / libm::pow(1.0 + 4.0 * dt * dt, f64::from(n)), 2.0, 1e-11);
        }
    }
}

#[test]
fn symplectic_euler_keeps_its_modified_energy_even_when_unstable() {
    for dt in [0.05, 0.5, 1.0, 1.1] {
        let run = spring(Method::SymplecticEuler, &dt.to_string());
        let [x, v, energy] = columns(&run, ["x", "x'", "energy"]);
        for n in 0..x.len() {
            assert_near(energy[n] - dt * 4.0 * x[n] * v[n] / 2.0, 2.0, 1e-14 * energy[n]);
            if dt < 1.0 {
                // Here η = dt·ω/2 = dt. The phase advances by 2·asin η a step.
                assert!((2.0 / (1.0 + dt)..=2.0 / (1.0 - dt)).contains(&energy[n]));
                let half = libm::asin(dt);
                assert_near(x[n], libm::cos((2 * n + 1) as f64 * half) / libm::cos(half), 1e-13);
            } else if dt == 1.0 {
                assert_eq!(x[n], (1 + 2 * n) as f64 * if n % 2 == 0 { 1.0 } else { -1.0 });
            }
        }
    }
}

#[test]
fn the_largest_error_is_not_the_last() {
    let run = spring(Method::SymplecticEuler, "0.05");
    let [t, x] = columns(&run, ["t", "x"]);
    let errors: Vec<f64> = t.iter().zip(x).map(|(t, x)| (x - libm::cos(2.0 * t)).abs()).collect();
    assert_near(errors.iter().copied().fold(0.0, f64::max), 0.0585676, 5e-8);
    assert_near(errors[220], 0.00102583, 5e-9);
}

#[test]
fn a_mass_of_four_doubles_the_stable_step() {
    let peak = |dt| {
        let run =
            model("m = 4\nk = 4", SPRING).run(&settings(Method::SymplecticEuler, dt).steps(500));
        run.unwrap().summary().energy.unwrap().max
    };
    assert!(peak("1.99") <= 2.0 / (1.0 - 0.995) && peak("2.01") > 1e50);
}

#[test]
fn any_two_lengths_define_the_third() {
    let none = Settings::new;
    for (run, overrides, expected) in [
        ("duration = 1\ndt = 0.1", none(), (10, 1.0, 0)),
        ("duration = 0.3\ndt = 0.1", none(), (3, 0.3, 0)),
        ("duration = 0.07\ndt = 0.01", none(), (7, 0.07, 0)),
        ("duration = 1\ndt = 0.3", none(), (4, 1.2, 1)),
        ("duration = 1\nsteps = 3", none(), (3, 1.0, 0)),
        ("duration = 1\nsteps = 10\ndt = 0.1\nstart = -0.7", none(), (10, 0.3, 0)),
        ("steps = 1e6\ndt = 0.001", none(), (1_000_000, 1000.0, 0)),
        ("steps = 216000\ndt = \"1/60\"", none(), (216_000, 3600.0, 0)),
        ("steps = 216000\ndt = 0.016666666666666666", none(), (216_000, 3600.0, 0)),
        ("duration = \"1 min\"\ndt = \"500 Hz\"", none(), (30_000, 60.0, 0)),
        ("steps = 0", none(), (0, 0.0, 0)),
        ("steps = 10\ndt = 0.1", none().dt(time("0.01")), (100, 1.0, 0)),
        ("steps = 10\nduration = 1", none().steps(3), (3, 0.3, 0)),
        ("steps = 10\nduration = 1", none().duration(time("2")), (20, 2.0, 0)),
        ("steps = 10\nduration = 1", none().duration(time("2")).steps(4), (4, 2.0, 0)),
    ] {
        let model = Model::parse(&format!("[run]\n{run}\n{}", model_text("", "x' = 1"))).unwrap();
        let notes = model.start(&overrides).unwrap().notes().len();
        let summary = model.run(&overrides.every(1000)).unwrap().summary().clone();
        assert_eq!((summary.steps, summary.time, notes), expected, "{run}");
    }
}

#[test]
fn a_decay_does_not_depend_on_the_unit_of_time() {
    let decay = model("tau = 1", "y' = -y/tau\ny(0) = 1");
    for (tau, dt) in [(1.0, "1e-3"), (1e-15, "1e-18"), (1e21, "1e18")] {
        let simulation = after(&decay, &settings(Method::Euler, dt).set("tau", tau), 1000);
        assert_near(simulation.get("y").unwrap(), 0.36769542477, 5e-12);
        assert_eq!(simulation.time(), tau);
    }
}

#[test]
fn known_solutions_are_reached() {
    // Each tolerance is half of the last digit given.
    for (equations, steps, signal, expected, tolerance) in [
        ("x'' = -x - 0.2*x'\nx(0) = 1", 10_000, "x", -0.33685168059, 5e-12),
        ("x'' = -x - 0.2*x'\nx(0) = 1", 10_000, "x'", 0.18534570698, 5e-12),
        ("x'' = cos(t)", 2000, "x", 1.41614683655, 5e-12),
        ("x'' = 9.8 - 0.1*x'", 5000, "x'", 38.559995348, 5e-10),
        ("x'' = 9.8 - 0.1*x'", 300_000, "x'", 98.000000000, 5e-10),
    ] {
        let simulation = after(&model("", equations), &settings(Method::Rk4, "0.001"), steps);
        assert_near(simulation.get(signal).unwrap(), expected, tolerance);
    }
}

#[test]
fn every_method_moves_a_momentum_by_its_mass() {
    let free = model("", "q' = p/4\np' = 0\np(0) = 2");
    for method in crate::methods() {
        assert_near(after(&free, &settings(method, "0.1"), 10).get("q").unwrap(), 0.5, 1e-14);
    }
}

#[test]
fn the_implicit_kick_survives_strong_damping() {
    let damped = model("", "x'' = -1000*x'\nx'(0) = 1");
    let velocity = |method| after(&damped, &settings(method, "0.01"), 1).get("x'").unwrap();
    assert_eq!(velocity(Method::SymplecticEuler), -9.0);
    assert_near(velocity(Method::SymplecticEulerImplicit), 1.0 / 11.0, 3e-17);
}

/// Solar masses, AU and AU a day, from the Computer Language Benchmarks Game.
#[rustfmt::skip]
#[allow(clippy::excessive_precision)]
const PLANETS: [[f64; 7]; 4] = [
    [9.54791938424326609e-04, 4.84143144246472090e+00, -1.16032004402742839e+00, -1.03622044471123109e-01, 1.66007664274403694e-03, 7.69901118419740425e-03, -6.90460016972063023e-05],
    [2.85885980666130812e-04, 8.34336671824457987e+00, 4.12479856412430479e+00, -4.03523417114321381e-01, -2.76742510726862411e-03, 4.99852801234917238e-03, 2.30417297573763929e-05],
    [4.36624404335156298e-05, 1.28943695621391310e+01, -1.51111514016986312e+01, -2.23307578892655734e-01, 2.96460137564761618e-03, 2.37847173959480950e-03, -2.96589568540237556e-05],
    [5.15138902046611451e-05, 1.53796971148509165e+01, -2.59193146099879641e+01, 1.79258772950371181e-01, 2.68067772490389322e-03, 1.62824170038242295e-03, -9.51592254519715870e-05],
];

#[test]
fn the_five_bodies_have_the_published_energies() {
    let mut sun = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    (4..7).for_each(|v| sun[v] = -PLANETS.iter().map(|planet| planet[0] * planet[v]).sum::<f64>());
    let mut masses = String::new();
    let mut equations = String::new();
    let mut potential = "V = 0".to_owned();
    let mut energy = "energy = V".to_owned();
    for (i, body) in std::iter::once(sun).chain(PLANETS).enumerate() {
        masses += &format!("m{i} = {:?}\n", body[0] * 4.0 * PI * PI);
        for (axis, q) in ["x", "y", "z"].map(|q| format!("{q}{i}")).iter().enumerate() {
            let position = body[1 + axis];
            let velocity = body[4 + axis] * 365.24;
            equations +=
                &format!("m{i}*{q}'' = -diff(V, {q})\n{q}(0) = {position}\n{q}'(0) = {velocity}\n");
            energy += &format!(" + m{i}*{q}'^2/2");
        }
        for j in 0..i {
            potential +=
                &format!(" - m{i}*m{j}/sqrt((x{i} - x{j})^2 + (y{i} - y{j})^2 + (z{i} - z{j})^2)");
        }
    }
    let bodies = model(&masses, &format!("{equations}{potential}\n{energy}"));
    for (steps, expected) in [(0, -0.169075164), (1000, -0.169087605)] {
        let simulation = after(&bodies, &settings(Method::SymplecticEuler, "0.01"), steps);
        assert_near(simulation.get("energy").unwrap(), expected, 5e-10);
    }
}

#[test]
fn robertsons_kinetics_match_an_independent_solver() {
    let kinetics = model(
        "",
        "a' = -0.04*a + 1e4*b*c\nb' = 0.04*a - 1e4*b*c - 3e7*b^2\nc' = 3e7*b^2\na(0) = 1",
    );
    // From SciPy's Radau at a relative tolerance of 1e-12.
    let expected = [0.7158270687, 9.185534765e-6, 0.2841637457];
    let values = after(&kinetics, &settings(Method::Radau3, "0.01"), 4000).values();
    values
        .iter()
        .zip(expected)
        .for_each(|(&value, expected)| assert_near(value, expected, 1e-9 * expected));
    for dt in (0..=8).map(|power| format!("1e{power}")) {
        let values = after(&kinetics, &settings(Method::BackwardEuler, &dt), 100).values();
        assert!(values.iter().all(|&value| value > 0.0), "at {dt}: {values:?}");
        assert_near(values.iter().sum(), 1.0, 1e-12);
    }
}
