//! `sweep`.

use std::fs;

use serde_json::json;

use crate::Folder;

#[test]
fn a_row_has_the_parameters_the_status_and_the_end_of_that_run() {
    let folder = Folder::new();
    let csv = folder.stdout("sweep spring.toml --vary k=9,1e7 --vary m=1:2:2 -o - -o a.json");
    let end = folder.stdout("run spring.toml --set k=9 --set m=2 -o -");
    let end = end.lines().last().unwrap().strip_prefix("11.0,").unwrap();
    let lines: Vec<&str> = csv.lines().collect();
    assert_eq!(lines[0], "k,m,status,x,x',energy");
    assert_eq!(lines[2], format!("9.0,2.0,ok,{end}"));
    assert_eq!(lines[3..], ["10000000.0,1.0,diverged,,,", "10000000.0,2.0,diverged,,,"]);
    let table: serde_json::Value = serde_json::from_str(&folder.read("a.json")).unwrap();
    assert_eq!(table["rows"][2], json!([1e7, 1.0, "diverged", null, null, null]));
}

#[test]
fn the_summary_finds_the_least_metric() {
    let folder = Folder::new();
    let model = "run.steps = 0\nparameters = { a = 0, b = 0 }\n\
                 system.equations = 'y = (a - 0.3)^2 + b'\nmetrics.cost = { max = 'y' }";
    fs::write(folder.path("m.toml"), model).unwrap();
    let summary = folder.json("sweep m.toml --vary a=0:1:11 --vary b=3:1:3");
    assert_eq!(summary["members"], 33);
    assert_eq!(summary["metrics"]["cost"]["at_min"], json!({ "a": 0.3, "b": 1.0 }));
    assert!(
        folder.stdout("sweep m.toml --vary a=0:1:11 --vary b=3:1:3").contains("a = 0.3, b = 1")
    );
}

#[test]
fn the_summary_says_how_many_members_have_a_metric() {
    let folder = Folder::new();
    let model = "run.steps = 0\nparameters.a = 0\nsystem.equations = 'y = a'\n\
                 metrics.root = { max = 'sqrt(y)' }";
    fs::write(folder.path("m.toml"), model).unwrap();
    assert!(folder.stdout("sweep m.toml --vary a=-10:19:30").contains("root (in 20 of 30)"));
}

#[test]
fn a_table_is_read_as_people_save_it_and_is_never_overwritten() {
    let folder = Folder::new();
    let expected = folder.stdout("sweep spring.toml --vary k=1.5,9 --vary m=2 -o -");
    for table in [
        "k,m\n1.5,2\n9,2",
        "\u{feff}k [N/m];m [kg]\r\n1,5;2\r\n9;2\r\n",
        &expected,
        "k,m,,\n1.5,2\n9,2\n",
        ",k,m\n0,1.5,2\n1,9,2\n",
        "# gains\nK\tM\n1.5\t2\n9\t2\n\n",
    ] {
        fs::write(folder.path("t.csv"), table).unwrap();
        assert_eq!(folder.stdout("sweep spring.toml --table t.csv -o -"), expected, "{table}");
    }
    fs::write(folder.path("t.csv"), "case,run,k,m\nsoft,1,1.5,2\nhard,2,9,2\n").unwrap();
    let labelled = expected.lines().zip(["case,run", "soft,1", "hard,2"]);
    let labelled = Vec::from_iter(labelled.map(|(row, labels)| format!("{row},{labels}\n")));
    assert_eq!(folder.stdout("sweep spring.toml --table t.csv -o -"), labelled.concat());
    folder.fails("sweep spring.toml --table t.csv -o t.csv", 2, "the table of parameters");
    fs::write(folder.path("t.csv"), "k,m\n1,2\n3,\n").unwrap();
    folder.fails("sweep spring.toml --table t.csv", 2, "t.csv");
    fs::write(folder.path("t.csv"), "k,mm\n1,2\n3,7\n").unwrap();
    folder.fails("sweep spring.toml --table t.csv", 2, "did you mean `m`");
    fs::write(folder.path("t.csv"), "k,mm\n1,1\n3,2\n").unwrap();
    folder.fails("sweep spring.toml --table t.csv", 2, "did you mean `m`");
    folder.fails("sweep spring.toml --vary k=0:1:0.1", 2, "not a step");
}

#[test]
fn a_killed_sweep_resumes() {
    let folder = Folder::new();
    let line = "sweep spring.toml --vary k=1:9:20000 --steps 20000 --threads 1";
    let mut child = folder.command(&format!("{line} --checkpoint saved -o a.csv")).spawn().unwrap();
    while fs::metadata(folder.path("saved")).map_or(0, |file| file.len()) < 30_000 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    folder.stdout(&format!("{line} --resume saved -o a.csv"));
    assert!(folder.read("a.csv") == folder.stdout(&format!("{line} -o -")));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3, "a temporary file is left");
}
