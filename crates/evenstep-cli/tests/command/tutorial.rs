//! The tutorial works when it is followed from top to bottom, in one folder.

use std::fs;
use std::path::Path;

use crate::Folder;
use crate::manual::page;

/// The line of a transcript that stands for any lines, such as those with timings.
const GAP: &str = "...\n";

#[test]
fn it_can_be_followed_in_order() {
    let folder = Folder::new();
    fs::remove_file(folder.path("spring.toml")).unwrap();
    let mut transcripts = 0;
    let mut figures = 0;
    // Prose and fenced blocks alternate.
    for (index, part) in page("tutorial.md").split("```").enumerate() {
        if index % 2 == 0 {
            for link in part.split("](tutorial-").skip(1) {
                compare_figure(&folder, link.split_once(')').unwrap().0);
                figures += 1;
            }
            continue;
        }
        match part.split_once('\n').unwrap() {
            ("toml", model) => save_model(&folder, model),
            ("sh", script) => script.lines().for_each(|line| run_command(&folder, line)),
            ("console", transcript) => {
                compare_transcript(&folder, transcript);
                transcripts += 1;
            }
            // The tests of the Python package run the script.
            ("text" | "python", _) => {}
            (language, _) => panic!("nothing tests a block of `{language}`"),
        }
    }
    assert!(transcripts >= 5 && figures >= 3);
}

#[test]
fn a_gap_hides_only_the_lines_in_its_place() {
    let printed = "a\nb\nc\n";
    for shown in ["a\nb\nc\n", "...\nc\n", "a\n...\n", "a\n...\nc\n", "...\nb\n...\n"] {
        assert!(agrees(shown, printed), "{shown}");
    }
    for shown in ["a\nb\n", "...\nb\n", "b\n...\n", "...\nd\n...\n", "...\nc\n...\nb\n...\n"] {
        assert!(!agrees(shown, printed), "{shown}");
    }
}

fn save_model(folder: &Folder, model: &str) {
    let name = model.lines().next().and_then(|line| line.strip_prefix("# "));
    fs::write(folder.path(name.expect("a model starts with `# NAME.toml`")), model).unwrap();
}

fn run_command(folder: &Folder, line: &str) {
    let command = line.strip_prefix("evenstep ").expect("only `evenstep` can be run");
    let hurry = if command.starts_with("live ") { " --speed max" } else { "" };
    folder.stdout(&format!("{command}{hurry}"));
}

fn compare_transcript(folder: &Folder, transcript: &str) {
    let (command, shown) =
        transcript.strip_prefix("$ evenstep ").unwrap().split_once('\n').unwrap();
    let output = folder.command(command).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    // `check` exits with 3 for a step that it does not trust, and `test` with 4 for a requirement that fails.
    assert!(matches!(output.status.code(), Some(0 | 3 | 4)), "{command}: {said}");
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        agrees(shown, &printed),
        "`{command}` prints:\n{printed}\nThe tutorial shows:\n{shown}"
    );
}

/// The tutorial's commands write `NAME`, which the manual keeps as `tutorial-NAME`.
fn compare_figure(folder: &Folder, name: &str) {
    let drawn = folder.read(name);
    let stored = format!("tutorial-{name}");
    if drawn != page(&stored) {
        let fresh = Path::new(env!("CARGO_TARGET_TMPDIR")).join(&stored);
        fs::write(&fresh, drawn).unwrap();
        panic!("docs/{stored} is out of date: look at {}, and copy it there", fresh.display());
    }
}

fn agrees(shown: &str, printed: &str) -> bool {
    let Some((before, after)) = shown.split_once(GAP) else { return shown == printed };
    let Some(rest) = printed.strip_prefix(before) else { return false };
    agrees(after, rest) || rest.match_indices('\n').any(|(end, _)| agrees(after, &rest[end + 1..]))
}
