//! Live runs, their replays, and frame loops. Nothing here asserts a wall time.

use std::fs;
use std::sync::mpsc::channel;
use std::time::Duration;

use evenstep::{Accumulator, ErrorKind, Live, LiveRun, Model, Replay, Settings};
use tempfile::TempDir;

use crate::{after, assert_near, example, model, run, time, with_files};

const PUSHED: &str = r#"
run = { dt = "1 ms", steps = 300 }
parameters = { k = { value = 4, above = 0 }, c = "k/10" }
inputs.u = {}
system.equations = "x'' = u - k*x - c*x'\nx(0) = 1"
"#;

pub fn unpaced(model: &Model, settings: &Settings) -> Live {
    Live::new(model, settings).unwrap().speed(f64::INFINITY)
}

fn step_to(run: &LiveRun, tick: u64) {
    (run.timing().tick..tick).for_each(|_| run.step());
    while run.timing().tick < tick {
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_stamped_input_acts_on_one_tick_whatever_the_frames_last() {
    let model =
        Model::parse("run.dt = 0.01\ninputs.u = {}\nsystem.equations = \"x' = u\"").unwrap();
    for frame in [4, 35] {
        let mut simulation = model.start(&Settings::new()).unwrap();
        let mut accumulator = Accumulator::new(time("10 ms"), 5).unwrap();
        for now in (frame..=140).step_by(frame) {
            if (now - frame..now).contains(&13) {
                simulation.feed("u", time("13 ms"), &[1.0]).unwrap();
            }
            simulation
                .step(accumulator.advance(Duration::from_millis(frame as u64)).steps)
                .unwrap();
        }
        assert_eq!(simulation.tick(), 14);
        assert_near(simulation.get("x").unwrap(), 0.12, 1e-15);
    }
}

#[test]
fn a_silent_input_takes_its_safe_value_until_it_is_heard_again() {
    let text = "run.dt = 0.01\ninputs.u = { default = 5, timeout = 0.05, safe = -1 }";
    let mut simulation = Model::parse(text).unwrap().start(&Settings::new()).unwrap();
    let values = (1..=16).map(|tick| {
        simulation.step(1).unwrap();
        if [8, 10].contains(&tick) {
            simulation.set("u", 2.0).unwrap();
        }
        simulation.get("u").unwrap() as i32
    });
    assert_eq!(Vec::from_iter(values), [5, 5, 5, 5, -1, -1, -1, 2, 2, 2, 2, 2, 2, 2, -1, -1]);
    assert!(simulation.warnings()[0].contains("went silent 2 times"));
}

#[test]
fn a_repeated_sample_does_not_put_off_a_timeout() {
    for more in ["", ", interpolation = 'linear', lag = 0.01"] {
        let text = format!("run.dt = 0.01\ninputs.u = {{ timeout = 0.05, safe = -1{more} }}");
        let mut simulation = Model::parse(&text).unwrap().start(&Settings::new()).unwrap();
        for tick in 0..20 {
            simulation.feed("u", time("0"), &[9.0]).unwrap();
            assert!(tick < 8 || simulation.get("u").unwrap() == -1.0, "{more}: tick {tick}");
            simulation.step(1).unwrap();
        }
    }
}

#[test]
fn a_changed_parameter_acts_from_that_tick_and_leads_those_computed_from_it() {
    let mut simulation = after(
        &model("a = 1\nb = \"2*a\"", "x' = b\nx(0) = a"),
        &Settings::new().dt(time("0.5")),
        2,
    );
    simulation.set_parameter("a", 10.0).unwrap();
    simulation.step(2).unwrap();
    assert_eq!(simulation.get("x").unwrap(), 1.0 + 2.0 + 20.0);
}

#[test]
fn a_parameter_set_to_its_own_value_changes_no_bit() {
    for (name, parameter, value) in [
        ("cart-pole", "M", 1.0),
        ("bouncing-ball", "g", 9.81),
        ("motor", "", 0.0),
        ("drone", "", 0.0),
        ("cradle", "", 0.0),
        ("crane", "", 0.0),
    ] {
        let text = example(name);
        let text = if text.contains("[parameters]") {
            text.replace("[parameters]", "[parameters]\nspare = 0")
        } else {
            text + "\n[parameters]\nspare = 0"
        };
        let model = Model::parse(&text).unwrap();
        let steps = model.start(&Settings::new()).unwrap().steps().unwrap();
        let mut simulation = after(&model, &Settings::new(), steps * 3 / 7);
        simulation
            .set_parameter(if parameter.is_empty() { "spare" } else { parameter }, value)
            .unwrap();
        simulation.step(steps - steps * 3 / 7).unwrap();
        assert_eq!(simulation.hash(), run(&text).summary().hash, "{name}");
    }
}

#[test]
fn pauses_parameters_and_samples_are_in_the_outputs_and_the_replay() {
    let folder = TempDir::new().unwrap();
    let model = Model::parse(PUSHED).unwrap();
    let [log, live_rows, replayed_rows] =
        ["a.mcap", "a.csv", "b.csv"].map(|name| folder.path().join(name));
    let settings = Settings::new().set_expression("c", "k/5").every(7);
    let (sender, rows) = channel();
    let live = unpaced(&model, &settings).paused().log(&log).write_file(&live_rows);
    let mut live = live.on_row(move |row| sender.send(row.time).unwrap());
    let mut feeder = live.feeder();
    let running = live.start().unwrap();
    step_to(&running, 100);
    running.set_parameter("k", 9.0).unwrap();
    assert!(running.set_parameter("k", -1.0).unwrap_err().message().contains("must be above"));
    assert!(feeder.send(Some(time("0.2")), &[("u", 3.0)]).unwrap());
    assert_eq!(feeder.send(None, &[("v", 3.0)]).unwrap_err().kind(), ErrorKind::BadInput);
    running.set_paused(false);
    let summary = running.finish().unwrap();

    let mut expected = after(&model, &settings, 100);
    expected.set_parameter("k", 9.0).unwrap();
    expected.step(100).unwrap();
    expected.set("u", 3.0).unwrap();
    expected.step(100).unwrap();
    assert_eq!(summary.hash, expected.hash());
    assert_eq!(rows.iter().count(), 44);
    let replay = Replay::open(&log, &Settings::new()).unwrap().write_file(&replayed_rows);
    assert_eq!(replay.finish().unwrap().hash, summary.hash);
    assert_eq!(fs::read_to_string(live_rows).unwrap(), fs::read_to_string(replayed_rows).unwrap());
    let differing =
        Replay::open(&log, &Settings::new().set("c", 0.0)).unwrap().finish().unwrap_err();
    assert_eq!((differing.kind(), differing.tick()), (ErrorKind::NotReproduced, Some(7)));
}

#[test]
fn a_log_holds_the_models_files() {
    let text = r#"
        run = { dt = 0.1, steps = 20 }
        particles = [{ file = "bodies.csv" }]
        inputs.wind = { file = "./wind.csv" }
        forces = [{ kind = "field", acceleration = ["wind", "0", "0"] }]
    "#;
    let (model, beside) = with_files(
        text,
        &[("bodies.csv", "x,y\n0,0\n1,2\n"), ("wind.csv", "t,w\n0,1\n1,-1\n2,0\n")],
    );
    let elsewhere = TempDir::new().unwrap();
    let log = elsewhere.path().join("a.mcap");
    let summary =
        unpaced(&model.unwrap(), &Settings::new()).log(&log).start().unwrap().finish().unwrap();
    drop(beside);
    let replay = Replay::open(&log, &Settings::new()).unwrap();
    assert_eq!(replay.simulation().notes(), [""; 0]);
    assert_eq!(replay.finish().unwrap().hash, summary.hash);
}

#[test]
fn a_run_that_fails_live_fails_alike_offline_and_in_its_replay() {
    let folder = TempDir::new().unwrap();
    let log = folder.path().join("a.mcap");
    for (equations, every) in [
        ("x' = x^2\nx(0) = 1", 1),
        ("x' = x^2\nx(0) = 1", 50),
        ("x' = -1\nx(0) = 1\ny = log(x)", 7),
        ("x' = -1\nx(0) = 1\ny = log(x)", 500),
    ] {
        let model = model("", equations);
        let settings = Settings::new().dt(time("0.01")).steps(300).every(every);
        let errors = [
            model.run(&settings).unwrap_err(),
            unpaced(&model, &settings).log(&log).start().unwrap().finish().unwrap_err(),
            Replay::open(&log, &Settings::new()).unwrap().finish().unwrap_err(),
        ];
        // After a failure, `run` looks between the recorded ticks too.
        let rows =
            errors.each_ref().map(|error| (error.kind(), error.tick().unwrap().div_ceil(every)));
        assert_eq!(rows, [rows[0]; 3], "{errors:?}");
        assert!(
            !errors[0].help().contains("too long") || !equations.contains("log"),
            "{}",
            errors[0]
        );
    }
}

#[test]
fn a_log_cut_or_changed_anywhere_never_passes_as_whole() {
    let folder = TempDir::new().unwrap();
    let model = Model::parse(PUSHED).unwrap();
    let log = folder.path().join("a.mcap");
    let hash = unpaced(&model, &Settings::new().steps(20))
        .log(&log)
        .start()
        .unwrap()
        .finish()
        .unwrap()
        .hash;
    let whole = fs::read(&log).unwrap();
    let mut refused = 0;
    for at in (0..whole.len()).step_by(7) {
        let mut changed = whole.clone();
        changed[at] ^= 0x21;
        for bytes in [&whole[..at], &changed] {
            fs::write(&log, bytes).unwrap();
            match Replay::open(&log, &Settings::new()).and_then(Replay::finish) {
                Ok(summary) => assert!(summary.cut_short || summary.hash == hash, "byte {at}"),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 100);
}

#[test]
fn a_log_whose_length_was_changed_is_damaged() {
    let folder = TempDir::new().unwrap();
    let model = Model::parse(PUSHED).unwrap();
    let log = folder.path().join("a.mcap");
    unpaced(&model, &Settings::new()).log(&log).start().unwrap().finish().unwrap();
    let mut bytes = fs::read(&log).unwrap();
    let at = bytes.windows(11).position(|window| window == br#""steps":300"#).unwrap();
    bytes[at + 8] = b'1';
    fs::write(&log, bytes).unwrap();
    let error = Replay::open(&log, &Settings::new()).unwrap().finish().unwrap_err();
    assert!(error.message().contains("goes on past tick 100"), "{error}");
}

#[test]
fn a_run_stopped_between_rows_where_a_signal_has_no_value_replays() {
    let folder = TempDir::new().unwrap();
    let log = folder.path().join("a.mcap");
    let settings = Settings::new().dt(time("1")).every(10);
    let live = unpaced(&model("", "x' = 1\ny = 1/(x - 3)"), &settings).paused().log(&log);
    let running = live.start().unwrap();
    step_to(&running, 3);
    running.stop();
    let hash = running.finish().unwrap().hash;
    assert_eq!(Replay::open(&log, &Settings::new()).unwrap().finish().unwrap().hash, hash);
}
