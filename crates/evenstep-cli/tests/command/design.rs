//! `trim`, `linearise` and `fit`: their flags, their files and their exit statuses.

use std::fs;

use serde_json::Value;

use crate::Folder;

/// Its level is steady where inflow = 0.3·√h.
const TANK: &str = r#"
run = { dt = 0.1, duration = 2 }
parameters.inflow = 1
system.equations = "2*h' = inflow - 0.3*sqrt(h)"
"#;

/// The best `k` is 3.
const LAG: &str = r#"
run = { dt = 0.01, duration = 2 }
system.equations = "x' = 1 - k*x"
metrics.miss = { rms = "x - (1 - exp(-3*t))/3" }

[parameters]
k = 1  # per second
"#;

fn folder_with(model: &str) -> Folder {
    let folder = Folder::new();
    fs::write(folder.path("m.toml"), model).unwrap();
    folder
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < tolerance, "{found} is not {expected}");
}

#[test]
fn a_trimmed_run_stays_at_its_point_however_it_is_started() {
    let folder = folder_with(TANK);
    let flags = "m.toml --hold h=4 --free inflow";
    assert_near(&folder.json(&format!("trim {flags}"))["point"]["inflow"], 0.6, 1e-12);

    let run = folder.json(&format!("run {flags}"));
    assert_near(&run["final"]["h"], 4.0, 1e-12);
    folder.stdout(&format!("trim {flags} -o steady.toml"));
    assert_near(&folder.json("run steady.toml")["final"]["h"], 4.0, 1e-12);

    folder.stdout(&format!("live {flags} --speed max --log tank.mcap"));
    assert_eq!(folder.json("replay tank.mcap")["hash"], run["hash"]);

    folder.stdout(&format!("run {flags} --steps 7 --checkpoint saved"));
    assert_eq!(folder.json(&format!("run {flags} --resume saved"))["hash"], run["hash"]);
}

#[test]
fn both_spellings_linearise() {
    let folder = folder_with(TANK);
    for command in ["linearise", "linearize"] {
        let linear =
            folder.json(&format!("{command} m.toml --hold h=4 --free inflow --inputs inflow"));
        assert_near(&linear["A"][0][0], -0.3 / 8.0, 1e-14);
        assert_near(&linear["B"][0][0], 0.5, 1e-14);
    }
}

#[test]
fn a_trim_with_no_solution_writes_nothing() {
    let folder = folder_with(TANK);
    let output = folder.command("trim m.toml --set inflow=-1 -o steady.toml").output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("steady state"));
    assert!(!folder.path("steady.toml").exists());
}

#[test]
fn only_a_fit_inside_its_bounds_exits_with_0() {
    let folder = folder_with(LAG);
    let fitted = folder.json("fit m.toml --free k=1:5 -o fitted.toml");
    assert_near(&fitted["parameters"]["k"]["value"], 3.0, 1e-4);
    assert!(folder.read("fitted.toml").contains("  # per second\n"));
    assert_near(&folder.json("run fitted.toml")["metrics"]["miss"], 0.0, 1e-5);

    let output = folder.command("fit m.toml --free k=:2").output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(output.stdout.starts_with(b"on a bound"));
}

#[test]
fn a_written_model_has_what_was_set_and_fitted_in_every_scenario_and_any_folder() {
    let scenarios = "[scenarios]\none.parameters.k = 2\ntwo.parameters.k = 2";
    let folder = folder_with(&format!("{LAG}file = '2*k'\n{scenarios}"));
    folder.refuses("fit m.toml --free k --scenarios one,one", "listed twice");
    fs::create_dir(folder.path("out")).unwrap();
    folder.stdout("fit m.toml --free k -o out/fitted.toml");
    for scenario in ["one", "two"] {
        let run = folder.json(&format!("run out/fitted.toml --scenario {scenario}"));
        assert_near(&run["metrics"]["miss"], 0.0, 1e-5);
    }

    folder.stdout("trim m.toml --set k=4 -o out/steady.toml");
    assert_near(&folder.json("run out/steady.toml")["final"]["x"], 0.25, 1e-12);
}

#[test]
fn a_bad_fit_is_refused_before_any_file_changes() {
    let folder = folder_with(LAG);
    folder.refuses("fit m.toml --free kk -o fitted.toml", "`k`");
    folder.refuses("fit m.toml --free k=5:1 -o fitted.toml", "`k`");
    folder.refuses("fit m.toml --free k -o m.toml", "m.toml");
}
