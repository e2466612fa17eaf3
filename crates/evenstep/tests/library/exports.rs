//! Exported C is compiled with the system's compiler, and must have the bits of a run.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use evenstep::{Exported, Method, Model, Settings, Trim};
use evenstep_core::internal::Random;
use tempfile::{TempDir, tempdir};

use crate::{assert_refused, example, model_text};

const STRICT: &str = "-std=c99 -pedantic -Wall -Wextra -Werror";

fn parse(run: &str, parameters: &str, equations: &str, more: &str) -> Model {
    Model::parse(&format!("run = {{ {run} }}\n{}\n{more}", model_text(parameters, equations)))
        .unwrap()
}

fn export(model: &Model, settings: &Settings) -> (TempDir, Exported) {
    let folder = tempdir().unwrap();
    let exported = model.export(folder.path().join("m.c"), settings).unwrap();
    (folder, exported)
}

fn compile(folder: &Path, arguments: &str) -> Output {
    let arguments = format!("{STRICT} {arguments} -o test");
    Command::new("cc").args(arguments.split(' ')).current_dir(folder).output().unwrap()
}

/// Compiles some files, and says whether the program exits with 0.
#[track_caller]
fn passes(folder: &Path, arguments: &str) -> bool {
    let compiled = compile(folder, arguments);
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    Command::new(folder.join("test")).output().unwrap().status.success()
}

#[track_caller]
fn assert_exports(model: &Model, settings: &Settings) {
    let (folder, _) = export(model, settings);
    let header = fs::read_to_string(folder.path().join("m.h")).unwrap();
    assert!(passes(folder.path(), "m.c m_test.c"), "{header}");
}

#[test]
fn the_gallery_has_its_bits() {
    let names =
        "arm bouncing-ball buck car cart-pole drone fall fpu heat kinetics motor quadrotor rlc";
    for name in names.split(' ') {
        let model = Model::parse(&example(name)).unwrap();
        // A step of the plate's 225 implicit equations is long, where `fma` is in software.
        assert_exports(&model, &Settings::new().steps(if name == "heat" { 20 } else { 1000 }));
    }
}

#[test]
fn an_optimiser_changes_no_bit_or_is_refused() {
    let (folder, _) = export(&Model::parse(&example("double-pendulum")).unwrap(), &Settings::new());
    assert!(passes(folder.path(), "-O3 -march=native -std=gnu99 m.c m_test.c"));
    let refused = compile(folder.path(), "-ffast-math m.c m_test.c");
    assert!(String::from_utf8_lossy(&refused.stderr).contains("without -ffast-math"));
}

/// A mass on a spring, with each of some other features or not.
fn random_model(random: &mut Random) -> Model {
    let mut pick =
        |options: &[&'static str]| options[(random.uniform() * options.len() as f64) as usize];
    let equations = [
        "x'' = -k*x + drive + u + force\nx(0) = 1",
        pick(&[
            "drive = 0",
            "drive = 3*sign(sin(7*t))",
            "drive = noise()",
            "drive = curve(x)",
            "drive = -0.4*x'",
        ]),
        pick(&[
            "",
            "when x < 0.2: x' = -0.6*x'",
            "when x < -0.1: x' = 0",
            "when x' > 0 and x > 0: n = n + 1",
        ]),
        pick(&[
            "",
            "h'' = -9.81 + 12*(t > 2.5)\nh(0) = 0.1\nwhen h < 0: h' = -0.4*h'",
            "y' = 900*(x - y^3)/(1 + 899*slow)",
        ]),
    ];
    let blocks = [
        "[inputs.u]\n[tables.curve]\naxes = [[-1, 0, 0.5, 2]]\nvalues = [1, 0, 2, -1]",
        "[blocks.seen]\nkind = 'sensor'\nsignal = 'x'\nrate = '25 Hz'\nnoise = 0.01",
        pick(&["", "delay = '70 ms'", "delay = '40 ms'\ndropout = 0.3"]),
        "[blocks.force]\nkind = 'pid'\nrate = '50 Hz'\nmeasurement = 'seen'\nkp = 1\nki = 0.5\nkd = 0.1\nlimits = [-1, 1]",
        pick(&["", "[metrics]\npeak = { max = 'x' }\neffort = { rms = 'force' }"]),
    ];
    parse("dt = 0.01, duration = 4", "k = 4\nslow = 1", &equations.join("\n"), &blocks.join("\n"))
}

#[test]
fn random_models_have_their_bits_under_every_method() {
    let mut random = Random::new(3, 0, 0);
    for &method in Method::ALL {
        let settings = Settings::new().method(method);
        // Some methods take only some models.
        let mut models = std::iter::repeat_with(|| random_model(&mut random)).take(20);
        let model = models.find(|model| model.run(&settings).is_ok());
        let model = model
            .unwrap_or_else(|| parse("dt = 0.01, duration = 4", "", "x'' = -sin(x)\nx(0) = 1", ""));
        assert_exports(&model, &settings);
    }
}

#[test]
fn the_rare_paths_have_their_bits() {
    let implicit = |dt: f64| format!("dt = {dt}, steps = 60, method = 'backward-euler'");
    for (run, equations) in [
        // Huge angles and quotients, and Newton's method in a loop.
        (
            "dt = '1/3', start = 1e9, steps = 200".to_owned(),
            "x' = sin(t^2) + cos(-t^9) + atan(tan(t^3))\ny = mod(t^4, 0.7)",
        ),
        ("dt = 0.1, steps = 50".to_owned(), "x' = 1 - y\nsolve y: y + exp(y) = x"),
        // A fold, a root that falls to zero, and a rate that overflows.
        (implicit(0.5), "x' = 1000*(x - x^3/3 - y)\ny' = x\nx(0) = 2"),
        (implicit(0.5), "h' = -sqrt(h)\nh(0) = 1"),
        (implicit(0.01), "v' = 1e-9*(exp((30 - v)/0.025) - 1) - v"),
    ] {
        assert_exports(&parse(&run, "", equations, ""), &Settings::new());
    }
}

#[test]
fn a_parameter_that_is_offered_acts_as_if_it_were_set_and_the_test_can_fail() {
    let more = "[blocks.y]\nkind = 'sensor'\nsignal = 'x'\ndelay = 'late'";
    let model = parse(
        "dt = 0.01, steps = 99",
        "k = 4\nw = 'sqrt(k)'\nlate = 0.02",
        "x'' = -w*y\nx(0) = k",
        more,
    );
    let (folder, exported) = export(&model, &Settings::new());
    assert_eq!(exported.fixed_parameters, ["late"]);
    let halves = parse("dt = 0.1", "a = 0.5\nb = 3", "x' = a\nx(0) = b + 0.5", "");
    assert!(export(&halves, &Settings::new()).1.fixed_parameters.is_empty());
    for (name, value, is_offered) in [("k", 7.0, true), ("late", 0.03, false)] {
        let (other, _) = export(&model, &Settings::new().set(name, value));
        fs::copy(other.path().join("m_test.c"), folder.path().join("m_test.c")).unwrap();
        assert_eq!(passes(folder.path(), "m.c m_test.c"), is_offered);
    }
}

#[test]
fn a_trimmed_model_starts_from_its_point() {
    let model = Model::parse(&example("motor")).unwrap().trimmed(&Trim::new()).unwrap();
    assert_exports(&model, &Settings::new().steps(500));
}

#[test]
fn names_stay_text_and_two_models_link_together() {
    let equations = "θ'' = -int*θ - theta  # */ #error ??/ /* \\\nθ(0) = NULL\ntheta_dot = I";
    let first = Model::parse(&format!(
        "run.dt = 0.1\nparameters = {{ int = 1, theta = 2, NULL = 3, I = 4 }}\nsystem.equations = \"\"\"{}\"\"\"",
        equations.replace('\\', "\\\\"),
    ));
    let (folder, _) = export(&first.unwrap(), &Settings::new());
    let stateless = parse("dt = 0.1", "", "y = 2*u", "[inputs.u]");
    stateless.export(folder.path().join("2nd-model.c"), &Settings::new()).unwrap();
    let program = r#"
        #include <stddef.h>
        #include "m.h"
        #include "2nd-model.h"
        int main(void) {
            m_model first;
            x2nd_model_model second;
            m_defaults(&first);
            x2nd_model_defaults(&second);
            first.parameters.NULL_ = 5;
            if (m_init(&first) || x2nd_model_init(&second)) return 1;
            second.inputs.u = first.outputs.theta + first.outputs.theta_dot;
            return x2nd_model_step(&second) || second.outputs.y != 18 || first.outputs.theta_dot_ != 0;
        }
    "#;
    fs::write(folder.path().join("both.c"), program.trim_end().to_owned() + "\n").unwrap();
    assert!(passes(folder.path(), "m.c 2nd-model.c both.c"));
}

#[test]
fn what_cannot_be_exported_is_named_and_no_file_is_lost() {
    let folder = tempdir().unwrap();
    let to = |model: &Model, name: &str| model.export(folder.path().join(name), &Settings::new());
    let of_gallery = |name| to(&Model::parse(&example(name)).unwrap(), "m.c");
    assert_refused(of_gallery("cradle"), "particles cannot be exported");
    assert_refused(of_gallery("cart-pole-plant"), "the input `force` has a `timeout`");
    assert_refused(to(&parse("dt = 0.1", "", "x' = -delay(x, 1)", ""), "m.c"), "`delay(…)`");
    assert_refused(
        to(&parse("dt = 1", "", "x' = x^2\nx(0) = 1", ""), "m.c"),
        "the test would repeat",
    );

    let model = parse("dt = 0.1", "", "x' = 1", "");
    assert_refused(to(&model, "m.cpp"), "such as plant.c");
    assert_refused(to(&model, "a\"b.c"), "such as plant.c");
    fs::write(folder.path().join("m.h"), "mine").unwrap();
    assert_refused(to(&model, "m.c"), "no export wrote it");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    to(&model, "other.c").unwrap();
    to(&model, "other.c").unwrap();
}
