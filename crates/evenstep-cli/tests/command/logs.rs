//! Logs: none is lost, and each gives its rows whichever release or tool wrote it.

use std::collections::HashMap;
use std::fs;

use evenstep_data::mcap::{Annex, McapReader, McapWriter};
use serde_json::Value;

use crate::fixtures::with_fixtures;
use crate::{Folder, assert_failed, csv_rows};

const DRIVEN: &str = r#"
run = { dt = 0.01, steps = 100, every = 3 }
parameters.k = 4
inputs.u = { file = "u.csv" }
system.equations = "x'' = u - k*x\nx(0) = 1\nenergy = (x'^2 + k*x^2)/2"
"#;

/// With `a.mcap`, and what its run wrote as `live.csv` and `live.json`. It gives the run's summary.
fn logged_run(model: &str) -> (Folder, Value) {
    let folder = Folder::new();
    fs::write(folder.path("m.toml"), model).unwrap();
    fs::write(folder.path("u.csv"), "t,u\n0,0.25\n1,0.75\n").unwrap();
    let summary = folder.json("live m.toml --speed max --log a.mcap -o live.csv -o live.json");
    (folder, summary)
}

/// Copies a log as another tool might, with no schemas and no sequence numbers. Each replacement
/// is made wherever its text stands.
fn rewrite(folder: &Folder, from: &str, to: &str, replacements: &[(&str, &str)]) {
    let edit = |bytes: &[u8]| {
        let text = String::from_utf8(bytes.to_vec()).unwrap();
        replacements.iter().fold(text, |text, (old, new)| text.replace(old, new))
    };
    let mut writer = McapWriter::new(fs::File::create(folder.path(to)).unwrap(), "test").unwrap();
    let mut reader = McapReader::open(&folder.path(from)).unwrap();
    while let Some(annex) = reader.next_annex().unwrap() {
        let written = match annex {
            Annex::Attachment { name, media_type, data } => {
                writer.attach(&name, &media_type, edit(&data).as_bytes())
            }
            Annex::Metadata { name, mut entries } => {
                entries.values_mut().for_each(|value| *value = edit(value.as_bytes()));
                writer.add_metadata(&name, entries)
            }
        };
        written.unwrap();
    }
    let mut reader = McapReader::open(&folder.path(from)).unwrap();
    let mut channels = HashMap::new();
    while let Some(message) = reader.next_message().unwrap() {
        let channel = channels
            .entry(message.topic.to_owned())
            .or_insert_with(|| writer.add_json_channel(message.topic, "any", "{}").unwrap());
        writer.write(*channel, 0, 0, edit(message.data).as_bytes()).unwrap();
        writer.flush().unwrap();
    }
    writer.finish().unwrap();
}

/// Makes a number that no release has, whatever ours is.
const OTHER_NUMERICS: (&str, &str) = (r#""numerics":"#, r#""numerics":900"#);
/// Stands for arithmetic that has changed since the log was written.
const OTHER_BITS: (&str, &str) = ("parameters.k = 4", "parameters.k = 4.000001");

/// The messages on `/signals`.
fn logged_rows(folder: &Folder, name: &str) -> Vec<Value> {
    let mut reader = McapReader::open(&folder.path(name)).unwrap();
    let mut rows = Vec::new();
    while let Some(message) = reader.next_message().unwrap() {
        if message.topic == "/signals" {
            rows.push(serde_json::from_slice(message.data).unwrap());
        }
    }
    rows
}

#[test]
fn an_earlier_log_is_moved_aside_by_live_and_by_replay() {
    let folder = Folder::new();
    let live = |steps: u32| format!("live spring.toml --speed max --steps {steps} --log a.mcap");
    folder.stdout(&live(1));
    let first = fs::read(folder.path("a.mcap")).unwrap();
    folder.fails(&live(2), 0, "note: a.mcap already existed, and was moved to a.1.mcap");
    folder.fails("replay a.1.mcap -o a.mcap", 0, "was moved to a.2.mcap");
    // A replay that fails says so too.
    folder.fails("replay a.2.mcap -o a.mcap --method euler", 1, "was moved to a.3.mcap");
    assert_eq!(fs::read(folder.path("a.1.mcap")).unwrap(), first);
    for (name, steps) in [("a", 2), ("a.2", 2), ("a.3", 1)] {
        assert_eq!(folder.json(&format!("replay {name}.mcap"))["steps"], steps, "{name}");
    }
    folder.fails("replay a.1.mcap -o a.mcap -o absent/a.csv", 1, "absent/a.csv");
    assert!(!folder.path("a.4.mcap").exists());
}

#[test]
fn a_log_of_other_numerics_gives_its_own_rows_where_the_replay_differs() {
    let (folder, live) = logged_run(DRIVEN);
    rewrite(&folder, "a.mcap", "old.mcap", &[OTHER_NUMERICS, OTHER_BITS]);
    let line = "replay old.mcap -o b.csv -o b.json -o b.parquet -o b.html -o b.svg -o b.mcap";
    folder.fails(
        line,
        0,
        "the log's own rows: the replay first differs from the live run at tick 0",
    );
    assert_eq!(folder.read("b.csv"), folder.read("live.csv"));
    assert_eq!(folder.read("b.json"), folder.read("live.json"));
    assert!(fs::read(folder.path("b.parquet")).unwrap().ends_with(b"PAR1"));
    assert!(folder.read("b.html").contains("cannot be repeated here"));
    assert!(folder.read("b.svg").contains("energy"));
    assert_eq!(folder.stdout("replay b.mcap -o -"), folder.read("live.csv"));
    let summary = folder.json("replay old.mcap -o b.csv");
    assert_eq!(summary["differs_at"], 0);
    for key in ["steps", "time", "final", "energy", "hash", "method", "dt"] {
        assert_eq!(summary[key], live[key], "{key}");
    }

    let times = |flags: &str| {
        let rows = csv_rows(&folder.stdout(&format!("replay old.mcap -o - {flags}")));
        Vec::from_iter(rows.iter().map(|row| row[0]))
    };
    assert_eq!(times("--every 45"), [0.0, 0.45, 0.9, 1.0]);
    assert_eq!(times("--duration 0.07"), [0.0, 0.03, 0.06]);

    // A replay that only checks, or that asks for another run, still fails.
    folder.fails("replay old.mcap", 1, "gets the log's own rows");
    folder.fails("replay old.mcap -o c.csv --set k=5", 1, "first differs");
}

#[test]
fn a_log_of_other_numerics_that_agrees_is_computed_again() {
    let (folder, _) = logged_run(DRIVEN);
    rewrite(&folder, "a.mcap", "old.mcap", &[OTHER_NUMERICS]);
    folder.fails("replay old.mcap -o b.csv --every 1", 0, "of the numerics");
    assert_eq!(folder.read("b.csv"), folder.stdout("run m.toml -o - --every 1"));
}

#[test]
fn a_log_of_a_matrix_is_copied() {
    let folder = Folder::new();
    let equations = r"x' = 1\nJ = [[x, 1], [2, x]]";
    let model = format!("run = {{ dt = 0.1, steps = 3 }}\nsystem.equations = \"{equations}\"");
    fs::write(folder.path("m.toml"), model).unwrap();
    folder.stdout("live m.toml --speed max --log a.mcap");
    folder.stdout("replay a.mcap -o b.mcap");
    assert_eq!(logged_rows(&folder, "b.mcap"), logged_rows(&folder, "a.mcap"));
}

#[test]
fn a_changed_row_in_a_log_of_this_release_is_not_excused() {
    let (folder, _) = logged_run(DRIVEN);
    let change = (r#"{"t":0.3,"x":"#, r#"{"t":0.3,"x":15,"was":"#);
    rewrite(&folder, "a.mcap", "b.mcap", &[change]);
    folder.fails("replay b.mcap -o b.csv", 1, "at tick 30");
    rewrite(&folder, "a.mcap", "b.mcap", &[change, OTHER_NUMERICS]);
    assert_eq!(folder.json("replay b.mcap -o b.csv")["differs_at"], 30);
    assert_eq!(csv_rows(&folder.read("b.csv"))[10][..2], [0.3, 15.0]);
}

#[test]
fn a_log_whose_model_cannot_be_loaded_or_run_still_gives_its_rows() {
    let (folder, _) = logged_run(DRIVEN);
    for (change, words) in [
        (("1,0.75\n", "1,high\n"), "u.csv"),
        (("parameters.k", "retired_key = 1\nparameters.k"), "retired_key"),
        (("u - k*x", "u - k*x + 0*log(0.5 - t)"), "NaN"),
        (("x(0) = 1", r"x(0) = 1\nextra = 1"), "/signals"),
    ] {
        rewrite(&folder, "a.mcap", "old.mcap", &[change]);
        let output = folder.command("replay old.mcap -o b.csv -o b.mcap").output().unwrap();
        assert_failed(&output, 0, "the outputs have the log's own rows");
        assert_failed(&output, 0, words);
        assert_eq!(folder.read("b.csv"), folder.read("live.csv"), "{words}");
        assert_eq!(logged_rows(&folder, "b.mcap"), logged_rows(&folder, "a.mcap"));
    }
    rewrite(&folder, "a.mcap", "old.mcap", &[("1,0.75\n", "1,high\n")]);
    folder.fails("replay old.mcap", 2, "`-o rows.csv` writes the log's own rows");
    folder.fails("replay a.mcap -o c.csv --set q=1", 2, "unknown parameter");
    rewrite(&folder, "old.mcap", "odd.mcap", &[(r#""x":"#, r#""=x":"#)]);
    folder.fails("replay odd.mcap -o c.csv", 2, "`=x` is not the name of a signal");
    assert!(!folder.path("c.csv").exists());
}

#[test]
fn the_rows_of_an_old_log_are_kept_up_to_a_cut_damage_or_a_failure() {
    let (folder, _) = logged_run(DRIVEN);
    let all = folder.read("live.csv");
    rewrite(&folder, "a.mcap", "old.mcap", &[OTHER_NUMERICS, OTHER_BITS]);
    let bytes = fs::read(folder.path("old.mcap")).unwrap();
    let row_of_tick_30 = bytes.windows(9).position(|text| text == br#"{"t":0.3,"#).unwrap();
    fs::write(folder.path("cut.mcap"), &bytes[..row_of_tick_30]).unwrap();
    rewrite(&folder, "old.mcap", "bad.mcap", &[(r#"{"t":0.3,"#, "{")]);
    for (name, status, words) in [("cut", 0, "cut short after tick 27"), ("bad", 2, "damaged")] {
        folder.fails(&format!("replay {name}.mcap -o b.csv"), status, words);
        assert_eq!(folder.read("b.csv"), all[..=all.find("\n0.3,").unwrap()], "{name}");
    }

    fs::write(folder.path("m.toml"), DRIVEN.replace("u - k*x", "u - k*x + log(0.5 - t)")).unwrap();
    folder.fails("live m.toml --speed max --log f.mcap -o f.csv", 1, "");
    rewrite(&folder, "f.mcap", "old.mcap", &[OTHER_NUMERICS, OTHER_BITS]);
    folder.fails("replay old.mcap -o b.csv", 1, "the live run failed at tick");
    assert_eq!(folder.read("b.csv"), folder.read("f.csv"));
}

#[test]
fn an_old_log_of_particles_gives_its_signals_and_refuses_frames() {
    let folder = Folder::new();
    // With no `record`, a run's table has a row for each particle.
    let model = "run = { dt = 0.1, steps = 20 }\nparticles = [{ table = \"x vx\\n0 1\\n5 2\" }]";
    fs::write(folder.path("m.toml"), model).unwrap();
    folder.stdout("live m.toml --speed max --log a.mcap");
    rewrite(
        &folder,
        "a.mcap",
        "old.mcap",
        &[OTHER_NUMERICS, (r#""hash":""#, r#""hash":"0","was":""#)],
    );
    folder.fails("replay old.mcap -o a.csv -o a.xyz", 2, "a log holds no frames");
    assert!(!folder.path("a.csv").exists());
    folder.fails("replay old.mcap -o a.csv", 0, "signals in place of the particles");
    assert_eq!(csv_rows(&folder.read("a.csv")).len(), logged_rows(&folder, "a.mcap").len());
}

#[test]
fn a_row_states_its_tick_even_beside_a_signal_of_that_name() {
    // From so late a start, the ticks share one `t`.
    let model = "run = { start = 1.7e9, dt = '1 ns', steps = 7, every = 3 }\n\
                 system.equations = \"x' = 1\\nNAME = 5\"";
    for (name, key) in [("y", "tick"), ("tick", "#tick")] {
        let (folder, live) = logged_run(&model.replace("NAME", name));
        let rows = logged_rows(&folder, "a.mcap");
        assert_eq!(Vec::from_iter(rows.iter().map(|row| &row[key])), [0, 3, 6, 7]);
        assert_eq!(rows[0][name], 5.0);
        rewrite(&folder, "a.mcap", "b.mcap", &[]);
        assert_eq!(folder.json("replay b.mcap")["hash"], live["hash"]);
        rewrite(&folder, "a.mcap", "b.mcap", &[("x' = 1", "x' = 2")]);
        assert_eq!(folder.stdout("replay b.mcap -o -"), folder.read("live.csv"));
    }
}

#[test]
fn log_time_tells_the_ticks_apart_in_very_short_and_very_long_runs() {
    for (dt, unit, step) in
        [("1e-3", "1e-9", 1_000_000), ("2e-15", "1e-21", 2_000_000), ("3e10", "1e3", 30_000_000)]
    {
        let (folder, _) = logged_run(&format!("run = {{ dt = {dt}, steps = 3 }}\ninputs.u = {{}}"));
        let mut reader = McapReader::open(&folder.path("a.mcap")).unwrap();
        let annex = std::iter::from_fn(|| reader.next_annex().unwrap()).last();
        let Some(Annex::Metadata { entries, .. }) = annex else { panic!("{annex:?}") };
        assert_eq!([&entries["format"], &entries["log_time_unit"]], ["2", unit]);
        let mut reader = McapReader::open(&folder.path("a.mcap")).unwrap();
        let mut times = Vec::new();
        while let Some(message) = reader.next_message().unwrap() {
            times.extend((message.topic == "/signals").then_some(message.log_time));
        }
        assert_eq!(times, [0, step, 2 * step, 3 * step]);
    }
}

#[test]
fn stored_logs_of_each_format_give_every_row_whatever_their_numerics() {
    for (version, name, hash) in [
        (1, "loop.mcap", "b88db0b74f9a8b3a"),
        (2, "loop.mcap", "4bf955ab2ff47371"),
        (2, "loop-lz4.mcap", "4bf955ab2ff47371"),
    ] {
        let folder = with_fixtures(version);
        let expected = Vec::from_iter(logged_rows(&folder, name).iter().map(|row| {
            let fields = row.as_object().unwrap().iter().filter(|(key, _)| *key != "tick");
            Vec::from_iter(fields.map(|(_, value)| value.as_f64().unwrap()))
        }));
        assert_eq!(expected.len(), 7);
        rewrite(&folder, name, "rewritten.mcap", &[]);
        rewrite(&folder, name, "differing.mcap", &[OTHER_NUMERICS, ("k = 4", "k = 5")]);
        rewrite(&folder, name, "refused.mcap", &[("k = 4", "k = ")]);
        folder.stdout(&format!("replay {name} -o copy.mcap"));
        for log in [name, "rewritten.mcap", "differing.mcap", "refused.mcap", "copy.mcap"] {
            let summary = folder.json(&format!("replay {log} -o rows.csv"));
            assert_eq!(summary["hash"], hash, "{version}: {log}");
            assert_eq!(csv_rows(&folder.read("rows.csv")), expected, "{version}: {log}");
        }
        // The copy, in today's format, has lost no sample.
        let difference =
            |log| folder.json(&format!("replay {log} -o rows.csv"))["differs_at"].take();
        assert_eq!(difference("copy.mcap"), difference(name));
    }
}
