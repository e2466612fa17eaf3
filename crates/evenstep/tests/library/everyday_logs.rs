//! Logs and tables as people have them, which are easy to misread.

use evenstep::{Model, Result, Settings};
use evenstep_core::internal::Random;
use tempfile::TempDir;

use crate::assert_all_near;

/// A run's rows, and all that it had to say.
#[derive(Debug)]
struct Outcome {
    rows: evenstep::Trajectory,
    said: String,
}

impl Outcome {
    fn signal(&self, name: &str) -> &[f64] {
        self.rows.signal(name).unwrap()
    }

    #[track_caller]
    fn assert_says(&self, words: &str) {
        assert!(self.said.contains(words), "{}\nshould say: {words}", self.said);
    }
}

fn load(model: impl AsRef<[u8]>, files: &[(&str, &[u8])]) -> (Result<Model>, TempDir) {
    let folder = TempDir::new().unwrap();
    for (name, contents) in files.iter().chain(&[("model.toml", model.as_ref())]) {
        std::fs::write(folder.path().join(name), contents).unwrap();
    }
    (Model::load(folder.path().join("model.toml")), folder)
}

fn run_model(model: impl AsRef<[u8]>, files: &[(&str, &[u8])]) -> Result<Outcome> {
    let (model, _folder) = load(model, files);
    let model = model?;
    let notes = model.start(&Settings::new())?.notes().to_vec();
    let rows = model.run(&Settings::new())?;
    let said = [notes, rows.summary().warnings.clone()].concat().join("\n");
    Ok(Outcome { rows, said })
}

/// Runs `z' = equation`, where the input `u` has these keys and this log.
fn run_with(run: &str, equation: &str, keys: &str, log: impl AsRef<[u8]>) -> Result<Outcome> {
    let model = format!(
        "run = {{ {run} }}\nsystem.equations = \"z' = {equation}\"\n[inputs.u]\nfile = 'log.csv'\n{keys}"
    );
    run_model(model, &[("log.csv", log.as_ref())])
}

fn run(run: &str, keys: &str, log: impl AsRef<[u8]>) -> Result<Outcome> {
    run_with(run, "1", keys, log)
}

#[track_caller]
fn assert_refused(outcome: Result<Outcome>, words: &[&str]) {
    let error = outcome.unwrap_err().to_string();
    words.iter().for_each(|words| assert!(error.contains(words), "{error}\nshould say: {words}"));
}

const LINEAR: &str = "interpolation = 'linear'";

#[test]
fn logs_on_both_sides_of_midnight_meet() {
    let model = |origin: &str| {
        format!(
            "run = {{ dt = 1, steps = 4, origin = '{origin}' }}\ninputs.a.file = 'a'\ninputs.b.file = 'b'"
        )
    };
    let files: [(&str, &[u8]); 2] = [
        ("a", b"time,a\n23:59:58,1\n23:59:59,2\n00:00:00,3\n00:00:01,4\n00:00:02,5\n"),
        ("b", b"time,b\n00:00:00,3\n00:00:01,4\n00:00:02,5\n"),
    ];
    let outcome = run_model(model("first-sample"), &files).unwrap();
    assert_eq!(outcome.signal("a"), [1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(outcome.signal("b"), [3.0, 3.0, 3.0, 4.0, 5.0]);
    outcome.assert_says("b is taken to start in the next day");
    let outcome = run_model(model("00:00:01"), &files).unwrap();
    assert_eq!([&outcome.signal("a")[..2], &outcome.signal("b")[..2]], [[4.0, 5.0]; 2]);
}

#[test]
fn logs_of_one_day_stay_on_it() {
    let model = "run = { dt = '6 h', steps = 3 }\ninputs.a.file = 'a'\ninputs.b.file = 'b'";
    let files: [(&str, &[u8]); 2] =
        [("a", b"t,a\n02:00,1\n08:00,2\n"), ("b", b"t,b\n14:00,3\n20:00,4\n")];
    assert_eq!(run_model(model, &files).unwrap().signal("b"), [3.0, 3.0, 3.0, 4.0]);
}

#[test]
fn the_remedy_for_a_clock_that_restarts_works() {
    let first = (0..20).map(|row| format!("{},{row}\n", 100 * row));
    let second = (0..12).map(|row| format!("{},{}\n", 30 + 100 * row, 100 + row));
    let log = format!("millis,a\n{}", first.chain(second).collect::<String>());
    assert_refused(run("dt = 0.5, steps = 2", "", &log), &["line 22", "keep = \"row < 20\""]);
    assert_eq!(
        run("dt = 0.5, steps = 2", "keep = 'row < 20'", &log).unwrap().signal("u"),
        [0.0, 5.0, 10.0]
    );
    assert_eq!(
        run("dt = 0.5, steps = 2", "keep = 'row >= 20'", &log).unwrap().signal("u"),
        [100.0, 104.0, 109.0]
    );
}

#[test]
fn stamps_are_read_in_their_own_unit_and_column() {
    let nanoseconds =
        "%time,lat\n1646632431600000000,1\n1646632432600000000,2\n1646632433600000000,3\n";
    let outcome = run("dt = 1, steps = 2, origin = 'first-sample'", "", nanoseconds).unwrap();
    assert_eq!(outcome.signal("u"), [1.0, 2.0, 3.0]);
    outcome.assert_says("nanoseconds");
    assert_eq!(
        run("dt = 0.5, steps = 2", "", "Time (10 ms),q\n0,1\n100,2\n").unwrap().signal("u"),
        [1.0, 1.0, 2.0]
    );
    let time_is_second = "speed,time\n0.0,0\n2.0,1\n3.0,2\n3.5,3\n";
    assert_eq!(
        run("dt = 1, steps = 3", "", time_is_second).unwrap().signal("u"),
        [0.0, 2.0, 3.0, 3.5]
    );
    let cut = "0.007,1.011,3326339\n-0.017,-0.007,1.011,3326345\n-0.017,-0.007,1.012,3326351\n";
    let outcome =
        run("dt = '6 ms', steps = 1, origin = 'first-sample'", "time = 4\ntime_unit = 'ms'", cut)
            .unwrap();
    assert_eq!(outcome.signal("u.column3"), [1.011, 1.012]);
    outcome.assert_says("cut short");
}

#[test]
fn two_clocks_side_by_side_need_two_inputs() {
    let log = "t,a,t,b\n0,1,0,5\n1,2,2,6\n";
    assert_refused(
        run("dt = 1, steps = 2", "column = 'b'", log),
        &["columns 1 and 3 are both `t`"],
    );
    assert_eq!(
        run("dt = 1, steps = 2", "column = 'b'\ntime = 3", log).unwrap().signal("u"),
        [5.0, 5.0, 6.0]
    );
}

#[test]
fn a_stopwatch_is_not_taken_for_the_time_of_day() {
    let log = "Time,q\n00:00,1\n01:00,2\n02:00,3\n";
    let minutes = "dt = 60, steps = 2, origin = 'first-sample'";
    let hours = "dt = '1 h', steps = 2, origin = 'first-sample'";
    assert_refused(run(minutes, "", log), &["stopwatch", "time_unit = \"mm:ss\""]);
    for (run_keys, keys, log, expected) in [
        (minutes, "time_unit = 'mm:ss'", log, [1.0, 2.0, 3.0]),
        (minutes, "time_unit = 'hh:mm'", log, [1.0; 3]),
        (minutes, "", &log.replace("Time", "Time (mm:ss)"), [1.0, 2.0, 3.0]),
        (minutes, "", &log.replace("Time", "Time (hh:mm)"), [1.0; 3]),
        (hours, "time_unit = 'hh:mm'", &log.replace("02:", "25:"), [1.0, 2.0, 2.0]),
        (hours, "", log, [1.0, 2.0, 3.0]),
        (minutes, "", "Time,q\n09:00,1\n09:01,2\n10:30,3\n", [1.0, 2.0, 2.0]),
    ] {
        assert_eq!(run(run_keys, keys, log).unwrap().signal("u"), expected, "{keys} {log}");
    }
}

#[test]
fn a_unit_of_numbers_and_a_form_of_clock_do_not_stand_for_each_other() {
    let minutes = "dt = 60, steps = 2, origin = 'first-sample'";
    let seconds = "dt = 1, steps = 2, origin = 'first-sample'";
    let times_of_day = "Time,q\n17:30,1\n17:31,2\n17:32,3\n";
    let stopwatch = "Time,q\n47:30,1\n47:31,2\n47:32,3\n";
    for unit in ["s", "ms", "min", "h"] {
        let keys = format!("time_unit = '{unit}'");
        assert_eq!(
            run("dt = 30, steps = 2, origin = 'first-sample'", &keys, times_of_day)
                .unwrap()
                .signal("u"),
            [1.0, 1.0, 2.0],
            "{unit}"
        );
        assert_eq!(run(seconds, &keys, stopwatch).unwrap().signal("u"), [1.0, 2.0, 3.0], "{unit}");
    }

    for form in ["hh:mm", "mm:ss"] {
        let numbers = "Time,q\n0.5,1\n0.75,2\n";
        let refusal = run(minutes, &format!("time_unit = '{form}'"), numbers);
        assert_refused(refusal, &["`time_unit` is for stamps such as 17:30", "0.5", "days"]);

        let arrivals = "Time,q,got\n17:30,1,0.5\n17:31,2,0.75\n";
        let keys = format!("arrival = 'got'\narrival_unit = '{form}'");
        assert_refused(run(minutes, &keys, arrivals), &["`arrival_unit` is for stamps"]);
    }
}

#[test]
fn nanoseconds_since_a_boot_are_not_taken_for_a_date() {
    let seconds = "dt = 1, steps = 2, origin = 'first-sample'";
    let log = |first: u64, interval: u64| {
        format!("time,q\n{first},1\n{},2\n{},3\n", first + interval, first + 2 * interval)
    };
    // Half an hour and twenty days after a boot, which are dates in milliseconds and microseconds.
    for first in [1_800_000_000_000, 1_728_000_000_000_000] {
        let since_boot = log(first, 1_000_000_000);
        assert_refused(run(seconds, "", &since_boot), &["since a boot", "time_unit"]);
        let told = run(seconds, "time_unit = 'ns'", &since_boot).unwrap();
        assert_eq!(told.signal("u"), [1.0, 2.0, 3.0]);
    }
    let dated = run(seconds, "", log(1_800_000_000_000, 1_000)).unwrap();
    assert_eq!(dated.signal("u"), [1.0, 2.0, 3.0]);
}

#[test]
fn a_spreadsheets_dates_are_not_taken_for_seconds() {
    let log = "Time,q\n45872.0,1\n45872.5,2\n45873.0,3\n";
    let half_days = "dt = '12 h', steps = 2, origin = 'first-sample'";
    for run_keys in [
        half_days,
        "dt = 0.25, duration = '1 h', origin = 'first-sample'",
        "dt = '12 h', steps = 2",
    ] {
        assert_refused(run(run_keys, "", log), &["time_unit = \"days\""]);
    }
    assert_eq!(run(half_days, "time_unit = 'days'", log).unwrap().signal("u"), [1.0, 2.0, 3.0]);
    let minutes = "time,q\n0,1\n0.000694444444444444,2\n0.00138888888888889,3\n";
    assert_refused(run("dt = 1, duration = 120", "", minutes), &["time_unit = \"days\""]);
    let as_seconds = run("dt = 0.5, steps = 2, origin = 'first-sample'", "", log).unwrap();
    assert_eq!((as_seconds.signal("u"), &*as_seconds.said), (&[1.0, 2.0, 3.0][..], ""));
}

#[test]
fn an_angle_that_wraps_turns_the_short_way() {
    let half_way = |heading: &str, from: f64, to: f64, keys: &str| {
        let log = format!("t,{heading}\n0,{from}\n1,{to}\n");
        let outcome = run("dt = 0.5, steps = 2", &format!("{LINEAR}\n{keys}"), log).unwrap();
        (outcome.signal("u")[1], outcome.said.contains("angles = []"))
    };
    assert_eq!(half_way("heading (deg)", 359.0, 1.0, ""), (360.0, true));
    assert_eq!(half_way("heading (deg)", 359.0, 1.0, "angles = []"), (180.0, false));
    assert_eq!(half_way("heading (deg)", 359.0, 1.0, "angles = ['u']"), (360.0, false));
    assert_eq!(half_way("h (deg_rel)", 359.0, 1.0, "angles = ['u']"), (360.0, false));
    assert_eq!(half_way("h", 359.0, 1.0, "angles = ['u']"), (360.0, false));
    assert_eq!(half_way("gps_course", 300.0, 40.0, ""), (350.0, true));
    assert_eq!(half_way("lon (°)", -179.0, 179.0, ""), (-180.0, true));
    let (yaw, _) = half_way("yaw", 3.0, -3.0, "");
    assert_all_near(&[yaw], &[std::f64::consts::PI], 1e-15);
    for (heading, from, to) in [
        ("joint (deg)", 0.0, 270.0),
        ("heading (deg)", 0.0, 360.0),
        ("heading (deg)", 0.0, 720.0),
        ("yaw_rate", 179.0, -179.0),
        ("yaw (deg/s)", 179.0, -179.0),
        ("T (degC)", 359.0, 1.0),
        ("Oven (deg C)", 20.0, 350.0),
        ("w (rad s-1)", 3.0, -3.0),
        ("heading", 2.0, 6.0),
    ] {
        assert_eq!(half_way(heading, from, to, ""), ((from + to) / 2.0, false), "{heading}");
    }
}

#[test]
fn a_wrapped_heading_follows_the_unwrapped_one() {
    let mut random = Random::new(14, 0, 0);
    for _ in 0..20 {
        let turning = (0..60).scan(0.0, |heading: &mut f64, _| {
            *heading += (200.0 * random.uniform() - 60.0).round();
            Some(*heading)
        });
        let turning: Vec<f64> = turning.collect();
        let rows = turning
            .iter()
            .enumerate()
            .map(|(t, heading)| format!("{t},{}\n", heading.rem_euclid(360.0)));
        let outcome = run(
            "dt = 0.5, steps = 118",
            LINEAR,
            format!("t,heading\n{}", rows.collect::<String>()),
        )
        .unwrap();
        for (tick, read) in outcome.signal("u").iter().enumerate() {
            let truth = (turning[tick / 2] + turning[tick.div_ceil(2)]) / 2.0;
            assert_eq!((read - truth).rem_euclid(360.0), 0.0);
        }
    }
}

#[test]
fn a_gap_is_told_of_or_times_out() {
    let log = "t,a\n0,2\n0.01,2\n0.02,2\n0.03,2\n50,100\n50.01,100\n";
    let outcome = run("dt = 12.5, steps = 4", LINEAR, log).unwrap();
    outcome
        .assert_says("has a gap from t = 0.03 to t = 50.0, where samples are otherwise 0.01 apart");
    run("dt = 12.5, steps = 4", "", log).unwrap().assert_says("`u` holds across it");
    let outcome =
        run("dt = 12.5, steps = 6", &format!("{LINEAR}\ntimeout = 20\nsafe = -1"), log).unwrap();
    assert_eq!(outcome.signal("u"), [2.0, 2.0, -1.0, -1.0, 100.0, 100.0, -1.0]);
    outcome.assert_says("went silent 2 times");
    assert_eq!(
        run("dt = 1, steps = 100", LINEAR, "t,a\n0,0\n1,1\n1.1,0\n2,0\n100,5\n").unwrap().said,
        ""
    );
}

/// With samples on ticks, a linear signal is safe at just the ticks at which a held one is.
#[test]
fn linear_and_held_signals_time_out_alike_and_resume() {
    let mut random = Random::new(15, 0, 0);
    for _ in 0..20 {
        let ticks = (0..40).filter(|_| random.uniform() < 0.3).chain([40]);
        let log = format!("t,a\n{}", ticks.map(|tick| format!("{tick},7\n")).collect::<String>());
        let keys = "timeout = 3\nsafe = -1";
        let held = run("dt = 1, steps = 50", keys, &log).unwrap();
        let linear =
            run_with("dt = 1, steps = 50", "u", &format!("{keys}\n{LINEAR}"), &log).unwrap();
        assert_eq!(linear.signal("u"), held.signal("u"), "{log}");
        let silences = |outcome: &Outcome| {
            outcome.said.lines().find(|line| line.contains("silent")).map(String::from)
        };
        assert_eq!(silences(&linear), silences(&held));

        let text = format!(
            "run.dt = 1\nsystem.equations = \"z' = u\"\n[inputs.u]\nfile = 'a'\n{keys}\n{LINEAR}"
        );
        let (model, _folder) = load(text, &[("a", log.as_bytes())]);
        let model = model.unwrap();
        let first_part = crate::after(&model, &Settings::new(), 17);
        let mut resumed = model.start(&Settings::new()).unwrap();
        resumed.restore(&first_part.checkpoint()).unwrap();
        resumed.step(33).unwrap();
        assert_eq!(resumed.get("z").unwrap(), linear.signal("z")[50]);
    }
}

#[test]
fn samples_between_ticks_are_counted_and_the_step_named_sees_them() {
    let pulse = "t,a\n0,0\n0.12,100\n0.18,0\n1,0\n";
    for keys in ["", LINEAR] {
        let outcome = run_with("dt = 0.1, duration = 1", "u", keys, pulse).unwrap();
        outcome.assert_says("no tick saw 1 sample of `u`");
        outcome.assert_says("dt = 0.05 would");
    }
    let finer = run_with("dt = 0.05, duration = 1", "u", "", pulse).unwrap();
    assert!(finer.signal("u").contains(&100.0) && finer.said.is_empty());
    let steady = "t,a\n0,1\n0.12,1\n0.15,1\n0.18,2\n0.18,3\n1,3\n";
    assert!(!run_with("dt = 0.1, duration = 1", "u", "", steady).unwrap().said.contains("no tick"));
}

#[test]
fn a_log_that_starts_late_says_so() {
    let log = "t,a\n5,100\n6,0\n10,0\n";
    run("dt = 1, steps = 10", "", log).unwrap().assert_says("has none until t = 5.0");
    assert_eq!(run("dt = 1, steps = 10", "default = 0", log).unwrap().said, "");
    let one_column = "t,a,b\n0,1,\n1,1,\n2,1,5\n3,1,5\n4,1,5\n";
    run("dt = 1, steps = 4", "", one_column)
        .unwrap()
        .assert_says("`u.b` has the value of its first sample");
}

const GBK: &[u8] =
    b"\xca\xb1\xbc\xe4(ms),\xce\xc2\xb6\xc8,\xcb\xd9\xb6\xc8\n0,1,5\n500,2,6\n1000,3,7\n";

#[test]
fn a_name_that_does_not_decode_is_blamed_on_the_encoding() {
    let half_seconds = "dt = 0.5, steps = 2";
    for keys in ["column = '温度'", ""] {
        assert_refused(run(half_seconds, keys, GBK), &["another encoding", "encoding = "]);
    }
    for keys in ["column = '温度'\nencoding = 'gbk'", "column = 2"] {
        assert_eq!(run(half_seconds, keys, GBK).unwrap().signal("u"), [1.0, 2.0, 3.0]);
    }
    assert_refused(run(half_seconds, "encoding = 'klingon'", GBK), &["unknown encoding"]);
    let micro = b"t (\xb5s),v\n0,1\n500000,2\n";
    assert_refused(run(half_seconds, "", micro), &["another encoding"]);
    assert_eq!(
        run(half_seconds, "encoding = 'latin1'", micro).unwrap().signal("u"),
        [1.0, 2.0, 2.0]
    );
    assert_refused(
        run(half_seconds, "", b"t,v\n0,\x961\n1,2\n2,3\n"),
        &["row 2", "another encoding"],
    );
}

#[test]
fn a_degree_sign_from_excel_does_no_harm() {
    for heading in ["Temp (°C)", "Temp [°C]", "Temp °C", "Temp°C"] {
        let text = format!("t;{heading};p\r\n0;20,5;1\r\n1;21,5;1\r\n");
        let legacy: Vec<u8> = text.chars().map(|character| character as u8).collect();
        for keys in [String::new(), format!("column = '{heading}'")] {
            let [clean, saved] =
                [text.as_bytes(), &legacy].map(|log| run("dt = 1, steps = 1", &keys, log).unwrap());
            assert_eq!(saved.rows.summary().values, clean.rows.summary().values);
            let (name, _) =
                clean.rows.summary().values.iter().find(|(_, value)| *value == 21.5).unwrap();
            assert_eq!((saved.signal(name), &*saved.said), (&[20.5, 21.5][..], ""));
        }
    }
}

#[test]
fn a_models_undecodable_bytes_matter_only_where_they_are_used() {
    let model = |rest: &[u8]| [b"# 20 \xb0C\nrun = { dt = 1, steps = 1 }\n", rest].concat();
    let outcome = run_model(model(b"system.equations = \"z' = 2 # \xb0C/s\""), &[]).unwrap();
    assert_eq!(outcome.signal("z"), [0.0, 2.0]);
    for rest in [&b"system.equations = \"z' = \xb5\""[..], b"parameters.\xb5 = 1"] {
        assert_refused(run_model(model(rest), &[]), &["not UTF-8", ":3:"]);
    }
    assert_refused(run_model(model(b"system.equations = [1, # \xb0C\n2]"), &[]), &["list"]);
    let typeset =
        "run = { dt = 1, steps = 1 }\nsystem.equations = \"z' = ω\"\n[parameters]\nω = −2";
    assert_eq!(run_model(typeset, &[]).unwrap().signal("z"), [0.0, -2.0]);
}

#[test]
fn the_lengths_of_a_scene_have_one_unit() {
    let scene = |tables: &[&str], forces: &str| {
        let groups =
            tables.iter().map(|table| format!("[[particles]]\nmass = 1\ntable = '''{table}'''\n"));
        run_model(
            format!("run = {{ dt = 1, steps = 1 }}\n{}{forces}", groups.collect::<String>()),
            &[],
        )
    };
    assert_refused(scene(&["x (mm),y (mm),vx (m/s)\n1000,0,1"], ""), &["`x (mm)`", "`vx (m/s)`"]);
    assert_refused(scene(&["x (m),y (m),radius (cm)\n0,0,1"], ""), &["`x (m)`", "`radius (cm)`"]);
    assert_refused(
        scene(&["x,y,vx (km/s),vy (km/h)\n0,0,1,1"], ""),
        &["`vx (km/s)`", "`vy (km/h)`"],
    );
    assert_refused(scene(&["x (m),y (m),vx (mph)\n0,0,1"], ""), &["`vx (mph)`"]);
    assert_refused(
        scene(&["x (m),y (m)\n0,0", "x (km),y (km)\n1,0"], ""),
        &["`x (m)`", "`x (km)`"],
    );
    let springs =
        "[[forces]]\nkind = 'springs'\nstiffness = 1\ntable = '''i,j,rest (mm)\n0,1,1000'''";
    assert_refused(scene(&["x (m),y (m)\n0,0\n1,0"], springs), &["`rest (mm)`"]);
    for header in [
        "x (m),y [metres],vx (m s^-1)",
        "x (AU),y (au),vx (AU/day)",
        "x_mm,y,vx (mm/s)",
        "x (m),y,vx (ms-1)",
    ] {
        assert_eq!(scene(&[&format!("{header}\n1,0,1")], "").unwrap().said, "", "{header}");
    }
}
