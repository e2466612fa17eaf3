//! Exported C is compiled with the system's compiler, and must have the bits of a run.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use evenstep::{Export, Exported, Model, Settings, Trim};
use evenstep_core::internal::Random;
use tempfile::{TempDir, tempdir};

use crate::{assert_refused, example, model_text, with_files};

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

/// A private `plain_step` would clash with the public function of `plain.c`.
#[track_caller]
fn assert_no_file_name_clashes(source: &str) {
    let public =
        ["defaults", "init", "step", "model", "state", "inputs", "outputs", "parameters", "DT"];
    let code = source.split("/*").filter_map(|part| Some(part.split_once("*/")?.1));
    let words =
        code.flat_map(|it| it.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    for (prefix, suffix) in words.filter_map(|word| word.rsplit_once('_')) {
        assert!(prefix.eq_ignore_ascii_case("m") || !public.contains(&suffix), "{prefix}_{suffix}");
    }
}

#[track_caller]
fn assert_exports(model: &Model, settings: &Settings) {
    let (folder, _) = export(model, settings);
    let header = fs::read_to_string(folder.path().join("m.h")).unwrap();
    assert!(passes(folder.path(), "m.c m_test.c"), "{header}");
    let [source, test] =
        ["m.c", "m_test.c"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    assert_no_file_name_clashes(&source);
    assert_no_file_name_clashes(&test);
    // The method's loop then takes every step, and each multiply-add is in software.
    if source.contains("step_plainly") {
        assert!(
            passes(folder.path(), "-DEVENSTEP_SMALL -DEVENSTEP_HAS_FMA=0 m.c m_test.c"),
            "{header}"
        );
    }
}

#[test]
fn the_gallery_has_its_bits() {
    let names = "arm bouncing-ball buck car cart-pole cart-pole-plant drone fall fpu heat kinetics motor quadrotor rlc";
    for name in names.split(' ') {
        let model = Model::parse(&example(name)).unwrap();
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
            "drive = -delay(clamp(x', -0.5, 0.5), 0.237)",
            "drive = -0.3*delay(x + force, 0.05 + 0.048*sin(3*t), 0.1)",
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
        "[inputs.u]",
        pick(&[
            "",
            "delay = 0.035\ntimeout = 0.05\nsafe = -1",
            "interpolation = 'linear'\nlag = 0.183",
        ]),
        "[tables.curve]\naxes = [[-1, 0, 0.5, 2]]\nvalues = [1, 0, 2, -1]",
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
    for method in crate::methods() {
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

/// Its stamps fall between the ticks, repeat, and arrive late and out of order. Some cells are missing.
fn awkward_log(random: &mut Random) -> String {
    let mut stamp = 0.0;
    let mut row = |_| {
        stamp +=
            [0.0, 0.003, 0.01, 0.0371, 0.4][(random.uniform() * random.uniform() * 5.0) as usize];
        let second = if random.uniform() < 0.2 {
            String::new()
        } else {
            (6.0 * random.uniform() - 3.0).to_string()
        };
        format!("{stamp:.4},{:.4},{},{second}\n", stamp + 0.1 * random.uniform(), random.uniform())
    };
    "t,came,a,b\n".to_owned() + &String::from_iter((0..200).map(&mut row))
}

#[test]
fn inputs_have_their_bits_with_every_key_and_in_filters() {
    let logged = "file = 'log.csv'\ntime = 't'\n";
    let linear = "interpolation = 'linear'\nangles = ['b']\n";
    for (seed, (keys, more)) in (0..).zip([
        (format!("{logged}{linear}timeout = 0.2\nsafe = 2"), ""),
        (format!("{logged}{linear}arrival = 'came'\nlag = 0.125"), ""),
        (
            format!("{logged}arrival = 'came'"),
            "[blocks.clock]\nkind = 'pll'\nsource = 'z'\ncorrect = true",
        ),
        (format!("{logged}delay = 0.055\ntimeout = 0.1"), ""),
        (format!("{linear}lag = 0.205\ndelay = 0.02\ntimeout = 0.07\nsafe = 3"), ""),
        (String::new(), "[blocks.clock]\nkind = 'pll'\nsource = 'z'"),
    ]) {
        let text = format!(
            "run = {{ dt = 0.01, duration = 2 }}\n{}\n[inputs.z]\ncolumns = ['a', 'b']\ndefault = 0.5\n{keys}\n{more}\n\
             [blocks.f]\nkind = 'kalman'\nperiod = 0.03\nequations = \"p' = z.b - p\"\nprocess_noise = 1\nhistory = 0.08\n\
             measurements = [{{ source = 'z', measured = 'z.a', predicted = 'p + p^3', noise = 0.1, gate = 3 }}]",
            model_text(
                "",
                "x' = z.a*z.b - x + delay(z.b, 0.1)\nx(0) = z.a\nwhen z.b > x: x = x + 0.1"
            ),
        );
        let (model, _beside) =
            with_files(&text, &[("log.csv", &awkward_log(&mut Random::new(seed, 0, 0)))]);
        let model = model.unwrap();
        assert_exports(&model, &Settings::new());
        let folder = tempdir().unwrap();
        Export::new(&model, &Settings::new()).block("f").write(folder.path().join("m.c")).unwrap();
        assert!(passes(folder.path(), "m.c m_test.c"), "{text}");
    }
}

#[test]
fn blocks_alone_have_the_bits_that_they_have_in_their_loop() {
    let alone = |name: &str, blocks: &str| {
        let export = Export::new(&Model::parse(&example(name)).unwrap(), &Settings::new());
        let folder = tempdir().unwrap();
        let exported =
            blocks.split(',').fold(export, Export::block).write(folder.path().join("m.c")).unwrap();
        assert!(passes(folder.path(), "m.c m_test.c"), "{name}");
        (folder, exported)
    };
    alone("drone", "nav");
    alone("drone", "gps,nav");
    let (folder, exported) = alone("motor", "speed,current");
    assert_eq!(exported.dt, 0.001);
    // It has only the parameters that it reads, and its size is as it says. Speed is limited to 100.
    let program = format!(
        "#include \"m.h\"\nint main(void) {{\nm_model m;\nm_defaults(&m);\nm.parameters.target = 3;\nm.inputs.angle = 1;\n\
         m.inputs.angle_dot = 20;\nreturn m_init(&m) || m.outputs.speed != 24 || m.outputs.current != 4*0.15 + 4*0.003\n\
         || sizeof m.parameters != 16 || sizeof m != {};\n}}\n",
        exported.bytes
    );
    fs::write(folder.path().join("own.c"), program).unwrap();
    assert!(passes(folder.path(), "m.c own.c"));
}

#[test]
fn floats_stay_near_and_use_no_double() {
    let more = "[tables.curve]\naxes = [[-1, 0, 0.5, 2]]\nvalues = [1, 0, 2, -1]";
    let equations = "x' = curve(x) - y + 0.1*noise()\nsolve y: y + exp(y) = x + 2\nz = hypot(x, mod(t, 0.7001))^1.3";
    let own = parse("dt = 0.01, steps = 200", "", equations, more);
    let of_gallery = ["spring", "motor", "drone", "bouncing-ball", "kinetics"]
        .map(|name| Model::parse(&example(name)).unwrap());
    for model in of_gallery.into_iter().chain([own]) {
        let folder = tempdir().unwrap();
        Export::new(&model, &Settings::new().steps(200))
            .float32()
            .write(folder.path().join("m.c"))
            .unwrap();
        assert!(passes(folder.path(), "-Wdouble-promotion -Wfloat-conversion m.c m_test.c"));
        let printed =
            String::from_utf8(Command::new(folder.path().join("test")).output().unwrap().stdout)
                .unwrap();
        let part: f64 =
            printed.split_once("which is ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
        assert!(part > 1e-9 && part < 2e-4, "{printed}");
    }
}

#[test]
fn the_count_of_operations_follows_the_model() {
    let counts = |method: &str, equations: &str| {
        let (_, exported) = export(
            &parse(&format!("dt = 0.1, method = '{method}'"), "k = 2", equations, ""),
            &Settings::new(),
        );
        [exported.operations, exported.retry_operations]
    };
    // One more operation in the rate is one more in each stage.
    for (method, stages) in [("euler", 1), ("rk4", 4)] {
        let [plain, retries] = counts(method, "x' = x*k");
        assert_eq!(counts(method, "x' = sqrt(x*x)*k")[0], plain + 2 * stages);
        assert_eq!(retries, 0);
    }
    assert!(counts("rk4", "x' = 1\nwhen x > 1: x = 0")[1] > 0);
}

#[test]
fn a_delay_of_under_a_step_is_built_in() {
    let sensor = "[blocks]\ny = { kind = 'sensor', signal = 'x', delay = 'late' }";
    let model = parse(
        "dt = 0.01, steps = 9",
        "late = { value = 0.001, below = 0.05 }",
        "x' = 1 - y",
        sensor,
    );
    assert_eq!(export(&model, &Settings::new()).1.fixed_parameters, ["late"]);
}

#[test]
fn blocks_alone_start_from_the_whole_models_trim_and_report_a_nan() {
    let blocks = "[blocks]\no = { kind = 'pid', setpoint = 1, measurement = 'x', kp = 6 }\n\
                  u = { kind = 'pid', setpoint = 'o', measurement = 'x', kp = 3, ki = 8 }\n[trim]";
    let model = parse("dt = 0.01, steps = 50", "", "x' = u - 0.7*x - 0.3", blocks);
    let folder = tempdir().unwrap();
    Export::new(&model, &Settings::new()).block("u").write(folder.path().join("m.c")).unwrap();
    assert!(passes(folder.path(), "m.c m_test.c"));
    let host = "#include <math.h>\n#include \"m.h\"\nint main(void) { m_model m; m_defaults(&m); m_init(&m); \
                m.inputs.x = INFINITY; return m_step(&m) != M_STATUS_NOT_FINITE; }\n";
    fs::write(folder.path().join("host.c"), host).unwrap();
    assert!(passes(folder.path(), "m.c host.c"));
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
    let delayed = parse("dt = 0.1", "", "x' = -delay(x, 1)", "[blocks.u]\nkind = 'custom'");
    assert_refused(to(&delayed, "m.c"), "the custom block `u`");
    let motor = Export::new(&Model::parse(&example("motor")).unwrap(), &Settings::new());
    let write = |export: Export, name: &str| export.write(folder.path().join(name));
    assert_refused(write(motor.clone().block("volt"), "m.c"), "did you mean `volts`");
    assert_refused(write(motor.clone().block("angle"), "m.c"), "no sampled block");
    assert_refused(write(motor.clone().float32(), "m.fmu"), "in doubles");
    assert_refused(write(motor.clone().fmi(2), "m.c"), "are for an FMU");
    assert_refused(write(motor.platform("win"), "m.fmu"), "unknown platform");
    assert_refused(to(&parse("dt = 1", "", "x' = x^2\nx(0) = 1", ""), "m.c"), "is checked against");

    let model = parse("dt = 0.1", "", "x' = 1", "");
    assert_refused(to(&model, "m.cpp"), "end the name with .c or .fmu");
    assert_refused(to(&model, "a\"b.c"), "end the name with .c or .fmu");
    fs::write(folder.path().join("m.h"), "mine").unwrap();
    assert_refused(to(&model, "m.c"), "no export wrote it");
    fs::write(folder.path().join("m.fmu"), "mine").unwrap();
    assert_refused(to(&model, "m.fmu"), "no export wrote it");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    to(&model, "other.c").unwrap();
    to(&model, "other.c").unwrap();
}
