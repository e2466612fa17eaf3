//! `[parts]`, which puts other models inside one.

use evenstep::internal::Bundle;
use evenstep::{Method, Model, Settings};

use crate::includes::load;
use crate::{after, assert_near, example, settings};

const MOTOR: &str = r#"
[run]
dt = 1

[parameters]
lag = { value = 0.5, above = 0 }
rate = "1/lag"

[inputs.command]

[system]
equations = """
gap(w) = command - w
w' = rate*gap(w)
"""
"#;

#[test]
fn each_copy_has_its_own_parameters_and_inputs() {
    let (model, folder) = load(&[
        (
            "model.toml",
            "parameters = { lag = 0.25, rate = 100 }\n\
             system.equations = \"mix = [2, 3]*lag*rate/25\\ntotal = front.w + pair.rear.w\"\n\
             parts.front = { file = \"lib/motor.toml\", parameters = { lag = \"4*lag\" }, inputs = { command = \"mix[0]\" } }\n\
             parts.pair = { file = \"lib/pair.toml\", inputs = { u = \"mix[1]\" } }\n\
             parts.spare.file = \"lib/motor.toml\"",
        ),
        ("lib/pair.toml", "include = [\"rear.toml\"]\nparameters.lag = 2\ninputs.u = {}"),
        (
            "lib/rear.toml",
            "parts.rear = { file = \"motor.toml\", parameters.lag = \"lag\", inputs.command = \"u\" }",
        ),
        ("lib/motor.toml", MOTOR),
    ]);
    let bundle = Bundle::of(&model.unwrap()).unwrap();
    drop(folder);
    let model = bundle.open().unwrap();
    let mut simulation =
        model.start(&settings(Method::Rk4, "0.001").set("spare.lag", 0.2)).unwrap();
    simulation.set("spare.command", 5.0).unwrap();
    simulation.step(1000).unwrap();
    let rise = |lag: f64| 1.0 - libm::exp(-1.0 / lag);
    assert_near(simulation.get("total").unwrap(), 2.0 * rise(1.0) + 3.0 * rise(2.0), 1e-12);
    assert_near(simulation.get("spare.w").unwrap(), 5.0 * rise(0.2), 1e-10);
    let negative = model.start(&settings(Method::Rk4, "1").set("lag", -1.0)).unwrap_err();
    assert!(negative.message().contains("`front.lag` is -4.0, but must be above"), "{negative}");
}

/// The noise of their sensors is keyed by name, so it is switched off.
#[test]
fn the_gallerys_models_do_as_parts_what_they_do_alone() {
    for name in [
        "bouncing-ball",
        "double-pendulum",
        "fpu",
        "heat",
        "car",
        "buck",
        "motor",
        "servo",
        "arm",
        "cart-pole",
        "drone",
        "quadrotor",
    ] {
        let quiet = |line: &str| match line.starts_with("noise =") || line.starts_with("dropout =")
        {
            true => format!("{} = 0\n", line.split(' ').next().unwrap()),
            false => format!("{line}\n"),
        };
        let mut text = String::new();
        let mut is_sensor = false;
        for line in example(name).lines() {
            is_sensor = line.contains("\"sensor\"") || (is_sensor && !line.starts_with('['));
            text += &if is_sensor { quiet(line) } else { format!("{line}\n") };
        }
        let (model, _folder) =
            load(&[("model.toml", "parts.p.file = \"own.toml\""), ("own.toml", &text)]);
        let alone = after(&Model::parse(&text).unwrap(), &Settings::new(), 200);
        let same = Settings::new().method(alone.method()).dt(alone.dt());
        let part = after(&model.unwrap_or_else(|error| panic!("{error}")), &same, 200);
        let names = Vec::from_iter(alone.signals().iter().map(|signal| format!("p.{signal}")));
        assert_eq!(part.signals(), names, "{name}");
        assert_eq!(format!("{:?}", part.values()), format!("{:?}", alone.values()), "{name}");
        assert_eq!(format!("{:?}", part.metrics()), format!("{:?}", alone.metrics()), "{name}");
    }
}

#[test]
fn a_parts_log_is_filtered_by_its_own_columns_and_parameters() {
    let own = "parameters.least = 1\nsystem.equations = \"quality = 2*u\"\n\
               inputs.u = { file = \"log.csv\", column = \"u\", keep = \"quality >= least and row < 3\" }";
    let (model, _folder) = load(&[
        (
            "model.toml",
            "run.dt = 1\nparameters = { quality = 9, least = -9 }\nparts.p.file = \"lib/own.toml\"",
        ),
        ("lib/own.toml", own),
        ("lib/log.csv", "t,u,quality\n0,1,1\n1,2,1\n2,3,0\n3,4,1\n"),
    ]);
    assert_eq!(after(&model.unwrap(), &Settings::new(), 3).get("p.quality").unwrap(), 4.0);
}

#[test]
fn a_change_in_a_part_makes_it_another_model() {
    let start = |equations: &str| {
        let own = format!("system.equations = \"{equations}\"");
        let (model, _folder) =
            load(&[("model.toml", "run.dt = 1\nparts.p.file = \"own.toml\""), ("own.toml", &own)]);
        model.unwrap().start(&Settings::new()).unwrap()
    };
    let saved = start("x' = 1").checkpoint();
    assert!(start("x'  =  1 # the same").restore(&saved).is_ok());
    assert!(start("x' = 2").restore(&saved).is_err());
}

#[test]
fn errors_point_into_the_right_file() {
    for (keys, part, place, words) in [
        (
            "",
            "system.equations = \"a' = a + b*a + k\\nb = 1\"",
            "own.toml:1:36",
            "`k`, in the part `p`",
        ),
        ("", "system.equations = \"a' = (a\"", "own.toml:1:26", "closed"),
        ("", "\nblocks.u = { kind = \"pid\", measurement = \"u + z\" }", "own.toml:2:47", "`z`"),
        ("", "[[particles]]", "own.toml:1:3", "cannot have particles"),
        ("", "[sytem]", "own.toml:1:2", "`system`"),
        ("", "parts.q.file = \"model.toml\"", "own.toml:1:16", "include each other"),
        ("parameters.lg = 1", MOTOR, "model.toml:4:12", "`lag`"),
        ("inputs.comand = 1", MOTOR, "model.toml:4:8", "`command`"),
        ("inputs.command = \"k + kk\"", MOTOR, "model.toml:4:23", "unknown name `kk`"),
        ("inputs.u = 1", "inputs.u.delay = 1", "model.toml:4:8", "drop its `delay`"),
        ("input.command = 1", MOTOR, "model.toml:4:1", "`inputs`"),
    ] {
        let whole = format!("parameters.k = 1\n[parts.p]\nfile = \"own.toml\"\n{keys}");
        let error = load(&[("model.toml", &whole), ("own.toml", part)]).0.unwrap_err().to_string();
        assert!(error.contains(place) && error.contains(words), "{place} {words}\n{error}");
    }
}

#[test]
fn a_part_is_recorded_whole_and_its_loose_ends_are_named() {
    let car = |part: &str| {
        let text = format!(
            "run = {{ dt = 0.1, steps = 1, record = ['front'] }}\nparts.front = {{ file = 'motor.toml', {part} }}"
        );
        load(&[("model.toml", &text), ("motor.toml", MOTOR)]).0.unwrap().start(&Settings::new())
    };
    let loose = car("parameters.lag = 1").unwrap();
    assert!(loose.notes().concat().contains("`front.command` is not connected"));
    assert_eq!(evenstep::Run::new(loose).unwrap().signals(), ["front.w", "front.command"]);
    assert!(car("inputs.command = 1").unwrap().notes().is_empty());
    assert!(car("parameters.lag = -1").unwrap_err().to_string().contains("model.toml:2:"));

    let scored = format!("{MOTOR}[metrics]\nerror = {{ rms = 'w', at = 'command' }}");
    let connected = "parts.front = { file = 'motor.toml', inputs.command = 1 }";
    let error = load(&[("model.toml", connected), ("motor.toml", &scored)]).0.unwrap_err();
    assert!(error.message().contains("connected to a signal"), "{error}");
}

#[test]
fn a_part_keeps_rows_by_their_number() {
    let (model, _folder) = load(&[
        ("model.toml", "run = { dt = 10, steps = 3 }\nparts.a.file = 'part.toml'"),
        ("part.toml", "inputs.u = { file = 'u.csv', keep = 'row < 3' }"),
        ("u.csv", "t,u\n0,1\n10,2\n20,3\n30,4\n"),
    ]);
    let rows = model.unwrap().run(&Settings::new()).unwrap();
    assert_eq!(rows.signal("a.u").unwrap(), [1.0, 2.0, 3.0, 3.0]);
}
