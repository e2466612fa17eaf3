//! The manual's models and commands work as they are printed.

use std::fs;
use std::path::Path;

use evenstep::Method;

use crate::Folder;

pub(crate) fn page(name: &str) -> String {
    // Through the link, so that `..` is the repository.
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name)).unwrap()
}

fn blocks(language: &str) -> Vec<String> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    // The tutorial's blocks depend on each other, so it has a test of its own.
    let mut names: Vec<String> =
        names.filter(|name| name.ends_with(".md") && name != "tutorial.md").collect();
    names.sort();
    let pages = page("../README.md") + &names.iter().map(|name| page(name)).collect::<String>();
    let fenced = pages.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .map(str::to_owned)
        .collect()
}

#[test]
fn its_models_run() {
    let folder = Folder::new();
    let models = blocks("toml");
    assert!(models.len() >= 3);
    let heater = "time,Heater 1,Heater 2,T1\n100,0,0,21\n400,50,0,21\n700,50,0,46\n";
    fs::write(folder.path("heater.csv"), heater).unwrap();
    fs::write(folder.path("frames.csv"), "device time,host time,x\n7,0.01,0\n8,1.01,1\n").unwrap();
    let engine = "run.dt = 0.001\nparameters.inertia = 1\ninputs.throttle = {}\n\
                  system.equations = \"inertia*speed' = 200*throttle - speed\"";
    fs::write(folder.path("engine.toml"), engine).unwrap();
    folder.stdout("export engine.toml -o engine.fmu");
    for model in models {
        fs::write(folder.path("m.toml"), model).unwrap();
        folder.stdout("run m.toml");
    }
}

#[test]
fn its_commands_run() {
    let folder = Folder::new();
    let scripts = blocks("sh").concat();
    fs::remove_file(folder.path("spring.toml")).unwrap();
    let commands: Vec<&str> = scripts
        .lines()
        .filter_map(|line| line.split('#').next()?.strip_prefix("evenstep "))
        .collect();
    assert!(commands.len() >= 5);
    commands.into_iter().for_each(|command| drop(folder.stdout(&command.replace('"', ""))));
}

#[test]
fn its_data_files_are_read() {
    let folder = Folder::new();
    for (format, mass) in [("csv", 1.000_003), ("xyz", 39.948)] {
        fs::write(folder.path(&format!("a.{format}")), &blocks(format)[0]).unwrap();
        let model =
            format!("run.steps = 0\nparticles = [{{ file = 'a.{format}', velocity = [0, 0, 1] }}]");
        fs::write(folder.path("m.toml"), model).unwrap();
        let momentum = folder.json("run m.toml")["final"]["momentum.z"].as_f64().unwrap();
        assert!((momentum - mass).abs() < 1e-12, "{format}");
    }
}

#[test]
fn its_samples_of_output_are_real() {
    let folder = Folder::new();
    folder.stdout("run spring.toml --steps 1 -o a.csv -o a.json");
    assert!(blocks("text").contains(&folder.read("a.csv")));
    assert!(blocks("json").contains(&folder.read("a.json")));
}

#[test]
fn its_transcripts_and_its_figure_are_real() {
    let folder = Folder::new();
    let transcripts = blocks("console");
    assert!(transcripts.len() >= 2);
    for transcript in transcripts {
        let (line, printed) =
            transcript.strip_prefix("$ evenstep ").unwrap().split_once('\n').unwrap();
        assert_eq!(
            String::from_utf8(folder.command(line).output().unwrap().stdout).unwrap(),
            printed
        );
    }
    folder.stdout("compare spring.toml --methods euler,symplectic-euler,verlet -o spring.svg");
    assert!(
        folder.read("spring.svg") == page("spring.svg"),
        "write docs/spring.svg again, as the README says"
    );
}

#[test]
fn it_lists_every_method_with_its_order() {
    let page = page("methods.md");
    assert!(
        Method::ALL
            .iter()
            .all(|method| page.contains(&format!("| `{method}` | {} |", method.order())))
    );
}
