//! Inputs from files and from a program, and the PLL.

use evenstep::{Model, Settings, Trajectory};
use evenstep_core::internal::Random;

use crate::{assert_all_near, assert_near, time, with_files};

/// A run of `steps` of 1, whose input `u` has these keys and this file.
fn run(steps: u64, keys: &str, log: &str, equations: &str) -> (Trajectory, Vec<String>) {
    let text = format!(
        "run = {{ dt = 1, steps = {steps} }}\nsystem.equations = \"{equations}\"\n[inputs.u]\nfile = 'log.csv'\n{keys}"
    );
    let (model, _folder) = with_files(&text, &[("log.csv", log)]);
    let model = model.unwrap();
    (model.run(&Settings::new()).unwrap(), model.start(&Settings::new()).unwrap().notes().to_vec())
}

fn signal(steps: u64, keys: &str, log: &str) -> Vec<f64> {
    run(steps, keys, log, "x' = 0").0.signal("u").unwrap().to_vec()
}

#[test]
fn keep_refuses_a_name_that_could_mean_two_things() {
    let log = "Time (ms),u,k\n0,10,0\n1000,11,1\n2000,12,0\n";
    let read = |keep: &str| {
        let input = format!("inputs.u = {{ file = 'log.csv', column = 'u', keep = '{keep}' }}");
        let text = format!("parameters.k = 1\nsystem.equations = \"x' = k*u\"\n{input}");
        with_files(&text, &[("log.csv", log)]).0
    };
    crate::assert_refused(read("k > 0"), "both a parameter and a column");
    crate::assert_refused(read("Time < 1500"), "write `t`");
    assert_eq!(
        signal(1, "column = 'u'\nkeep = 'k > 0 and t < 1.5'\ndefault = 0", log),
        [0.0, 11.0]
    );
}

#[test]
fn t_in_keep_is_the_stamp_in_seconds_whatever_the_headings() {
    for header in ["t (ms),u,k", "t_ms,u,k", "T [ms],u,k", "Time (ms),u,t", "Time (ms),u,T"] {
        let log = format!("{header}\n0,10,a\n1000,11,b\n2000,12,c\n");
        let kept = signal(2, "time = 1\ncolumn = 'u'\nkeep = 't < 1.5'", &log);
        assert_eq!(kept, [10.0, 11.0, 11.0], "{header}");
    }
}

#[test]
fn a_held_input_takes_the_newest_sample_that_has_arrived() {
    let log = "t,u\n1,10\n2.5,20\n2.7,30\n4,40\n";
    assert_eq!(signal(5, "", log), [10.0, 10.0, 10.0, 30.0, 40.0, 40.0]);
    assert_eq!(signal(5, "default = -1\ndelay = 0.4", log), [-1.0, -1.0, 10.0, 20.0, 30.0, 40.0]);
    assert_eq!(
        signal(4, "keep = 'mod(row, 2) == 0 or u > 35'", log),
        [10.0, 10.0, 10.0, 30.0, 40.0]
    );
    let (rows, _) =
        run(4, "arrival = 'got'\ndefault = 0", "t,got,u\n1,1,10\n2,4,20\n3,3,30\n", "x' = 0");
    assert_eq!(rows.signal("u").unwrap(), [0.0, 10.0, 10.0, 30.0, 30.0]);
    assert!(rows.summary().warnings[0].contains("1 sample older"));
}

#[test]
fn a_stamp_with_a_loggers_rounding_is_on_its_tick() {
    let (model, _folder) = with_files(
        "run = { dt = 0.1, steps = 3 }\ninputs.u.file = 'a'",
        &[("a", "0,1\n0.30000000000000004,2\n")],
    );
    assert_eq!(
        model.unwrap().run(&Settings::new()).unwrap().signal("u").unwrap(),
        [1.0, 1.0, 1.0, 2.0]
    );
}

#[test]
fn a_linear_input_moves_inside_a_step() {
    // A jump at a tick, and a knot at the middle stage of the first step: Simpson's rule sees 0, 3 and 2.
    let (rows, notes) = run(
        4,
        "interpolation = 'linear'",
        "t,u\n0,0\n0.5,3\n1.5,1\n2,1\n2,5\n3,7\n",
        "x' = u\\nx(0) = u + 1",
    );
    assert_eq!(rows.signal("u").unwrap(), [0.0, 2.0, 5.0, 7.0, 7.0]);
    let areas = [14.0 / 6.0, 7.0 / 6.0, 6.0, 7.0];
    assert_all_near(
        &rows.signal("x").unwrap().windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>(),
        &areas,
        1e-14,
    );
    assert!(
        notes.iter().any(|note| note.contains("holds its last sample from t = 3")),
        "{notes:?}"
    );
}

#[test]
fn every_method_of_order_three_or_more_follows_a_ramp_exactly() {
    let (model, _folder) = with_files(
        "run = { dt = 0.5, duration = 2 }\nsystem.equations = \"x'' = u\"\ninputs.u = { file = 'a', interpolation = 'linear' }",
        &[("a", "0,0\n2,12\n")],
    );
    for method in crate::methods().into_iter().filter(|method| method.order() >= 3) {
        assert_near(
            model
                .as_ref()
                .unwrap()
                .run(&Settings::new().method(method))
                .unwrap()
                .signal("x")
                .unwrap()[4],
            8.0,
            1e-12,
        );
    }
}

#[test]
fn a_late_linear_input_lags_and_holds_when_it_must() {
    let log = "t,u\n0,0\n2,20\n6,60\n";
    assert_eq!(
        signal(9, "interpolation = 'linear'\ndelay = 1\nlag = 3", log),
        [0.0, 0.0, 0.0, 0.0, 10.0, 20.0, 20.0, 40.0, 50.0, 60.0]
    );
}

#[test]
fn angles_turn_the_shorter_way_and_gaps_are_bridged() {
    let log = "t,heading (deg),b\n0,350,0\n1,,1\n2,,\n4,30,4\n";
    let (rows, _) = run(4, "interpolation = 'linear'\nangles = ['heading']", log, "x' = 0");
    assert_eq!(rows.signal("u.heading").unwrap(), [350.0, 360.0, 370.0, 380.0, 30.0]);
    assert_eq!(rows.signal("u.b").unwrap(), [0.0, 1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn each_kind_of_bad_row_is_reported_once() {
    let log = "t,u\n0,1\n0,1\n0,1\n2,3\n1,2\n3,\n4,5\n4,6\n5";
    let (rows, notes) = run(4, "", log, "x' = 0");
    assert_eq!(rows.signal("u").unwrap(), [1.0, 2.0, 3.0, 3.0, 6.0]);
    for word in ["duplicate", "order", "missing", "jump", "cut short"] {
        assert_eq!(
            notes.iter().filter(|note| note.contains(word)).count(),
            1,
            "{word} in {notes:?}"
        );
    }
}

#[test]
fn stamps_keep_their_digits_and_share_an_origin() {
    let text = "run = { dt = '50 ns', steps = 3, origin = 'first-sample' }\n\
                inputs.u = { file = 'a', time_unit = 'ns' }";
    let (model, _folder) =
        with_files(text, &[("a", "1700000000123456789,1\n1700000000123456889,2\n")]);
    assert_eq!(
        model.unwrap().run(&Settings::new()).unwrap().signal("u").unwrap(),
        [1.0, 1.0, 2.0, 2.0]
    );

    let files = [
        ("a", "time,u\n2023-11-14T22:13:21Z,1\n2023-11-14T23:13:22+01:00,2\n"),
        ("b", "1700000000,5\n"),
    ];
    let (model, _folder) = with_files(
        "run = { dt = 1, steps = 2 }\ninputs.u = { file = 'a', default = 0 }\ninputs.v.file = 'b'",
        &files,
    );
    assert_eq!(model.unwrap().run(&Settings::new()).unwrap().signal("u").unwrap(), [0.0, 1.0, 2.0]);

    let (model, _folder) = with_files("run = { dt = 1, steps = 2 }\ninputs.v.file = 'b'", &files);
    let error = model.unwrap().start(&Settings::new()).unwrap_err();
    assert!(
        error.message().contains("no sample inside the run") && error.help().contains("origin"),
        "{error}"
    );
}

#[test]
fn a_parameter_can_thin_a_log() {
    let text = "run = { dt = 1, steps = 3 }\nparameters.n = 1\ninputs.u = { file = 'a', \
                keep = 'mod(row, n) == 0' }";
    let (model, _folder) = with_files(text, &[("a", "0,0\n1,1\n2,2\n3,3\n")]);
    let mut batch =
        model.unwrap().start_batch(&Settings::new(), &[("n", &[1.0, 2.0, 4.0])]).unwrap();
    batch.step(3).unwrap();
    assert_eq!(batch.get("u").unwrap(), [3.0, 2.0, 0.0]);
}

#[test]
fn a_program_sets_inputs_between_steps() {
    let model = Model::parse(
        r#"
        run.dt = 1
        system.equations = "x' = u + late\ntwice = 2*u"
        inputs.u.default = 1
        inputs.late.delay = 2
        inputs.pair.columns = ["a", "b"]
        blocks.seen = { kind = "equations", equations = "seen = u" }
    "#,
    )
    .unwrap();
    let mut simulation = model.start(&Settings::new()).unwrap();
    simulation.step(1).unwrap();
    [("u", 3.0), ("late", 100.0), ("pair.b", 7.0)]
        .into_iter()
        .for_each(|(name, value)| simulation.set(name, value).unwrap());
    assert_eq!(simulation.values(), [1.0, 6.0, 3.0, 0.0, 0.0, 7.0, 1.0]);
    simulation.feed("pair", time("2.5"), &[4.0, f64::NAN]).unwrap();
    simulation.step(3).unwrap();
    assert_eq!(simulation.values(), [110.0, 6.0, 3.0, 100.0, 4.0, 7.0, 3.0]);

    let before = simulation.hash();
    assert!(
        simulation.set("x", 1.0).is_err()
            && simulation.set("u", f64::NAN).is_err()
            && simulation.feed("pair", time("4"), &[1.0]).is_err()
    );
    assert_eq!(simulation.hash(), before);
}

/// A clock that is 100 ppm fast and 5,000 s ahead, whose samples arrive with ±1 ms of jitter.
#[test]
fn a_pll_finds_another_clock_and_corrects_its_stamps() {
    let mut random = Random::new(3, 0, 0);
    let mut row = |index: u32| {
        let t = 0.1 * f64::from(index);
        format!(
            "{:.9},{:.9},{t}\n",
            5000.0 + t * 1.0001,
            t + 0.01 + 0.002 * (random.uniform() - 0.5)
        )
    };
    let log: String = ["theirs,ours,true_time\n".to_owned()]
        .into_iter()
        .chain((0..=3000).map(&mut row))
        .collect();
    let text = r#"
        run = { dt = 0.05, duration = 300 }
        inputs.u = { file = "a", arrival = "ours" }
        blocks.clock = { kind = "pll", source = "u", correct = true }
        metrics.jitter = { max = "abs(clock.stamp - 0.01 - u)", from = 100 }
    "#;
    let (model, _folder) = with_files(text, &[("a", &log)]);
    let rows = model.unwrap().run(&Settings::new()).unwrap();
    assert_near(rows.signal("clock.rate").unwrap()[6000], 1.0001, 5e-6);
    assert_near(rows.signal("clock.offset").unwrap()[6000], -5000.0 - 0.03 + 0.01, 2e-4);
    assert!(rows.signal("clock.stamp").unwrap().is_sorted() && rows.summary().metrics[0].1 < 2e-4);
}

#[test]
fn columns_get_the_names_and_units_that_people_expect() {
    let signals = |keys: &str, log: &str| {
        with_files(&format!("[inputs.u]\nfile = 'a'\n{keys}"), &[("a", log)])
            .0
            .unwrap()
            .signals()
            .to_vec()
    };
    assert_eq!(
        signals("", "t,x,x',der(x),der(y),Heater 1 (%)\n0,1,2,3,4,5\n"),
        ["u.x", "u.x_prime", "u.der_x", "u.der_y", "u.Heater_1"]
    );
    assert_eq!(signals("columns = ['u', 'v']", "t,u,v\n0,1,2\n"), ["u.u", "u.v"]);
    assert_eq!(signal(2, "", ",time,v\n0,0,5\n1,2,6\n"), [5.0, 5.0, 6.0]);
    assert_eq!(signal(2, "", "time in ms,v\n0,5\n2000,6\n"), [5.0, 5.0, 6.0]);
    assert_eq!(
        signal(2, "time_unit = 'ms'\narrival = 2", "theirs,got (s),v\n0,0,5\n1000,2,6\n"),
        [5.0, 5.0, 6.0]
    );
    assert_eq!(
        signal(2, "arrival = 2\narrival_unit = 's'", "millis,got,v\n0,0,5\n1000,2,6\n"),
        [5.0, 5.0, 6.0]
    );
    let (_, notes) = run(1, "", "t,a,b,later\n0,1,2,\n1756402240961,1,2,\n", "x' = 0");
    assert!(
        notes.iter().any(|note| note.contains("`later`"))
            && notes.iter().any(|note| note.contains("`time_unit`")),
        "{notes:?}"
    );
}

#[test]
fn a_log_is_placed_on_a_run_that_starts_late_or_is_cut_short() {
    let files = [("a", "1700000000.0000005,1\n1700000000.0000015,2\n")];
    let (model, _folder) = with_files(
        "run = { start = 1700000000, dt = 5e-7, steps = 3 }\ninputs.u = { file = 'a', default = 0 }",
        &files,
    );
    let model = model.unwrap();
    assert_eq!(model.run(&Settings::new()).unwrap().signal("u").unwrap(), [0.0, 1.0, 1.0, 2.0]);
    assert!(model.run(&Settings::new().steps(0)).is_ok());
    let (model, _folder) = with_files(
        "run = { origin = 2023-11-14T22:13:19Z, dt = 1, steps = 2 }\ninputs.u = { file = 'a', default = 0 }",
        &files,
    );
    assert_eq!(model.unwrap().run(&Settings::new()).unwrap().signal("u").unwrap(), [0.0, 0.0, 2.0]);
}
