//! The manual's C program works with what the command exports.

use std::fs;
use std::process::Command;

use crate::Folder;
use crate::manual::page;

#[test]
fn the_manuals_program_prints_what_a_run_gives() {
    let folder = Folder::new();
    assert!(folder.stdout("export spring.toml -o plant.c").contains("plant_test.c"));
    let manual = page("export.md");
    let (program, _) = manual.split_once("```c\n").unwrap().1.split_once("```").unwrap();
    fs::write(folder.path("main.c"), program).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["plant.c", "main.c", "-o", "main"]).current_dir(folder.path(""));
    assert!(compiler.status().unwrap().success());

    let printed = Command::new(folder.path("main")).output().unwrap().stdout;
    let found: f64 = String::from_utf8(printed).unwrap().trim().parse().unwrap();
    assert_eq!(folder.json("run spring.toml --set k=9 --duration 1")["final"]["x"], found);
}
