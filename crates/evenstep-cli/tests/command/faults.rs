//! Bad flags, failed runs, full disks and Ctrl-C: nothing is lost.

use std::fs;

use crate::{Folder, csv_rows, json_rows};

#[test]
fn bad_input_exits_2_and_touches_no_file() {
    let folder = Folder::new();
    fs::write(folder.path("old.csv"), "kept").unwrap();
    let model = folder.read("spring.toml");
    for (flags, words) in [
        ("--dt 0", "greater than zero"),
        ("--dt -1", "greater than zero"),
        ("--dt fast", "--dt"),
        ("--steps -1", "whole number"),
        ("--dt 1 --steps 2 --duration 3", "only two"),
        ("--method rk44", "rk4"),
        ("--set m=0", "spring.toml:16:1"),
        ("--set m", "k=9"),
        ("--backend gpu", "portable"),
        ("--threads 0", "--threads"),
        ("-o out.xlsx", ".csv, .json or .parquet"),
        ("-o ./old.csv", "another output"),
        ("-o - --json", "standard output"),
        ("--checkpoint spring.toml", "the model"),
        ("--checkpoint old.csv", "the checkpoint"),
        ("--resume missing", "missing"),
    ] {
        folder.fails(&format!("run spring.toml -o old.csv -o new.csv {flags}"), 2, words);
    }
    folder.fails("run missing.toml -o old.csv", 2, "missing.toml");
    folder.fails("run spring.toml -o old.csv -o new.csv -o missing/a.csv", 1, "missing/a.csv");
    folder.fails("run spring.toml -o old.csv --checkpoint missing/saved", 1, "missing/saved");
    assert_eq!((folder.read("old.csv").as_str(), folder.read("spring.toml")), ("kept", model));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_file_is_not_replaced_by_a_checkpoint_or_by_the_end_of_its_own_run() {
    let folder = Folder::new();
    folder.stdout("run spring.toml --steps 10 -o a.csv --checkpoint saved");
    let rows = folder.read("a.csv");
    folder.fails("run spring.toml --checkpoint a.csv", 2, "not a checkpoint");
    folder.stdout("run spring.toml --steps 20 --resume saved --checkpoint saved");
    folder.fails("run spring.toml --resume saved -o a.csv", 2, "only up to tick 10");
    assert_eq!(folder.read("a.csv"), rows);
    folder.stdout("run spring.toml --steps 10 -o a.csv --checkpoint saved");
    for changed in [rows.replace('\n', "\r\n"), rows[..rows.len() - 20].to_owned()] {
        fs::write(folder.path("a.csv"), &changed).unwrap();
        folder.fails("run spring.toml --resume saved -o a.csv", 2, "has changed");
        assert_eq!(folder.read("a.csv"), changed);
    }
}

#[test]
fn rows_that_were_redirected_to_a_file_are_continued_too() {
    let folder = Folder::new();
    fs::write(
        folder.path("a.csv"),
        folder.stdout("run spring.toml --steps 10 -o - --checkpoint saved"),
    )
    .unwrap();
    // This adds the mark of a file that holds only a header, as every output begins.
    folder.stdout("run spring.toml --steps 10 --resume saved --checkpoint saved -o empty.csv");
    folder.stdout("run spring.toml --resume saved -o a.csv");
    assert_eq!(folder.read("a.csv"), folder.stdout("run spring.toml -o -"));
}

#[test]
fn a_run_that_blows_up_exits_1_and_keeps_its_rows_and_its_checkpoint() {
    let folder = Folder::new();
    fs::write(folder.path("m.toml"), "run.dt = 1\nsystem.equations = \"x' = x\\nx(0) = 1\"")
        .unwrap();
    folder.stdout("run m.toml --method euler --steps 10 --checkpoint saved");
    let saved = fs::read(folder.path("saved")).unwrap();
    let line = "run m.toml --method euler --steps 5000 -o a.csv -o a.json --checkpoint saved";
    folder.fails(line, 1, "`x` is inf at tick 1024");
    assert_eq!(csv_rows(&folder.read("a.csv")).len(), 1024);
    assert_eq!(json_rows(&folder.read("a.json")).len(), 1024);
    assert_eq!(fs::read(folder.path("saved")).unwrap(), saved);
}

#[test]
fn a_replay_does_not_write_over_the_data_of_its_run() {
    let folder = Folder::new();
    let data = "t,u\n0,1\n1,2\n";
    let model =
        "run = { dt = 0.5, steps = 2 }\ninputs.u.file = 'u.csv'\nsystem.equations = 'y = u'";
    fs::write(folder.path("m.toml"), model).unwrap();
    fs::write(folder.path("u.csv"), data).unwrap();
    folder.stdout("live m.toml --speed max --log a.mcap");
    fs::write(folder.path("renamed.csv"), data).unwrap();
    fs::write(folder.path("u.csv"), format!("{data}2,3\n")).unwrap();
    for name in ["u.csv", "renamed.csv"] {
        folder.fails(&format!("replay a.mcap -o {name}"), 2, "a file that the logged run read");
        assert!(folder.read(name).starts_with(data));
    }
}

#[test]
fn names_send_no_commands_to_the_terminal() {
    let folder = Folder::new();
    fs::write(folder.path("t.csv"), "k,a\x1b[31m\n1,red\n2,blue\n").unwrap();
    let group = |name: &str| {
        let run = "run = { dt = 1, steps = 1, record = ['my dust[0].x'] }";
        format!("{run}\nparticles = [{{ name = \"{name}\", table = \"x\\n3\" }}]")
    };
    fs::write(folder.path("spaced.toml"), group("my dust")).unwrap();
    assert_eq!(folder.json("run spaced.toml")["final"]["my dust[0].x"], 3.0);
    fs::write(folder.path("red.toml"), group("a\\u001b[31m")).unwrap();
    for line in ["sweep spring.toml --table t.csv", "run red.toml", "run a\x1b[31m.toml"] {
        let output = folder.command(line).output().unwrap();
        let said = [output.stdout, output.stderr].concat();
        assert!(String::from_utf8_lossy(&said).contains("[31m") && !said.contains(&0x1b), "{line}");
    }
}

#[cfg(unix)]
mod unix {
    use std::io::Read;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Output, Stdio};

    use super::*;
    use crate::{PROGRAM, assert_failed};

    /// A limit on file size makes writes stop part way, as a full disk does.
    fn with_room_for(folder: &Folder, blocks: u32, line: &str) -> Output {
        let script = format!("ulimit -f {blocks}; exec \"$0\" {line}");
        Command::new("sh")
            .args(["-c", &script, PROGRAM])
            .current_dir(folder.path(""))
            .output()
            .unwrap()
    }

    #[test]
    fn a_full_disk_leaves_whole_rows() {
        let folder = Folder::new();
        let all = csv_rows(&folder.stdout("run spring.toml --steps 20000 -o -"));
        for blocks in [1, 3, 700] {
            let output =
                with_room_for(&folder, blocks, "run spring.toml --steps 20000 -o a.csv -o a.json");
            assert_failed(&output, 1, "cannot write a.");
            for rows in [csv_rows(&folder.read("a.csv")), json_rows(&folder.read("a.json"))] {
                assert!(rows.len() > 5 && all.starts_with(&rows));
            }
        }
        assert_failed(&with_room_for(&folder, 0, "run spring.toml -o b.json"), 1, "b.json");
        assert!(!folder.path("b.json").exists());
    }

    #[test]
    fn a_full_disk_leaves_the_files_that_are_replaced_whole_as_they_were() {
        let folder = Folder::new();
        let sweep = "sweep spring.toml --vary k=1:9:5000";
        for name in ["a.csv", "a.parquet", "a.html", "b.parquet"] {
            let command = if name == "b.parquet" { "run spring.toml --steps 5000" } else { sweep };
            fs::write(folder.path(name), "mine").unwrap();
            assert_failed(&with_room_for(&folder, 20, &format!("{command} -o {name}")), 1, name);
            assert_eq!(folder.read(name), "mine");
        }
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 5, "a temporary file is left");
        assert_failed(
            &with_room_for(&folder, 100, &format!("{sweep} --checkpoint saved")),
            1,
            "saved",
        );
        assert_eq!(
            folder.json(&format!("{sweep} --resume saved"))["hash"],
            folder.json(sweep)["hash"]
        );
    }

    #[test]
    fn a_full_disk_leaves_whole_frames() {
        let folder = Folder::new();
        folder.stdout("new melt");
        let output = with_room_for(&folder, 2000, "run melt.toml --set cells=4 -o a.csv -o a.xyz");
        assert_failed(&output, 1, "cannot write a.");
        let rows = csv_rows(&folder.read("a.csv")).len();
        let lines = folder.read("a.xyz").lines().count();
        assert!(
            rows > 0 && lines > 0 && rows.is_multiple_of(256) && lines.is_multiple_of(258),
            "{rows}, {lines}"
        );
    }

    #[test]
    fn a_full_disk_keeps_every_frame_and_row_that_fits() {
        const BLOCK_BYTES: usize = 512;
        let folder = Folder::new();
        folder.stdout("new melt");
        let frames = "run melt.toml --set cells=4 --steps 12";
        let rows = "run spring.toml --steps 8000";
        for (run, format, header_lines, lines_in_record) in [
            (frames, "xyz", 0, 258),
            (frames, "csv", 1, 256),
            (frames, "json", 1, 256),
            (rows, "csv", 1, 1),
            (rows, "json", 1, 1),
        ] {
            folder.stdout(&format!("{run} -o whole.{format}"));
            let whole = folder.read(&format!("whole.{format}"));
            let name = format!("cut.{format}");
            // Room for less than one buffer of text, and for more.
            for blocks in [390, 700] {
                let output = with_room_for(&folder, blocks, &format!("{run} -o {name}"));
                assert_failed(&output, 1, "free some space");
                let text_up_to = |records: usize| {
                    let lines = whole.split_inclusive('\n');
                    let text: String =
                        lines.take(header_lines + records * lines_in_record).collect();
                    match format {
                        "json" => text.trim_end_matches([',', '\n']).to_owned() + "\n]}\n",
                        _ => text,
                    }
                };
                let kept = folder.read(&name);
                let other_lines = header_lines + usize::from(format == "json");
                let records = (kept.lines().count() - other_lines) / lines_in_record;
                assert!(kept == text_up_to(records), "{run} -o {name} is not whole");
                let room = blocks as usize * BLOCK_BYTES;
                assert!(text_up_to(records + 1).len() > room, "{run} -o {name} had room for more");
            }
        }
    }

    #[test]
    fn frames_are_continued_after_a_resume() {
        let folder = Folder::new();
        let run = "run melt.toml --set cells=4 --every 10";
        folder.stdout("new melt");
        folder.stdout(&format!("{run} --steps 35 --checkpoint saved -o a.xyz -o a.csv -o a.json"));
        folder.stdout(&format!("{run} --resume saved -o a.xyz -o a.csv -o a.json"));
        folder.stdout(&format!("{run} -o b.xyz -o b.csv -o b.json"));
        for format in ["xyz", "csv", "json"] {
            assert!(
                folder.read(&format!("a.{format}")) == folder.read(&format!("b.{format}")),
                "{format}"
            );
        }
    }

    #[test]
    fn a_full_disk_leaves_the_previous_checkpoint() {
        let folder = Folder::new();
        folder.stdout("run spring.toml --steps 10 --checkpoint saved");
        let saved = fs::read(folder.path("saved")).unwrap();
        assert_failed(
            &with_room_for(&folder, 0, "run spring.toml --resume saved --checkpoint saved"),
            1,
            "saved",
        );
        assert_eq!(fs::read(folder.path("saved")).unwrap(), saved);
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
    }

    #[test]
    fn ctrl_c_leaves_whole_files_and_a_checkpoint_to_go_on_from() {
        let folder = Folder::new();
        let flags = "run spring.toml --every 1000 --checkpoint saved";
        let mut command = folder.command(&format!("{flags} --steps 1e14 -o - -o a.csv -o a.json"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The header comes once the handler is in place.
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        assert_failed(&child.wait_with_output().unwrap(), 130, "--resume saved");
        let rows = csv_rows(&folder.read("a.csv"));
        assert_eq!(rows, json_rows(&folder.read("a.json")));

        // Repeating the command would lose both the checkpoint and the rows.
        let repeated = format!("{flags} --steps 1e14 -o a.csv -o a.json");
        folder.refuses(&repeated, "saved exists, and holds an unfinished run");
        folder.refuses(&repeated, "resume from it with `--resume saved`, or remove it");

        let steps = (rows.last().unwrap()[0] / 0.05).round() + 2500.0;
        let resumed = folder.json(&format!("{flags} --steps {steps} --resume saved -o a.csv"));
        assert_eq!(
            resumed["hash"],
            folder.json(&format!("{flags} --steps {steps} -o b.csv"))["hash"]
        );
        assert_eq!(folder.read("a.csv"), folder.read("b.csv"));
    }

    #[test]
    fn two_outputs_cannot_meet_through_a_link() {
        let folder = Folder::new();
        symlink("a.csv", folder.path("a.json")).unwrap();
        folder.fails("run spring.toml -o a.csv -o a.json", 2, "another output");
        assert!(!folder.path("a.csv").exists());
    }

    #[test]
    fn a_read_only_folder_is_refused_before_any_work() {
        const NOBODY: u32 = 65534;
        let folder = Folder::new();
        fs::write(folder.path("old.html"), "mine").unwrap();
        // Root may write anywhere, and another user may not reach the build. A copy by another process
        // leaves no open file for other tests' children to inherit.
        Command::new("cp").arg(PROGRAM).arg(folder.path("evenstep")).status().unwrap();
        let is_root = fs::metadata(folder.path("evenstep")).unwrap().uid() == 0;
        let permit =
            |name, mode| fs::set_permissions(folder.path(name), fs::Permissions::from_mode(mode));
        permit("old.html", 0o666).and_then(|()| permit("", 0o555)).unwrap();
        for line in [
            "run spring.toml --steps 1e14 -o a.csv",
            "run spring.toml --steps 1e14 -o a.parquet",
            "run spring.toml --steps 1e14 -o old.html",
            "run spring.toml --steps 1e14 --checkpoint saved",
            "check spring.toml --steps 1e12 -o a.html",
            "compare spring.toml --steps 1e12 -o a.csv",
            "sweep spring.toml --steps 1e12 --vary k=1,2 -o a.csv",
            "sweep spring.toml --steps 1e12 --vary k=1,2 --checkpoint saved",
            "live spring.toml --forever --log a.mcap",
            "new kepler",
        ] {
            let mut command = Command::new(folder.path("evenstep"));
            command.args(line.split(' ')).current_dir(folder.path(""));
            if is_root {
                command.uid(NOBODY);
            }
            assert_failed(&command.output().unwrap(), 1, "that you can write to");
        }
        permit("", 0o755).unwrap();
        assert_eq!(folder.read("old.html"), "mine");
    }

    #[test]
    fn a_kill_leaves_a_checkpoint_to_go_on_from_and_the_files_that_are_replaced_whole() {
        let folder = Folder::new();
        let whole = ["a.parquet", "a.html", "a.svg"];
        folder.stdout("run spring.toml --steps 10 -o a.csv -o a.json --checkpoint saved");
        whole.iter().for_each(|name| fs::write(folder.path(name), "mine").unwrap());
        let flags = "run spring.toml --resume saved --checkpoint saved -o a.csv -o a.json";
        let line = format!("{flags} --steps 1e14 -o - -o a.html -o a.svg");
        for line in [&line[..], "run spring.toml --steps 1e14 -o - -o a.parquet"] {
            let mut child = folder.command(line).stdout(Stdio::piped()).spawn().unwrap();
            child.stdout.as_mut().unwrap().read_exact(&mut vec![0; 1 << 20]).unwrap();
            child.kill().and_then(|()| child.wait()).unwrap();
        }
        assert!(whole.iter().all(|name| folder.read(name) == "mine"));
        folder.stdout(flags);
        assert_eq!(folder.read("a.csv"), folder.stdout("run spring.toml -o -"));
        assert_eq!(json_rows(&folder.read("a.json")), csv_rows(&folder.read("a.csv")));
    }

    #[test]
    fn a_reader_that_stops_is_an_error_only_if_a_file_goes_short() {
        let folder = Folder::new();
        for (flags, status, words) in [("", 0, ""), ("-o a.csv", 1, "Broken pipe")] {
            let mut command = folder.command(&format!("run spring.toml --steps 1e14 -o - {flags}"));
            let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
            assert_failed(&child.wait_with_output().unwrap(), status, words);
        }
    }
}
