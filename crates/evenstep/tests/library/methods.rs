//! What each method promises.

use evenstep::{ErrorKind, Method, Model, Settings, Stepper, Time};

use crate::{after, assert_near, backends, model, settings, time};

/// The order observed on a model that defines its own `error`, or the refusal's advice.
fn observed_order(model: &Model, method: Method, tuned_rate: i128) -> Result<f64, String> {
    // Small enough for the leading term to dominate, and large enough to stay above rounding.
    let rate = match method.order() {
        _ if matches!(method, Method::Rk8 | Method::BlanesCasas8) => tuned_rate,
        1 => 1000,
        2 | 3 => 100,
        4 | 5 => 16,
        6 => 8,
        _ => 3,
    };
    let largest_error = |rate: i128| {
        let settings = Settings::new().method(method).dt(Time::from_fraction(1, rate).unwrap());
        let run =
            model.run(&settings.duration(time("4"))).map_err(|error| error.help().to_owned())?;
        Ok::<f64, String>(run.signal("error").unwrap().iter().copied().fold(0.0, f64::max))
    };
    Ok(libm::log2(largest_error(rate)? / largest_error(2 * rate)?))
}

/// Two methods of order 8 are tuned for a small leading term, which then dominates in a narrow range
/// of steps. `tuned_rate` is a number of steps a second in that range.
fn assert_orders(equations: &str, is_separable: bool, tuned_rate: i128) {
    let model = model("", equations);
    for method in crate::methods() {
        match observed_order(&model, method, tuned_rate) {
            Ok(order) => {
                assert!((order - f64::from(method.order())).abs() < 0.2, "{method}: {order}")
            }
            Err(advice) => {
                assert!(
                    !is_separable && !method.accepts_velocity_dependence(),
                    "{method}: {advice}"
                );
                assert!(advice.contains("rk4"));
            }
        }
    }
}

#[test]
fn orders_hold_on_a_nonlinear_problem() {
    assert_orders(
        "x'' = x - 2*x^3\nx(0) = 1/cosh(2)\nx'(0) = tanh(2)/cosh(2)\nerror = abs(x - 1/cosh(t - 2))",
        true,
        6,
    );
}

#[test]
fn orders_hold_on_a_forced_problem() {
    assert_orders("x'' = -4*x + 5*cos(3*t)\nerror = abs(x - cos(2*t) + cos(3*t))", true, 4);
}

#[test]
fn orders_hold_on_a_damped_problem() {
    assert_orders(
        "x'' = -5*x - 2*x'\nx(0) = 1\nx'(0) = -1\nerror = abs(x - exp(-t)*cos(2*t))",
        false,
        4,
    );
}

#[test]
fn orders_hold_with_a_first_order_state_beside() {
    let equations = "x'' = -z\nz' = x' + x - z\nx'(0) = 1\nerror = hypot(x - sin(t), z - sin(t))";
    assert_orders(equations, false, 4);
}

/// A model of q1, p1, q2 and p2, which start from the parameters a, b, c and d.
fn hamiltonian(energy: &str) -> Model {
    let pairs = "q1' = diff(H, p1)\np1' = -diff(H, q1)\nq2' = diff(H, p2)\np2' = -diff(H, q2)";
    let starts = "q1(0) = a\np1(0) = b\nq2(0) = c\np2(0) = d";
    model("a = 0\nb = 0\nc = 0\nd = 0\nm = 2", &format!("{pairs}\n{starts}\nH = {energy}"))
}

const SEPARABLE: &str = "p1^2/(2*m) + p2/3*p2 + (q1^2 + q2^2)/2 + q1^2*q2 - q2^3/3";
const INSEPARABLE: &str = "(1 + q2^2)*p1^2/2 + (1 + q1^2)*p2^2/2 + q1^2 + q2^2";
const POINT: [f64; 4] = [0.3, 0.4, -0.2, 0.5];

fn flow(model: &Model, method: Method, from: [f64; 4], steps: u64) -> Vec<f64> {
    let named = ["a", "b", "c", "d"].into_iter().zip(from);
    // At the shorter step, the errors of rk8 are too small to tell it from a symplectic method.
    let dt = if method == Method::Rk8 { "1.5" } else { "0.5" };
    let settings =
        named.fold(settings(method, dt), |settings, (name, value)| settings.set(name, value));
    after(model, &settings, steps).values()
}

/// The largest entry of MᵀJM − J, where M is the Jacobian of one step.
fn symplectic_defect(model: &Model, method: Method) -> f64 {
    let column = |index: usize| -> Vec<f64> {
        let [above, below] = [1e-5, -1e-5].map(|offset| {
            let mut point = POINT;
            point[index] += offset;
            flow(model, method, point, 1)
        });
        above.iter().zip(below).map(|(above, below)| (above - below) / 2e-5).collect()
    };
    let m = [0, 1, 2, 3].map(column);
    let form = |u: &[f64], v: &[f64]| u[0] * v[1] - u[1] * v[0] + u[2] * v[3] - u[3] * v[2];
    let pairs = [(0, 1, 1.0), (2, 3, 1.0), (0, 2, 0.0), (0, 3, 0.0), (1, 2, 0.0), (1, 3, 0.0)];
    pairs.iter().map(|&(i, j, expected)| (form(&m[i], &m[j]) - expected).abs()).fold(0.0, f64::max)
}

#[test]
fn exactly_the_methods_that_claim_it_are_symplectic() {
    let separable = hamiltonian(SEPARABLE);
    for method in crate::methods() {
        let defect = symplectic_defect(&separable, method);
        assert!(
            if method.is_symplectic() { defect < 1e-9 } else { defect > 1e-6 },
            "{method}: {defect}"
        );
    }
    let inseparable = hamiltonian(INSEPARABLE);
    assert!(symplectic_defect(&inseparable, Method::ImplicitMidpoint) < 1e-9);
    assert!(symplectic_defect(&inseparable, Method::Gauss4) < 1e-9);
    assert!(symplectic_defect(&inseparable, Method::Rk4) > 1e-6);
}

#[test]
fn exactly_the_methods_that_claim_it_are_reversible() {
    let model = hamiltonian(SEPARABLE);
    for method in crate::methods() {
        let there_and_reversed = |from| {
            let end = flow(&model, method, from, 5);
            [end[0], -end[1], end[2], -end[3]]
        };
        let back = there_and_reversed(there_and_reversed(POINT));
        let miss = back.iter().zip(POINT).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(
            if method.is_reversible() { miss < 1e-14 } else { miss > 1e-6 },
            "{method}: {miss}"
        );
    }
}

#[test]
fn stepping_allocates_nothing() {
    let model = model("k = 1", "x'' = -k*sin(x) + tanh(cos(t))\nx(0) = 1\nenergy = x'^2");
    for method in crate::methods() {
        for backend in backends() {
            let settings = settings(method, "0.01").backend(backend);
            let mut simulation = model.start(&settings).unwrap();
            let mut batch = model.start_batch(&settings, &[("k", &[1.0, 2.0, 3.0])]).unwrap();
            let mut stepper = Stepper::new(method, time("0.01"), 1).unwrap();
            let mut x = [1.0];
            let mut v = [0.0];
            let counted = allocation_counter::measure(|| {
                for count in [1, 600] {
                    simulation.step(count).unwrap();
                    simulation.get("energy").unwrap();
                    batch.step(count).unwrap();
                    stepper.step_separable(&mut x, &mut v, |x, _, a| a[0] = -x[0]).unwrap();
                }
            });
            assert_eq!(counted.count_total, 0, "{method} on {backend}");
        }
    }
}

#[test]
fn a_streamed_run_takes_no_more_memory_for_being_longer() {
    let model = model("", "x'' = -x\nx(0) = 1");
    let peak = |steps| {
        let run = evenstep::Run::new(
            model.start(&settings(Method::Verlet, "0.01").steps(steps)).unwrap(),
        );
        allocation_counter::measure(|| {
            drop(run.unwrap().write_csv(std::io::sink()).finish().unwrap())
        })
        .bytes_max
    };
    assert_eq!(peak(200_000), peak(10));
}

#[test]
fn implicit_steps_are_solved_to_rounding() {
    // Backward Euler on y' = −y² is a quadratic, and on a linear decay a division.
    let quadratic =
        after(&model("", "y' = -y^2\ny(0) = 1"), &settings(Method::BackwardEuler, "6"), 1);
    assert_near(quadratic.get("y").unwrap(), 1.0 / 3.0, 6e-17);
    let stiff =
        after(&model("", "y' = -1e20*y\ny(0) = 1"), &settings(Method::BackwardEuler, "1"), 2);
    assert_near(stiff.get("y").unwrap() * 1e40, 1.0, 1e-15);
    // Gauss methods keep quadratic invariants exactly, so any drift is the solver's, or comes from
    // rounding the tableau. Together they must be well under an ulp a step.
    let top = model(
        "",
        "a' = b*c\nb' = -2*a*c\nc' = a*b\na(0) = 0.6\nb(0) = 0.8\nnorm = a^2 + b^2 + c^2",
    );
    for method in [Method::ImplicitMidpoint, Method::Gauss4] {
        assert_near(
            after(&top, &settings(method, "0.3"), 10_000).get("norm").unwrap(),
            1.0,
            10_000.0 * f64::EPSILON / 10.0,
        );
    }
}

#[test]
fn newton_copes_with_awkward_but_solvable_steps() {
    for (equations, dt, steps, expected) in [
        // The rate is the difference of two terms near 1, long after the state is tiny.
        ("y' = 1 - exp(y)\ny(0) = 1", "5", 400, 0.0),
        ("y' = -y\ny(0) = 1", "10", 2000, 0.0),
        // Past the pole at dt = 1, each step divides by 1 − dt.
        ("y' = y\ny(0) = 1", "3", 2, 0.25),
        // The first correction overshoots a diode's knee by hundreds of e-foldings.
        ("y' = 1000*(10 - y) - 1e-9*(exp(y/0.025) - 1)\ny(0) = 0", "1", 5, 0.7464),
        // A tank runs dry.
        ("y' = -sqrt(max(y, 0))\ny(0) = 1", "0.01", 300, 0.0),
        ("y' = -sqrt(y)\ny(0) = 1", "0.01", 300, 0.0),
        // A false root lies beyond the pole.
        ("y' = -y/(0.001 + y)\ny(0) = 1", "0.03", 100, 0.0),
        ("y' = -y/(1e-6 + y)\ny(0) = 1", "0.01", 300, 0.0),
        // The first correction leaves the domain of the root.
        ("y' = 0.01 - sqrt(y)\ny(0) = 4", "10", 50, 1e-4),
    ] {
        let simulation = after(&model("", equations), &settings(Method::BackwardEuler, dt), steps);
        assert_near(simulation.get("y").unwrap(), expected, 1e-15 + 1e-4 * expected);
    }
}

#[test]
fn a_rectifier_switches_on_inside_a_step() {
    let rectifier = model("", "1e-6*v' = 1e-14*(exp((10*sin(314*t) - v)/0.025) - 1) - v/1e4");
    // The last stage, from SciPy's root finder.
    let v = after(&rectifier, &settings(Method::Radau3, "0.001"), 1).get("v").unwrap();
    assert_near(v, 2.41782, 5e-6);
}

#[test]
fn of_several_roots_a_step_takes_the_one_that_short_steps_lead_to() {
    // y + h·sin y = y₀ has many roots for large h. One lies between 0 and y₀, as the truth does.
    let model = model("from = 1", "y' = -sin(y)\ny(0) = from");
    for from in (10..30).map(|tenths| f64::from(tenths) / 10.0) {
        for dt in ["3", "10", "30", "100"] {
            let y = after(&model, &settings(Method::BackwardEuler, dt).set("from", from), 1)
                .get("y")
                .unwrap();
            assert!(0.0 < y && y < from, "from {from} by {dt}: {y}");
        }
    }
}

#[test]
fn a_step_with_no_solution_fails_by_name() {
    // y = y₀ + 0.1·y² has a root while y₀ ≤ 2.5, which holds for five steps from 1.
    let mut simulation = model("", "z' = -z\ny' = y^2\ny(0) = 1")
        .start(&settings(Method::BackwardEuler, "0.1"))
        .unwrap();
    let error = simulation.step(100).unwrap_err();
    assert_eq!(
        (error.kind(), error.tick(), simulation.tick()),
        (ErrorKind::NoConvergence, Some(6), 5)
    );
    assert!(error.message().contains("`y`"), "{error}");
    let jump = model("", "y' = -sign(y)\ny(0) = 0.25")
        .run(&settings(Method::BackwardEuler, "0.1").steps(9));
    assert_eq!(jump.unwrap_err().tick(), Some(3));
}

#[test]
fn an_implicit_method_steps_a_long_rod() {
    const CELLS: usize = 3000;
    let angle = std::f64::consts::PI / (CELLS + 1) as f64;
    // Written in a scrambled order, which the solver must undo to find the band.
    let cell = |i: usize| {
        format!(
            "u{i}' = u{} - 2*u{i} + u{}\nu{i}(0) = {}\n",
            i - 1,
            i + 1,
            libm::sin(angle * i as f64)
        )
    };
    let equations: String = (0..CELLS).map(|i| cell(i * 1013 % CELLS + 1)).collect();
    let rod = model("", &format!("{equations}u0 = 0\nu{} = 0", CELLS + 1));
    let decay = 1.0 + 1e5 * 4.0 * libm::pow(libm::sin(angle / 2.0), 2.0);
    let middle = after(&rod, &settings(Method::BackwardEuler, "1e5"), 3).get("u1500").unwrap();
    assert_near(middle, libm::sin(angle * 1500.0) / libm::pow(decay, 3.0), 1e-10);
}
