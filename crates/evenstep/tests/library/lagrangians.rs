//! Primes on expressions and on definitions.

use evenstep::{Method, Model};
use libm::{cos, log, sin};

use crate::bad_input::assert_refused;
use crate::{after, assert_all_near, assert_near, model, model_text, settings};

#[test]
fn a_triple_pendulum_from_its_lagrangian_moves_as_its_known_equations_say() {
    let start = "θ[i](0) = 0.4*i for i in 1..3";
    let lagrangian = format!(
        "r[0] = [0, 0]\nr[i] = r[i-1] + [sin(θ[i]), -cos(θ[i])] for i in 1..3\n\
         L = sum(dot(r[i]', r[i]')/2 - g*r[i][1] for i in 1..3)\n\
         diff(L, θ[i]')' = diff(L, θ[i]) - c*θ[i]' for i in 1..3\n{start}"
    );
    // With unit masses and lengths, links i and j share the 4 − max(i, j) masses below both.
    let known = format!(
        "sum((4 - max(i, j))*(cos(θ[i] - θ[j])*θ[j]'' + sin(θ[i] - θ[j])*θ[j]'^2) for j in 1..3) = \
         -(4 - i)*g*sin(θ[i]) - c*θ[i]' for i in 1..3\n{start}\nθ[i]'(0) = 0 for i in 1..3"
    );
    let [found, expected] = [lagrangian, known].map(|equations| {
        let simulation =
            after(&model("g = 9.81\nc = 0.1", &equations), &settings(Method::Rk4, "0.002"), 1000);
        ["θ[1]", "θ[2]", "θ[3]'"].map(|name| simulation.get(name).unwrap())
    });
    assert_all_near(&found, &expected, 1e-10);
}

#[test]
fn a_top_precesses_steadily_at_the_rate_that_theory_gives() {
    // Steady precession needs m·g·l = φ'·(C·ω − A·φ'·cos θ), where ω is the spin about the axis.
    let top = model(
        "A = 2\nC = 1\nω = 20\nrate = 0.3\nweight = \"rate*(C*ω - A*rate*cos(0.6))\"",
        "L = A*(θ'^2 + (φ'*sin(θ))^2)/2 + C*(ψ' + φ'*cos(θ))^2/2 - weight*cos(θ)\n\
         diff(L, [θ', φ', ψ'])' = diff(L, [θ, φ, ψ])\n\
         θ(0) = 0.6\nφ'(0) = rate\nψ'(0) = ω - rate*cos(0.6)",
    );
    let simulation = after(&top, &settings(Method::Rk4, "0.01"), 1000);
    assert_all_near(&["θ", "φ"].map(|name| simulation.get(name).unwrap()), &[0.6, 3.0], 1e-10);
}

#[test]
fn a_momentum_may_be_differentiated_in_any_form() {
    let velocity = |equations: &str, name: &str| {
        after(&model("", equations), &settings(Method::Rk4, "0.001"), 1000).get(name).unwrap()
    };
    // A rocket obeys Tsiolkovsky's law, and a relativistic particle has v = t/√(1 + t²).
    assert_near(velocity("(m*v)' = m'*(v - 3)\nm' = -1\nm(0) = 2", "v"), 3.0 * log(2.0), 1e-11);
    assert_near(velocity("p = (2 - t)*v\np' = 1", "v"), 1.0, 1e-11);
    assert_near(velocity("diff(-sqrt(1 - x'^2), x')' = 1", "x'"), f64::sqrt(0.5), 1e-11);
}

#[test]
fn a_prime_on_a_definition_adds_no_state() {
    let model = model(
        "",
        "x'' = -x\nx(0) = 1\ntip = x^2 + t\nspeed = tip'\npush = speed'\nforce = x''\njerk = force'",
    );
    assert_eq!(model.signals(), ["x", "x'", "tip", "speed", "push", "force", "jerk"]);
    let values = after(&model, &settings(Method::Rk4, "0.001"), 1000).values();
    assert_all_near(&values[3..], &[1.0 - sin(2.0), -2.0 * cos(2.0), -cos(1.0), sin(1.0)], 1e-11);
}

#[test]
fn an_assignment_is_still_an_equation_where_a_derivative_needs_one() {
    assert_eq!(model("", "v = x'\nv' = -x").signals(), ["v", "x"]);
    assert_eq!(model("", "v = x'\na = v'\n2*a = -x").signals(), ["x", "v", "a"]);
}

#[test]
fn a_rate_that_cannot_be_found_is_refused() {
    assert_refused(&model_text("", "y' = 1 + §(2*z')'\nz' = y"), &["circular"]);
    let text = "inputs.u = {}\nsystem.equations = \"x' = §(u*t)'\"";
    assert_refused(text, &["`u` comes from outside"]);
}

#[test]
fn a_prime_on_a_jump_is_refused() {
    let table = "[tables.f]\naxes = [0, 1, 3]\nvalues = [0, 2, 3]\n";
    for (equations, words) in [
        ("road = if(t < 1, 0, 0.1)\nx'' = road' - x' - x", "jumps by 0.1 at t = 1"),
        ("road = 0.1*(t > 0)\nx'' = road' - x' - x", "jumps by 0.1 at t = 0"),
        ("road = if(t < 2e-8, 0, sin(1e8*t))\nx' = road'", "jumps by 0.909"),
        ("road = mod(t, 3)\nx' = road'", "jumps by -3 at t = 3"),
        ("road = min(t, 2)\nx'' = road''", "jumps by -1 at t = 2"),
        ("y = if(abs(t - 1.5) < 0.1, 1, 0)\nx' = y'", "jumps by 1 at t = 1.4"),
        ("y = if(t < 1, 0, 360)\nx' = y'", "jumps by 360"),
        ("y = 360*floor(t)\nx' = y'", "jumps by 360"),
        ("y = t + 2*pi*floor(t)\nx' = y'", "jumps by 6.28"),
        ("y = 1e7 + (t > 1)\nx' = y'", "jumps by 1 at"),
        ("y = if(t > 1 and s > 1.5, 1, 0)\ns' = 1\nx' = y'", "jumps by 1 at"),
        ("m = if(t < 1, 1, 2)\n(m*v)' = 1", "at t = 1"),
        ("m = if(x > -5, 1, 2)\n(m*x')' = -1", "at x = -5"),
        ("x'' = (f(t))''", "monotone-cubic"),
    ] {
        let model = Model::parse(&format!("{table}{}", model_text("", equations)));
        crate::assert_refused(
            model.and_then(|model| model.start(&settings(Method::Rk4, "0.01"))),
            words,
        );
    }
}

#[test]
fn a_prime_on_pieces_that_meet_gives_their_change() {
    // x' = y' from x = y makes x = y.
    for pieces in [
        "if(t < 1, t^2, 2*t - 1)",
        "if(t < 1, 10*t^3 - 15*t^4 + 6*t^5, 1)",
        "(t > 0.3)*(t - 0.3)",
        "if(t > 0, sin(t), 0)",
        "if(mod(t, 1) < 0.5, mod(t, 1), 1 - mod(t, 1))",
        "min(mod(t, 1), 1 - mod(t, 1))",
        "sign(t - 1)*(t - 1)^2 + 1",
    ] {
        let model = model("", &format!("y = {pieces}\nx' = y'"));
        let values = after(&model, &settings(Method::Rk4, "0.01"), 170).values();
        assert_near(values[0], values[1], 1e-8);
    }
    let wrapping = model("", "y = wrap(5*t)\nx' = y'");
    assert_near(after(&wrapping, &settings(Method::Rk4, "0.01"), 200).values()[0], 10.0, 1e-12);
}

#[test]
fn a_jump_is_told_from_a_corner_on_a_clock_that_starts_late() {
    let start = |pieces: &str| {
        let text = format!("run.start = 1700000000\nsystem.equations = \"x' = ({pieces})'\"");
        Model::parse(&text).unwrap().start(&settings(Method::Rk4, "0.01"))
    };
    crate::assert_refused(start("t + if(t > 1700000001, 100, 0)"), "jumps by 100");
    assert!(start("if(t > 1700000001, 3*(t - 1700000001), 0)").is_ok());
    assert!(start("mod(20*t, 360)").is_ok());
}

#[test]
fn whether_the_pieces_meet_depends_on_the_parameters() {
    let model = model("top = 1", "y = if(t < 1, t, top)\nx' = y'");
    assert!(model.start(&settings(Method::Rk4, "0.01")).is_ok());
    crate::assert_refused(
        model.start(&settings(Method::Rk4, "0.01").set("top", 1.5)),
        "jumps by 0.5",
    );
}
